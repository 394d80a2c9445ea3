//! `nd4jrs.exec.Entry`: what a packed call can run, other than a custom op.

use self::Kind::*;
use super::generators::Random;
use crate::array::{Scalar, Tensor};
use crate::compute::formula::Formula;
use crate::error::{Error, Result};
use crate::invalid;
use crate::ops::legacy::binary::{BROADCAST, BROADCAST_BOOL, PAIRWISE, PAIRWISE_BOOL, Pairing, SCALAR, SCALAR_BOOL};
use crate::ops::legacy::reductions::{
    self, INDEX_REDUCE, REDUCE_BOOL, REDUCE_FLOAT, REDUCE_LONG, REDUCE_SAME, SUMMARY_STATS,
};
use crate::ops::legacy::transforms::{ANY, BOOL, FLOAT, SAME, STRICT};
use crate::ops::legacy::{Table, distances, random};
use crate::ops::utilities::indexing::{self, SubArrays};
use crate::ops::utilities::rows::{self, Rows};
use crate::ops::utilities::{all_reduce, average};

pub struct Operands<'a> {
    /// The op's number in its family.
    pub number: i32,
    pub arrays: &'a [Tensor],
    pub axes: &'a [i64],
    pub extras: &'a [Scalar],
    /// The bits of a scalar, or the handle of a generator.
    pub operand: u64,
}

pub struct Entry {
    name: &'static str,
    kind: Kind,
    pub body: fn(&Operands) -> Result<()>,
}

#[derive(PartialEq)]
enum Kind {
    /// Its work follows from its arrays' layouts and its arguments alone.
    Planned,
    /// It takes its arrays on their own devices, because all of them at once might not fit on one.
    AcrossDevices,
    Other,
}

const fn entry(name: &'static str, kind: Kind, body: fn(&Operands) -> Result<()>) -> Entry {
    Entry { name, kind, body }
}

static ENTRIES: &[Entry] = &[
    entry("transform_strict", Planned, |call| call.transform(&STRICT)),
    entry("transform_same", Planned, |call| call.transform(&SAME)),
    entry("transform_any", Planned, |call| call.transform(&ANY)),
    entry("transform_float", Planned, |call| call.transform(&FLOAT)),
    entry("transform_bool", Planned, |call| call.transform(&BOOL)),
    entry("pairwise", Planned, |call| call.combine(&PAIRWISE, Pairing::Elements)),
    entry("pairwise_bool", Planned, |call| call.combine(&PAIRWISE_BOOL, Pairing::Elements)),
    entry("scalar", Planned, |call| call.combine(&SCALAR, Pairing::Scalar)),
    entry("scalar_bool", Planned, |call| call.combine(&SCALAR_BOOL, Pairing::Scalar)),
    entry("scalar_value", Planned, |call| call.combine_with_value(&SCALAR)),
    entry("scalar_bool_value", Planned, |call| call.combine_with_value(&SCALAR_BOOL)),
    entry("scalar_along", Planned, |call| call.combine(&SCALAR, Pairing::ScalarAlong(call.axes))),
    entry("scalar_bool_along", Planned, |call| call.combine(&SCALAR_BOOL, Pairing::ScalarAlong(call.axes))),
    entry("broadcast", Planned, |call| call.combine(&BROADCAST, Pairing::Along(call.axes))),
    entry("broadcast_bool", Planned, |call| call.combine(&BROADCAST_BOOL, Pairing::Along(call.axes))),
    entry("reduce_same", Planned, |call| call.reduce(&REDUCE_SAME)),
    entry("reduce_float", Planned, |call| call.reduce(&REDUCE_FLOAT)),
    entry("reduce_bool", Other, |call| call.reduce(&REDUCE_BOOL)),
    entry("reduce_long", Other, |call| call.reduce(&REDUCE_LONG)),
    entry("index_reduce", Other, |call| call.reduce(&INDEX_REDUCE)),
    entry("summary_stats", Other, |call| call.summarise()),
    entry("reduce3", Other, |call| distances::compare(call.number, call.first()?, call.axes, call.extras)),
    entry("reduce3_all", Other, |call| distances::compare_all(call.number, call.first()?, call.axes, call.extras)),
    entry("random", Other, |call| call.draw()),
    entry("pull_rows", Other, |call| call.pull_rows()),
    entry("tear", Other, |call| call.tear()),
    entry("sort", Other, |call| indexing::sort(call.first::<1>()?[0], call.axes, call.number != 0)),
    entry("scatter_update", Other, |call| call.scatter_update()),
    entry("accumulate", AcrossDevices, |call| average::accumulate(call.first::<1>()?[0], &call.arrays[1..])),
    entry("average", AcrossDevices, |call| call.average()),
];

