//! Each thread's [plans](OpPlan), by the words that describe their ops.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::compute::{OpPlan, Place};
use crate::device::counters::Counter;
use crate::error::Result;
use crate::ops;

/// A program whose shapes or scalars keep changing must not fill the heap.
const MAX_DESCRIPTIONS: usize = 512;
const MAX_PLANS_EACH: usize = 8;

/// One description has a plan for each way in which its arrays have coincided or been aligned.
type Plans = FxHashMap<Box<[i64]>, Vec<OpPlan>>;

thread_local! {
    static PLANS: RefCell<Plans> = RefCell::default();
}

/// Runs the op and returns true, if there is a plan for it.
pub fn run(description: &[i64], places: &[Place]) -> Result<bool> {
    PLANS.with_borrow(|plans| {
        let found = plans.get(description).and_then(|plans| plans.iter().find(|plan| plan.fits(places)));
        found.map_or(Ok(false), |plan| ops::perform(plan.op(), || plan.record(places)).map(|()| true))
    })
}

/// Takes the plan that an op has just come to, on these places.
pub fn add(description: &[i64], places: &[Place], plan: OpPlan) {
    // If it does not fit, an array was a copy, or shared memory with the output by chance.
    if !plan.fits(places) {
        return;
    }
    Counter::OpPlans.add();
    PLANS.with_borrow_mut(|plans| {
        if plans.len() == MAX_DESCRIPTIONS {
            plans.clear();
        }
        let own = plans.entry(description.into()).or_default();
        own.truncate(MAX_PLANS_EACH - 1);
        own.push(plan);
    });
}
