//! Watches what an op records, so that its commands can be repeated on other ranges.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::epilogue::Offer;
use super::range::{Moves, moved, relocated};
use super::values::Number;
use super::{Access, AddressRange, Map, Mode, Queue, dry_run};
use crate::device::{Arguments, Words};
use crate::error::Result;

/// An op that records more is not worth remembering.
const MAX_STEPS: usize = 16;

/// Most ops have one.
pub type Steps = SmallVec<[Step; 1]>;

// Nearly all are maps, and a box would cost each repeat a load.
#[allow(clippy::large_enum_variant)]
pub enum Step {
    /// The op allocated this block.
    Scratch(AddressRange),
    Map(Map),
    Launch(KeptLaunch),
    Product(KeptProduct),
}

impl Step {
    /// It and the steps inside it.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let inner = if let Self::Product(product) = self { &product.steps[..] } else { &[] };
        [self].into_iter().chain(inner)
    }

    pub fn accesses(&self) -> SmallVec<[Access; 4]> {
        match self {
            Self::Scratch(_) => SmallVec::new(),
            Self::Map(map) => map.accesses(),
            Self::Launch(launch) => launch.accesses[..].into(),
            Self::Product(KeptProduct { inputs, output, .. }) => {
                inputs.iter().copied().map(Access::read).chain([*output]).collect()
            }
        }
    }
}

pub struct KeptLaunch {
    accesses: Vec<Access>,
    redo: Box<Redo>,
    offer: Option<Offer>,
}

type Redo = dyn Fn(&Queue, &Moves, &[Access]) -> Result<()>;

impl KeptLaunch {
    /// # Safety
    /// Each range that it touched must move to one of the same length and alignment. Ranges that did not start together
    /// must have been apart, and those that it writes must still be.
    pub unsafe fn repeat(&self, queue: &Queue, moves: &Moves) -> Result<()> {
        let access = |access: &Access| Access { range: moved(access.range, moves), ..*access };
        (self.redo)(queue, moves, &self.accesses.iter().map(access).collect::<SmallVec<[_; 12]>>())?;
        // SAFETY: it is the offer that followed this launch.
        self.offer.into_iter().for_each(|offer| unsafe { queue.offer(offer) });
        Ok(())
    }
}

pub struct KeptProduct {
    description: Number,
    inputs: SmallVec<[AddressRange; 3]>,
    pub output: Access,
    pub steps: Vec<Step>,
}

impl KeptProduct {
    /// `body` repeats its steps. With `may_die_unread`, a product that overwrites its output waits in the list.
    pub fn repeat(
        &self,
        queue: &Queue,
        moves: &Moves,
        may_die_unread: bool,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let inputs: SmallVec<[_; 3]> = self.inputs.iter().map(|&range| moved(range, moves)).collect();
        let output = Access { range: moved(self.output.range, moves), ..self.output };
        queue.numbered_product(
            self.description,
            &inputs,
            output,
            may_die_unread && output.mode == Mode::Overwrite,
            body,
        )
    }
}

/// What an op recorded.
#[derive(Default)]
pub struct Recorded {
    pub op: &'static str,
    pub steps: Steps,
    pub multiplications: u64,
}

#[derive(Default)]
struct Watch {
    recorded: Recorded,
    /// Whether the queue has yet to record the last step. Anything else that it records is something that no step holds.
    awaits_record: bool,
}

