//! Images that are kept in 16 bits with their channels last: FLOAT ones under mixed precision, and 16-bit ones.
//!
//! A *packed* value lies in a block of its own, channels last, and its range holds nothing yet. To the rest of the
//! queue it is a constant: whatever reads the range has it written first, and whatever writes the range ends it. A
//! block never changes, so copies of the value share it. Being read does not end the value, and so cannot change a
//! later result.
//!
//! A *rounded copy* goes with a value that stays in its range, such as a layer's weights, and ends when that does.
//!
//! A replay must do all that its results depend on. So a tape sees only the blocks that were made on it, and notes the
//! unpacking of each value, which it later drops if nothing reads it.

use std::hash::Hash;
use std::sync::Arc;
use std::{fmt, iter};

use parking_lot::Mutex;

use super::replay::tape::{self, Origin};
use super::values::{Constant, Number};
use super::{AddressRange, Map, Queue, View};
use crate::abi::common::Type;
use crate::device::Address;
use crate::error::Result;

const PACKED_BYTES: usize = 2;

/// Memory that is freed with its last value. That happens while the queue's state is in use, so it goes by the list of
/// released blocks.
pub struct Block {
    pub range: AddressRange,
    released: &'static Mutex<Vec<Address>>,
    tape: Option<u64>,
}

impl Block {
    fn is_visible(&self) -> bool {
        tape::number().is_none_or(|running| self.tape == Some(running))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.released.lock().push(self.range.start());
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.range.fmt(formatter)
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range
    }
}

/// Floats that lie as examples by channels by pixels are packed as examples by pixels by channels.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Packing {
    pub channels: usize,
    pub pixels: usize,
}

impl Packing {
    /// The pixel, the channel and the example of a float.
    pub fn coordinates(self, float: usize) -> [usize; 3] {
        [float % self.pixels, float / self.pixels % self.channels, float / self.pixels / self.channels]
    }

    /// Where in the block a float is.
    pub fn place(self, float: usize) -> usize {
        let [pixel, channel, example] = self.coordinates(float);
        (example * self.pixels + pixel) * self.channels + channel
    }

    /// Divides a run of floats into boxes: each has a first float, and counts of pixels, channels and examples.
    fn boxes(self, mut first: usize, end: usize) -> impl Iterator<Item = (usize, [usize; 3])> {
        let Self { channels, pixels } = self;
        iter::from_fn(move || {
            let ([pixel, channel, _], left) =
                (self.coordinates(first), end.checked_sub(first).filter(|&left| left > 0)?);
            let counts = if pixel > 0 || left < pixels {
                [left.min(pixels - pixel), 1, 1]
            } else if channel > 0 || left < pixels * channels {
                [pixels, (left / pixels).min(channels - channel), 1]
            } else {
                [pixels, channels, left / pixels / channels]
            };
            let start = first;
            first += counts.iter().product::<usize>();
            Some((start, counts))
        })
    }
}

/// A packed value, or the part of one from some byte on. It has fewer than 2^31 elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed {
    pub block: Arc<Block>,
    pub packing: Packing,
    /// Of the range's elements. The block has FLOAT ones in BFLOAT16, and others as they are.
    pub dtype: Type,
    /// In bytes of the range, from the start of the whole value.
    pub offset: usize,
}

impl Packed {
    pub(super) fn skipping(&self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self.clone() }
    }

    /// The copies that put this part into its range.
    pub(super) fn unpack(&self, target: AddressRange) -> impl Iterator<Item = Map> {
        let Self { packing, dtype, offset, .. } = *self;
        let (size, packed_type) = (dtype.size(), if dtype == Type::F32 { Type::BF16 } else { dtype });
        let strides = [packing.channels, 1, packing.channels * packing.pixels];
        let copy = move |(first, counts): (usize, [usize; 3])| {
            let axes = || counts.into_iter().zip(strides);
            let span = 1 + axes().map(|(count, stride)| (count - 1) * stride).sum::<usize>();
            let source = self.block.range.part(packing.place(first) * PACKED_BYTES, span * PACKED_BYTES);
            let floats = target.part(first * size - offset, counts.iter().product::<usize>() * size);
            let source = View::new(source, packed_type, axes().map(|(count, stride)| (count, stride as i64)));
            let (source, floats) = source.zip(View::contiguous(floats, dtype)).expect("a box lies in its value");
            Map::copy(source, floats)
        };
        packing.boxes(offset.div_ceil(size), (offset + target.len()) / size).map(copy)
    }
}

pub struct RoundedCopy {
    /// Of all that tells one copy of a value from another.
    form: Number,
    block: Arc<Block>,
}

impl Queue {
    pub fn allocate_block(&self, elements: usize) -> Result<Arc<Block>> {
        let range = self.allocate(elements * PACKED_BYTES)?;
        tape::declare(self.device, range, Origin::Made);
        Ok(Arc::new(Block { range, released: &self.shared.released, tape: tape::number() }))
    }

    /// Makes a packed value the content of a range. Its block must not be written again.
    pub fn set_packed(&self, target: AddressRange, packed: Packed) -> Result<()> {
        let is_written = !self.shared.settings.lazy || tape::is_running();
        if is_written {
            packed.unpack(target).try_for_each(|copy| self.map(copy, false))?;
        }
        let state = &mut *self.state();
        let number =
            state.values.identify(packed.block.range).map(|part| (part, packed.packing, packed.dtype, packed.offset));
        state.values.set_packed(target, packed, number.map(Number::of));
        if is_written {
            state.values.mark_written(target);
        } else {
            state.list.discard(target);
        }
        Ok(())
    }

    /// What the range holds, if that is all one packed value.
    pub fn packed(&self, range: AddressRange) -> Option<Packed> {
        match self.state().values.constant(range)? {
            Constant::Packed(packed) if packed.block.is_visible() => Some(packed),
            _ => None,
        }
    }

    pub fn rounded_copy(&self, range: AddressRange, form: impl Hash) -> Option<Arc<Block>> {
        let state = self.state();
        let copy = state.values.copy(range).filter(|copy| copy.block.is_visible() && copy.form == Number::of(form));
        copy.map(|copy| copy.block.clone())
    }

    /// Remembers a copy of what the range holds now. Its block must not be written again.
    pub fn keep_rounded_copy(&self, range: AddressRange, form: impl Hash, block: Arc<Block>) {
        self.state().values.set_copy(range, Arc::new(RoundedCopy { form: Number::of(form), block }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKING: Packing = Packing { channels: 3, pixels: 4 };

    #[test]
    fn a_whole_value_is_one_box() {
        assert_eq!(PACKING.boxes(0, 24).collect::<Vec<_>>(), [(0, [4, 3, 2])]);
    }

    #[test]
    fn a_ragged_part_has_a_box_for_each_level_at_each_end() {
        let boxes = [(1, [3, 1, 1]), (4, [4, 2, 1]), (12, [4, 3, 1]), (24, [4, 1, 1]), (28, [2, 1, 1])];
        assert_eq!(PACKING.boxes(1, 30).collect::<Vec<_>>(), boxes);
    }
}
