//! What the host knows of the contents of device memory: constants, and which ranges hold the same value.
//!
//! ND4J zeroes most arrays just before an op overwrites them, and uploads every scalar and list of axes only to read it
//! straight back. Such a *constant* is remembered here, and written to the device only when a command reads it.
//!
//! Every value also has a *number*. That of a result is a hash of its op and of its inputs' numbers, so an op that is
//! repeated on the same values gives the same number, and its earlier result can be found. All of this follows the
//! order of the program, whatever has been submitted.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::AddressRange;
use super::address_map::AddressMap;
use super::packed::{Packed, RoundedCopy};
use crate::device::Address;

/// The longest upload that is remembered: a list of 32 axes or sizes.
pub const MAX_CONSTANT_BYTES: usize = 256;
/// A value that is in memory is forgotten after this many later ones, or up to twice as many.
const MAX_AGE: u64 = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number(u128);

impl Number {
    pub fn of(description: impl Hash) -> Self {
        let mut bytes = Description { bytes: [0; _], length: 0 };
        description.hash(&mut bytes);
        Self(bytes.digest())
    }
}

/// Collects the bytes to hash. Each field comes by itself, so a write must compile to a single store.
struct Description {
    bytes: [u8; 512],
    length: usize,
}

impl Description {
    fn digest(&self) -> u128 {
        xxh3_128(&self.bytes[..self.length])
    }

    /// Replaces what there is, and the rest, with a digest of each.
    #[cold]
    fn overflow(&mut self, rest: &[u8]) {
        let digests = [self.digest(), xxh3_128(rest)];
        self.length = 0;
        digests.into_iter().for_each(|digest| self.write_u128(digest));
    }
}

impl Hasher for Description {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let Some(room) = self.bytes.get_mut(self.length..self.length + bytes.len()) else {
            return self.overflow(bytes);
        };
        room.copy_from_slice(bytes);
        self.length += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.digest() as u64
    }
}

/// Some bytes of a value: its number, where they start in it, and how many they are.
pub type Part = (Number, u64, usize);

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Fill(u8),
    Bytes(SmallVec<[u8; 16]>),
    /// The host knows only where it is.
    Packed(Packed),
}

/// The depth of a value that no product led to.
pub const NO_PRODUCT: u8 = u8::MAX;

/// What a map finds when it reads a range.
#[derive(Debug, PartialEq)]
pub enum Contents {
    Zeros,
    /// Some of it is a constant that is not in memory yet.
    Unwritten,
    InMemory {
        depth: u8,
    },
}

/// What is left of a value in one range.
#[derive(Clone)]
struct Value {
    range: AddressRange,
    /// Where the whole value started.
    origin: Address,
    number: Number,
    birth: u64,
    /// How many maps, other than copies, lie between a product and this value.
    depth: u8,
    constant: Option<Constant>,
    /// Only a constant can be missing from the device's memory.
    is_in_memory: bool,
    /// Of exactly this range.
    copy: Option<Arc<RoundedCopy>>,
}

impl Value {
    fn part(&self, range: AddressRange) -> Part {
        (self.number, range.start() - self.origin, range.len())
    }

    fn constant_in(&self, range: AddressRange) -> Option<Constant> {
        let start = (range.start() - self.origin) as usize;
        Some(match self.constant.as_ref()? {
            Constant::Fill(byte) => Constant::Fill(*byte),
            Constant::Bytes(bytes) => Constant::Bytes(bytes[start..][..range.len()].into()),
            Constant::Packed(packed) => Constant::Packed(packed.skipping(start)),
        })
    }
}

#[derive(Default)]
pub struct Values {
    /// Disjoint, by their starts.
    values: AddressMap<Value>,
    /// Where results that may be looked for were put, and then last copied. Either may have been overwritten since.
    homes: FxHashMap<Number, [AddressRange; 2]>,
    clock: u64,
}

impl Values {
    pub fn set_constant(&mut self, range: AddressRange, constant: Constant) {
        self.insert(range, None, NO_PRODUCT, Some(constant));
    }

    /// It counts as a product, as it does for the maps that follow a convolution in float32.
    pub fn set_packed(&mut self, range: AddressRange, packed: Packed, number: Option<Number>) {
        self.insert(range, number, 0, Some(Constant::Packed(packed)));
    }

    pub fn constant(&self, range: AddressRange) -> Option<Constant> {
        self.covering(range)?.constant_in(range)
    }

    pub fn copy(&self, range: AddressRange) -> Option<&RoundedCopy> {
        self.values.get(range.start()).filter(|value| value.range == range)?.copy.as_deref()
    }

    /// The range becomes an entry of its own, with the number that it had. It gets no copy if that would divide a
    /// constant, or if it holds parts of several values.
    pub fn set_copy(&mut self, range: AddressRange, copy: Arc<RoundedCopy>) {
        self.identify(range);
        let Some(value) = self.covering(range).filter(|value| value.constant.is_none() || value.range == range) else {
            return;
        };
        let value = Value { range, copy: Some(copy), ..value.clone() };
        self.forget(range);
        self.values.insert(range.start(), value);
    }

