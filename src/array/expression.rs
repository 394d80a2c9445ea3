//! A tree of maps that stands for an array's contents, and owns the values that it reads.

use std::ops::Range;
use std::sync::Arc;

use super::Storage;
use super::history::Version;
use crate::abi::common::Type;
use crate::abi::map::{MAP_INPUTS, MAP_PARAMETERS};
use crate::error::{Error, Result};
use crate::queue::{AddressRange, Input, Map, Queue, View};

/// Few enough for one launch, with room for the op that reads the result.
const MAX_STEPS: usize = 16;

/// The fields of a [`Map`], with values in place of addresses. Its result is contiguous.
pub struct Expression {
    /// The op that made it, for the profiler.
    pub op: &'static str,
    pub formula: u16,
    pub is_double: bool,
    pub inputs: [Source; MAP_INPUTS],
    pub parameters: [u64; MAP_PARAMETERS],
    pub dtype: Type,
    pub length: usize,
}

pub enum Source {
    Constant(u64),
    Stored(Stored),
    /// All of another's result, in the same order.
    Computed(Arc<Expression>),
}

/// A view of an array as it was when the expression was made.
pub struct Stored {
    pub(super) version: Version,
    pub(super) span: Range<usize>,
    /// Only its layout counts: the bytes may have moved.
    pub(super) view: View,
}

impl Expression {
    /// Whether it is short, and keeps alive no more than a few arrays of its own size.
    pub(super) fn is_cheap(&self) -> bool {
        const MAX_ARRAYS: usize = 5;
        // A mask is counted as wide as the numbers that it was made from.
        let own_bytes = self.length * self.dtype.size().max(Type::F32.size());
        self.steps() <= MAX_STEPS && self.held_bytes(|_| true) <= MAX_ARRAYS * own_bytes
    }

    /// Whether arrays that the program has let go take more memory for its sake than its result would.
    pub(super) fn is_a_burden(&self) -> bool {
        self.held_bytes(|is_orphan| is_orphan) > self.bytes()
    }

    pub(super) fn bytes(&self) -> usize {
        self.length * self.dtype.size()
    }

    fn steps(&self) -> usize {
        1 + self.parts().map(|(_, part)| part.steps()).sum::<usize>()
    }

    /// The distinct expressions among the inputs, each with the first place where it stands.
    fn parts(&self) -> impl Iterator<Item = (usize, &Expression)> {
        self.inputs.iter().enumerate().filter_map(|(place, input)| match input {
            Source::Computed(part) if self.first_place_of(part) == Some(place) => Some((place, &**part)),
            _ => None,
        })
    }

    fn first_place_of(&self, part: &Arc<Expression>) -> Option<usize> {
        self.inputs.iter().position(|input| matches!(input, Source::Computed(other) if Arc::ptr_eq(other, part)))
    }

    fn held_bytes(&self, counts: impl Fn(bool) -> bool) -> usize {
        let (mut held, mut unvisited) = (Vec::new(), vec![self]);
        while let Some(expression) = unvisited.pop() {
            unvisited.extend(expression.parts().map(|(_, part)| part));
            held.extend(expression.inputs.iter().filter_map(|input| match input {
                Source::Stored(stored) => Some(stored.version.holds()),
                _ => None,
            }));
        }
        held.sort_unstable();
        held.dedup();
        held.into_iter().filter(|&(.., is_orphan)| counts(is_orphan)).map(|(_, bytes, _)| bytes).sum()
    }

    /// Records its maps, with the result in a new storage.
    pub(super) fn compute(&self, queue: &Queue) -> Result<Arc<Storage>> {
        let result = Storage::allocate(self.bytes())?;
        self.record(queue, result.device_range()?)?;
        Ok(result)
    }

    /// A chain is computed in place. Other branches get scratch memory, which the fused launch never touches.
    fn record(&self, queue: &Queue, target: AddressRange) -> Result<View> {
        let misfit = || Error::Internal("an expression does not fit its memory".into());
        let (mut inputs, mut scratch) = ([Input::Constant(0); MAP_INPUTS], Vec::new());
        let in_place = self.parts().find(|(_, part)| part.dtype == self.dtype).map(|(place, _)| place);
        for (place, input) in self.inputs.iter().enumerate() {
            inputs[place] = match input {
                Source::Constant(bits) => Input::Constant(*bits),
                Source::Stored(Stored { version, span, view }) => {
                    let (storage, range) = version.read(queue, span.clone())?;
                    scratch.push(storage);
                    Input::Memory(view.moved_to(range).ok_or_else(misfit)?)
                }
                Source::Computed(part) => match self.first_place_of(part).filter(|&first| first < place) {
                    Some(first) => inputs[first],
                    None if in_place == Some(place) => Input::Memory(part.record(queue, target)?),
                    None => {
                        let storage = scratch.push_mut(part.compute(queue)?);
                        Input::Memory(View::contiguous(storage.device_range()?, part.dtype).ok_or_else(misfit)?)
                    }
                },
            };
        }
        let output = View::contiguous(target, self.dtype).ok_or_else(misfit)?;
        let Self { formula, is_double, parameters, .. } = *self;
        queue.as_op(self.op, || queue.map(Map { formula, is_double, inputs, parameters, output }, false))?;
        Ok(output)
    }
}
