//! `nd4jrs.exec.Entry`: what a packed call can run, other than a custom op.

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

type Entry = fn(&Operands) -> Result<()>;

static ENTRIES: &[(&str, Entry)] = &[
    ("transform_strict", |call| call.transform(&STRICT)),
    ("transform_same", |call| call.transform(&SAME)),
    ("transform_any", |call| call.transform(&ANY)),
    ("transform_float", |call| call.transform(&FLOAT)),
    ("transform_bool", |call| call.transform(&BOOL)),
    ("pairwise", |call| call.combine(&PAIRWISE, Pairing::Elements)),
    ("pairwise_bool", |call| call.combine(&PAIRWISE_BOOL, Pairing::Elements)),
    ("scalar", |call| call.combine(&SCALAR, Pairing::Scalar)),
    ("scalar_bool", |call| call.combine(&SCALAR_BOOL, Pairing::Scalar)),
    ("scalar_value", |call| call.combine_with_value(&SCALAR)),
    ("scalar_bool_value", |call| call.combine_with_value(&SCALAR_BOOL)),
    ("scalar_along", |call| call.combine(&SCALAR, Pairing::ScalarAlong(call.axes))),
    ("scalar_bool_along", |call| call.combine(&SCALAR_BOOL, Pairing::ScalarAlong(call.axes))),
    ("broadcast", |call| call.combine(&BROADCAST, Pairing::Along(call.axes))),
    ("broadcast_bool", |call| call.combine(&BROADCAST_BOOL, Pairing::Along(call.axes))),
    ("reduce_same", |call| call.reduce(&REDUCE_SAME)),
    ("reduce_float", |call| call.reduce(&REDUCE_FLOAT)),
    ("reduce_bool", |call| call.reduce(&REDUCE_BOOL)),
    ("reduce_long", |call| call.reduce(&REDUCE_LONG)),
    ("index_reduce", |call| call.reduce(&INDEX_REDUCE)),
    ("summary_stats", |call| call.summarise()),
    ("reduce3", |call| distances::compare(call.number, call.first()?, call.axes, call.extras)),
    ("reduce3_all", |call| distances::compare_all(call.number, call.first()?, call.axes, call.extras)),
    ("random", |call| call.draw()),
    ("pull_rows", |call| call.pull_rows()),
    ("tear", |call| call.tear()),
    ("shuffle", |call| call.shuffle()),
    ("sort", |call| indexing::sort(call.first::<1>()?[0], call.axes, call.number != 0)),
    ("scatter_update", |call| call.scatter_update()),
    ("accumulate", |call| average::accumulate(call.first::<1>()?[0], &call.arrays[1..])),
    ("average", |call| call.average()),
];

/// The number that [`run`] knows an entry by.
pub fn find(name: &str) -> Result<i32> {
    let index = ENTRIES.iter().position(|(known, _)| *known == name);
    index.map(|index| index as i32).ok_or_else(|| Error::Internal(format!("the library has no entry named {name}")))
}

/// Whether an entry takes its arrays on their own devices, because all of them at once might not fit on one.
pub fn leaves_arrays_in_place(entry: i32) -> bool {
    matches!(ENTRIES.get(entry as usize), Some(("accumulate" | "average", _)))
}

pub fn run(entry: i32, operands: &Operands) -> Result<()> {
    let (_, body) = ENTRIES.get(entry as usize).ok_or_else(|| Error::Internal(format!("there is no entry {entry}")))?;
    body(operands)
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

    fn shuffle(&self) -> Result<()> {
        let [array, partners] = self.first()?;
        rows::shuffle(&[self.rows(array)?], partners)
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