    /// They can be made again.
    pub fn drop_copies(&mut self) {
        self.values.values_mut().for_each(|value| value.copy = None);
    }

    /// With `is_sought`, [`Values::find`] will find it.
    pub fn set_result(&mut self, range: AddressRange, number: Number, depth: u8, is_sought: bool) {
        self.insert(range, Some(number), depth, None);
        if is_sought {
            self.homes.insert(number, [range; 2]);
        }
    }

    /// Makes a copy of a sought result the same value, so that it is found after its source has gone. Returns false,
    /// and changes nothing, if the source is no such result.
    pub fn set_copy_of_sought(&mut self, source: AddressRange, target: AddressRange) -> bool {
        let whole = self.covering(source).filter(|value| value.origin == source.start());
        let Some(&Value { number, depth, .. }) = whole else { return false };
        let Some(homes) = self.homes.get_mut(&number).filter(|homes| homes.contains(&source)) else { return false };
        *homes = [source, target];
        self.insert(target, Some(number), depth, None);
        true
    }

    /// Where a result is, if it is still whole.
    pub fn find(&self, number: Number) -> Option<AddressRange> {
        self.homes.get(&number)?.iter().copied().find(|&home| self.part(home) == Some((number, 0, home.len())))
    }

    /// `None` unless one known value covers the range.
    pub fn part(&self, range: AddressRange) -> Option<Part> {
        self.covering(range).map(|value| value.part(range))
    }

    pub fn contents(&self, range: AddressRange) -> Contents {
        let mut values = self.overlapping(range).peekable();
        let whole = values.peek().copied().filter(|value| value.range.contains(range));
        if whole.is_some_and(|value| value.constant == Some(Constant::Fill(0))) {
            Contents::Zeros
        } else if whole.map_or_else(|| values.any(|value| !value.is_in_memory), |value| !value.is_in_memory) {
            Contents::Unwritten
        } else {
            Contents::InMemory { depth: whole.map_or(NO_PRODUCT, |value| value.depth) }
        }
    }

    /// The last first.
    fn overlapping(&self, range: AddressRange) -> impl Iterator<Item = &Value> {
        self.values.below(range.end()).take_while(move |value| value.range.overlaps(range))
    }

    fn covering(&self, range: AddressRange) -> Option<&Value> {
        self.overlapping(range).next().filter(|value| value.range.contains(range))
    }

    /// Names what a range holds, for a command that reads it. Memory of which nothing is known becomes a new value.
    /// `None` if the range holds parts of several.
    pub fn identify(&mut self, range: AddressRange) -> Option<Part> {
        let known = self.overlapping(range).next().map(|value| value.range.contains(range).then(|| value.part(range)));
        known.unwrap_or_else(|| Some((self.insert(range, None, NO_PRODUCT, None), 0, range.len())))
    }

    /// Fills `target`, which has the range's length, and returns true if constants cover the range.
    pub fn read(&self, mut range: AddressRange, mut target: &mut [u8]) -> bool {
        while !target.is_empty() {
            let Some(value) = self.covering(range.part(0, 1)) else { return false };
            let known = range.part(0, (value.range.end() - range.start()) as usize);
            let Some(constant) = value.constant_in(known) else { return false };
            let (filled, rest) = target.split_at_mut(known.len());
            match constant {
                Constant::Fill(byte) => filled.fill(byte),
                Constant::Bytes(bytes) => filled.copy_from_slice(&bytes),
                Constant::Packed(_) => return false,
            }
            target = rest;
            range = range.part(known.len(), usize::MAX);
        }
        true
    }

    /// A constant that touches the range and is not in memory. The caller must write it, and then say so.
    pub fn unwritten(&self, range: AddressRange) -> Option<(AddressRange, Constant)> {
        let value = self.overlapping(range).find(|value| !value.is_in_memory)?;
        Some((value.range, value.constant_in(value.range)?))
    }

    pub fn mark_written(&mut self, constant: AddressRange) {
        if let Some(value) = self.values.get_mut(constant.start()) {
            value.is_in_memory = true;
        }
    }

    /// Drops what is known of a range, written or not.
    pub fn forget(&mut self, range: AddressRange) {
        let last_start = |values: &Self| values.overlapping(range).next().map(|value| value.range.start());
        while let Some(start) = last_start(self) {
            let Some(value) = self.values.remove(start) else { break };
            for rest in value.range.without(range) {
                self.values.insert(rest.start(), Value { range: rest, copy: None, ..value.clone() });
            }
            if start <= range.start() {
                break;
            }
        }
    }