/// The number that [`get`] knows an entry by.
pub fn find(name: &str) -> Result<i32> {
    let index = ENTRIES.iter().position(|entry| entry.name == name);
    index.map(|index| index as i32).ok_or_else(|| Error::Internal(format!("the library has no entry named {name}")))
}

pub fn get(index: i64) -> Result<&'static Entry> {
    ENTRIES.get(index as usize).ok_or_else(|| Error::Internal(format!("there is no entry {index}")))
}

impl Entry {
    pub fn may_be_planned(&self) -> bool {
        self.kind == Planned
    }

    pub fn leaves_arrays_in_place(&self) -> bool {
        self.kind == AcrossDevices
    }
}

impl Operands<'_> {
    fn first<const N: usize>(&self) -> Result<[&Tensor; N]> {
        let arrays = self.arrays.first_chunk::<N>();
        arrays.map(<[_; N]>::each_ref).ok_or_else(|| invalid!("needs {N} arrays, but got {}", self.arrays.len()))
    }

    fn transform(&self, family: &Table<Formula>) -> Result<()> {
        let [x, z] = self.first()?;
        family.transform(self.number, x, self.extras, z)
    }

    fn combine(&self, family: &Table<Formula>, pairing: Pairing) -> Result<()> {
        family.combine(self.number, self.first()?, pairing, self.extras)
    }

    fn combine_with_value(&self, family: &Table<Formula>) -> Result<()> {
        let [x, z] = self.first()?;
        family.combine_with_value(self.number, x, Scalar::decode(x.dtype, &self.operand.to_le_bytes()), self.extras, z)
    }

    fn reduce(&self, family: &Table<reductions::Body>) -> Result<()> {
        let [x, z] = self.first()?;
        family.reduce(self.number, x, self.axes, self.extras, z)
    }

    /// The one extra argument says whether the estimate is unbiased.
    fn summarise(&self) -> Result<()> {
        let [x, z] = self.first()?;
        let unbiased = self.extras.first().is_some_and(|flag| flag.to());
        SUMMARY_STATS.summarise(self.number, x, self.axes, unbiased, z)
    }

    fn draw(&self) -> Result<()> {
        let (z, inputs) = self.arrays.split_last().ok_or_else(|| invalid!("needs an output"))?;
        let draw = |state: &mut _| random::draw(self.number, state, [inputs.first(), inputs.get(1)], self.extras, z);
        Random::at(self.operand).update(draw)
    }

    /// A vector is taken element by element, although its one sub-array is all of it.
    fn rows(&self, array: &Tensor) -> Result<Rows> {
        if array.rank() == 1 { Ok(Rows::elements(array)) } else { Rows::along(array, self.axes) }
    }

    fn pull_rows(&self) -> Result<()> {
        let [source, indices, target] = self.first()?;
        rows::pull(&self.rows(source)?, indices, &self.rows(target)?)
    }

    fn tear(&self) -> Result<()> {
        let [source] = self.first()?;
        rows::tear(&Rows::along(source, self.axes)?, &self.arrays[1..])
    }

    fn scatter_update(&self) -> Result<()> {
        let [target, indices, updates] = self.first()?;
        let sub_arrays = |array| Rows::along(array, self.axes).map(|rows| SubArrays(rows.view, rows.outer_rank));
        indexing::scatter_update(self.number, &sub_arrays(target)?, indices, &sub_arrays(updates)?)
    }

    /// The number says how many of the arrays, at their end, are averaged.
    fn average(&self) -> Result<()> {
        let first = self.arrays.len().saturating_sub(self.number as usize);
        all_reduce::propagate_mean(self.arrays, &self.arrays[first..])
    }
}