thread_local! {
    /// `None` also once the op has done something that cannot be repeated.
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Runs an op. Returns its steps, if they are all that it did.
pub fn watch(op: impl FnOnce() -> Result<()>) -> Result<Option<Recorded>> {
    /// A panic is caught further up, and the thread lives on.
    struct Stop;
    impl Drop for Stop {
        fn drop(&mut self) {
            WATCH.set(None);
        }
    }
    let _stop = Stop;
    WATCH.set(Some(Watch::default()));
    op()?;
    let watch = WATCH.take().filter(|watch| !watch.awaits_record && !watch.recorded.op.is_empty());
    Ok(watch.map(|watch| watch.recorded))
}

/// Runs work that is not the op's own, and that a repeat does for itself if it must.
pub fn unwatched<T>(body: impl FnOnce() -> T) -> T {
    let watch = WATCH.take();
    let result = body();
    WATCH.set(watch);
    result
}

/// `change` returns whether the op can still be repeated.
#[inline]
fn note(change: impl FnOnce(&mut Watch) -> bool) {
    WATCH.with_borrow_mut(|watch| {
        if watch.as_mut().is_some_and(|watch| !dry_run::is_active() && !change(watch)) {
            *watch = None;
        }
    });
}

impl Watch {
    /// For a step that the queue is about to record.
    fn announce(&mut self, queue: &Queue, step: Step) -> bool {
        self.recorded.op = queue.op_name();
        self.recorded.steps.push(step);
        !std::mem::replace(&mut self.awaits_record, true) && self.recorded.steps.len() <= MAX_STEPS
    }
}

pub(super) fn note_record() {
    note(|watch| std::mem::take(&mut watch.awaits_record));
}

/// What the op does next may depend on the values that it has read.
pub fn note_host_read() {
    note(|_| false);
}

pub fn note_scratch(block: AddressRange) {
    note(|watch| {
        watch.recorded.steps.push(Step::Scratch(block));
        !watch.awaits_record
    });
}

/// For a map that is about to be recorded, as it is before anything that depends on values has rewritten it.
pub fn note_map(queue: &Queue, map: &Map) {
    // A large map may be deferred.
    note(|watch| !map.is_large() && watch.announce(queue, Step::Map(map.clone())));
}

/// `redo` records the launch with other arguments and accesses.
#[inline]
pub(super) fn note_launch<Args: Arguments>(
    queue: &Queue,
    arguments: &Args,
    accesses: &[Access],
    redo: impl Fn(&Queue, &Args, &[Access]) -> Result<()> + 'static,
) {
    note(|watch| {
        // A reduction that has nothing to fuse goes on as a plain launch.
        if watch.awaits_record {
            return matches!(watch.recorded.steps.last(), Some(Step::Launch(_)));
        }
        let mut arguments = arguments.copied();
        let can_move = has_addresses_of(&mut arguments, accesses);
        let redo = Box::new(move |queue: &Queue, moves: &Moves, accesses: &[Access]| {
            let mut arguments = arguments.copied();
            arguments.for_each_word(&mut |word| *word = relocated(*word, moves));
            redo(queue, &arguments, accesses)
        });
        can_move && watch.announce(queue, Step::Launch(KeptLaunch { accesses: accesses.into(), redo, offer: None }))
    });
}

/// A range that is reached in any other way than by an address among the arguments cannot move.
fn has_addresses_of(arguments: &mut dyn Words, accesses: &[Access]) -> bool {
    let mut unfound = SmallVec::<[_; 12]>::from(accesses);
    arguments.for_each_word(&mut |word| unfound.retain(|access| !access.range.holds(*word)));
    unfound.is_empty()
}

pub(super) fn note_offer(offer: Offer) {
    note(|watch| {
        let Some(Step::Launch(launch)) = watch.recorded.steps.last_mut() else { return false };
        launch.offer = Some(offer);
        true
    });
}

pub(super) fn note_product(queue: &Queue, description: Number, inputs: &[AddressRange], output: Access) {
    let product = || KeptProduct { description, inputs: inputs.into(), output, steps: Vec::new() };
    note(|watch| watch.announce(queue, Step::Product(product())));
}

/// The steps since the product began are its own.
pub(super) fn note_product_end() {
    note(|watch| {
        let steps = &mut watch.recorded.steps;
        let Some(start) = steps.iter().rposition(|step| matches!(step, Step::Product(_))) else { return false };
        let own = steps.drain(start + 1..).collect();
        if let Step::Product(product) = &mut steps[start] {
            product.steps = own;
        }
        true
    });
}

pub fn note_multiplications(count: u64) {
    note(|watch| {
        watch.recorded.multiplications += count;
        true
    });
}