    /// Without a number, the value is like no other.
    fn insert(&mut self, range: AddressRange, number: Option<Number>, depth: u8, constant: Option<Constant>) -> Number {
        self.clock += 1;
        if self.clock.is_multiple_of(MAX_AGE) {
            self.forget_old();
        }
        let number = number.unwrap_or(Number(self.clock.into()));
        let is_in_memory = constant.is_none();
        let value = Value {
            range,
            origin: range.start(),
            number,
            birth: self.clock,
            depth,
            constant,
            is_in_memory,
            copy: None,
        };
        match self.values.get_mut(range.start()).filter(|old| old.range == range) {
            Some(old) => *old = value,
            None => {
                self.forget(range);
                self.values.insert(range.start(), value);
            }
        }
        number
    }

    /// Constants stay, since they are bounded by the arrays that exist and save waits.
    fn forget_old(&mut self) {
        self.values.retain(|value| value.constant.is_some() || value.birth + MAX_AGE > self.clock);
        let mut homes = std::mem::take(&mut self.homes);
        homes.retain(|number, ranges| ranges.iter().filter_map(|&home| self.part(home)).any(|part| part.0 == *number));
        self.homes = homes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::range::range;

    fn bytes(values: &[u8]) -> Constant {
        Constant::Bytes(values.into())
    }

    fn write_all(values: &mut Values, read: AddressRange) -> Vec<(AddressRange, Constant)> {
        let next = || values.unwritten(read).inspect(|(range, _)| values.mark_written(*range));
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn every_part_of_a_long_description_counts() {
        let number = |changed: u64| Number::of((0..200).map(|at| (at, at == changed)).collect::<Vec<_>>());
        assert_eq!((0..=200).map(number).collect::<rustc_hash::FxHashSet<_>>().len(), 201);
    }

    #[test]
    fn an_overwritten_fill_is_never_written() {
        let mut values = Values::default();
        values.set_constant(range(100..140), Constant::Fill(0));
        values.forget(range(100..140));
        assert_eq!(write_all(&mut values, range(0..1000)), []);
    }

    #[test]
    fn a_constant_inside_another_splits_it() {
        let mut values = Values::default();
        values.set_constant(range(100..105), bytes(&[1, 2, 3, 4, 5]));
        values.set_constant(range(101..103), Constant::Fill(9));
        let parts =
            [(range(103..105), bytes(&[4, 5])), (range(101..103), Constant::Fill(9)), (range(100..101), bytes(&[1]))];
        assert_eq!(write_all(&mut values, range(100..105)), parts);
        let mut target = [0; 5];
        assert!(values.read(range(100..105), &mut target) && target == [1, 9, 9, 4, 5]);
    }

    #[test]
    fn a_constant_is_written_once_and_stays_readable() {
        let mut values = Values::default();
        values.set_constant(range(100..103), bytes(&[1, 2, 3]));
        assert_eq!(write_all(&mut values, range(103..112)), []);
        assert_eq!(write_all(&mut values, range(102..111)).len(), 1);
        assert_eq!(write_all(&mut values, range(100..109)), []);
        let mut target = [0; 2];
        assert!(values.read(range(101..103), &mut target) && target == [2, 3]);
        assert!(!values.read(range(102..104), &mut target));
    }

    #[test]
    fn a_map_learns_what_it_reads_from_one_look() {
        let mut values = Values::default();
        values.set_constant(range(100..120), Constant::Fill(0));
        values.set_result(range(120..140), Number::of("bias"), 1, false);
        assert_eq!(values.contents(range(104..108)), Contents::Zeros);
        assert_eq!(values.contents(range(124..128)), Contents::InMemory { depth: 1 });
        assert_eq!(values.contents(range(116..128)), Contents::Unwritten);
        assert_eq!(values.contents(range(136..148)), Contents::InMemory { depth: NO_PRODUCT });
    }

    #[test]
    fn a_range_keeps_its_identity_until_any_of_it_is_written() {
        let mut values = Values::default();
        let before = values.identify(range(100..200));
        values.forget(range(200..300));
        assert_eq!(values.identify(range(100..200)), before);
        assert_ne!(values.identify(range(100..150)), before);
        values.forget(range(199..200));
        assert_ne!(values.identify(range(100..200)), before);
    }

    #[test]
    fn a_result_is_found_only_while_it_is_whole() {
        let (mut values, number) = (Values::default(), Number::of("relu"));
        values.set_result(range(100..200), number, 0, true);
        assert_eq!(values.find(number), Some(range(100..200)));
        values.set_constant(range(150..151), Constant::Fill(0));
        assert_eq!(values.find(number), None);
    }

    #[test]
    fn reading_ever_new_ranges_takes_bounded_memory() {
        let mut values = Values::default();
        (0..5 * MAX_AGE).for_each(|row| _ = values.identify(range(row * 8..row * 8 + 8)));
        assert!(values.values.values_mut().count() <= 2 * MAX_AGE as usize);
    }
}
