//! An elementwise op as data, so that it can be fused, dropped or looked up before any kernel is chosen for it.

use smallvec::SmallVec;

use super::{Access, AddressRange, Mode};
use crate::abi::common::Type;
use crate::abi::fused::{COPY, INDEXER_AXES};
use crate::abi::map::{MAP_INPUTS, MAP_PARAMETERS};
use crate::device::Address;

/// From this many elements, a pass over an array costs the GPU more than a launch costs the host.
pub const MIN_LARGE: usize = 1 << 20;

/// Which element of a range each of a map's elements is, wherever the range lies.
///
/// A map numbers its elements in the order in which its output lies in memory. Axes that follow on one another are
/// merged, so two arrays that have the same elements in the same order have equal layouts, whatever their shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewLayout {
    pub dtype: Type,
    pub rank: usize,
    /// The size and the stride of each axis, fastest first.
    pub axes: [(u32, i32); INDEXER_AXES],
}

impl ViewLayout {
    pub fn is_contiguous(&self) -> bool {
        self.rank == 1 && self.axes[0].1 == 1
    }

    /// Whether it repeats each of a vector's values at least so often, and then perhaps all of that.
    pub(super) fn is_by_channel(&self, min_repeats: usize) -> bool {
        matches!(self.axes[..self.rank], [(repeats, 0), _] | [(repeats, 0), _, (_, 0)] if repeats as usize >= min_repeats)
    }

    /// The strides along a row and down a column, if the elements are a matrix with rows of this length.
    pub fn matrix_strides(&self, columns: u32) -> Option<[i64; 2]> {
        match self.axes[..self.rank] {
            [(size, stride)] if size.is_multiple_of(columns) => {
                Some([stride.into(), i64::from(stride) * i64::from(columns)])
            }
            [(size, along), (_, down)] if size == columns => Some([along.into(), down.into()]),
            _ => None,
        }
    }

    pub fn length(&self) -> u32 {
        self.axes[..self.rank].iter().map(|&(size, _)| size).product()
    }
}

/// An operand of a map. All its elements lie in its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    range: AddressRange,
    /// Of element 0, in bytes from the start of the range. It is not 0 if a stride is negative.
    offset: usize,
    layout: ViewLayout,
}

impl View {
    /// `axes` are sizes and strides, fastest first, that span exactly the range. `None` if they do not, or if the
    /// fused kernels, which count with 32 bits, cannot follow them.
    pub fn new(range: AddressRange, dtype: Type, axes: impl IntoIterator<Item = (usize, i64)>) -> Option<Self> {
        let mut merged = SmallVec::<[(i64, i64); INDEXER_AXES]>::new();
        for (size, stride) in axes.into_iter().filter(|&(size, _)| size != 1) {
            let size = i64::try_from(size).ok()?;
            match merged.last_mut() {
                Some(last) if last.0.checked_mul(last.1) == Some(stride) => last.0 = last.0.checked_mul(size)?,
                _ => merged.push((size, stride)),
            }
        }
        if merged.is_empty() {
            merged.push((1, 1));
        }
        let mut layout = ViewLayout { dtype, rank: merged.len(), axes: Default::default() };
        let (mut length, mut before, mut span) = (1i32, 0i32, 1i32);
        for (index, &(size, stride)) in merged.iter().enumerate() {
            let (size, stride) = (i32::try_from(size).ok()?, i32::try_from(stride).ok()?);
            *layout.axes.get_mut(index)? = (size as u32, stride);
            let reach = (size - 1).checked_mul(stride.checked_abs()?)?;
            length = length.checked_mul(size)?;
            span = span.checked_add(reach)?;
            before += if stride < 0 { reach } else { 0 };
        }
        let view = Self { range, offset: before as usize * dtype.size(), layout };
        (length > 0 && span as usize * dtype.size() == range.len()).then_some(view)
    }

    pub fn contiguous(range: AddressRange, dtype: Type) -> Option<Self> {
        let length = i32::try_from(range.len() / dtype.size()).ok()?;
        let mut layout = ViewLayout { dtype, rank: 1, axes: Default::default() };
        layout.axes[0] = (length as u32, 1);
        (length > 0 && length as usize * dtype.size() == range.len()).then_some(Self { range, offset: 0, layout })
    }

    /// The bytes as FLOAT elements, if they are aligned words.
    pub(super) fn of_words(range: AddressRange) -> Option<Self> {
        Self::contiguous(range, Type::F32).filter(|_| range.start().is_multiple_of(Type::F32.size() as u64))
    }

    /// The same elements of another range, if that has the same length.
    pub fn moved_to(&self, range: AddressRange) -> Option<Self> {
        (range.len() == self.range.len()).then_some(Self { range, ..*self })
    }

    pub fn range(&self) -> AddressRange {
        self.range
    }

    pub fn layout(&self) -> &ViewLayout {
        &self.layout
    }

    /// That of element 0.
    pub fn address(&self) -> Address {
        self.range.start() + self.offset as u64
    }

    /// A write with gaps leaves the bytes between its elements as they were.
    pub(super) fn written(&self) -> Access {
        Access { range: self.range, mode: if self.layout.is_contiguous() { Mode::Overwrite } else { Mode::Update } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// The bits of a value in the map's compute type.
    Constant(u64),
    Memory(View),
}

/// An input that overlaps the output must be the very same view.
#[derive(Clone, Debug)]
pub struct Map {
    /// Its number among the fused kernels' formulas.
    pub formula: u16,
    /// Whether it computes in DOUBLE rather than FLOAT.
    pub is_double: bool,
    pub inputs: [Input; MAP_INPUTS],
    pub parameters: [u64; MAP_PARAMETERS],
    /// Its type is floating or BOOL.
    pub output: View,
}

impl Map {
    /// Moves bits unchanged, if both views are FLOAT.
    pub fn copy(source: View, output: View) -> Self {
        let inputs = [Input::Memory(source), Input::Constant(0), Input::Constant(0)];
        Self { formula: COPY, is_double: false, inputs, parameters: Default::default(), output }
    }

    /// Stores these very bits, if the view is FLOAT.
    pub(super) fn fill(bits: u32, output: View) -> Self {
        let inputs = [bits.into(), 0, 0].map(Input::Constant);
        Self { formula: COPY, is_double: false, inputs, parameters: Default::default(), output }
    }

    pub fn length(&self) -> u32 {
        self.output.layout.length()
    }

    pub(super) fn is_large(&self) -> bool {
        self.length() as usize >= MIN_LARGE
    }

    pub fn views_read(&self) -> impl Iterator<Item = &View> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Memory(view) => Some(view),
            Input::Constant(_) => None,
        })
    }

    /// The source, if the map only moves one run of bytes.
    pub(super) fn plain_source(&self) -> Option<AddressRange> {
        let Input::Memory(source) = self.inputs[0] else { return None };
        let is_plain = self.formula == COPY && source.layout == self.output.layout && source.layout.is_contiguous();
        is_plain.then_some(source.range)
    }

    /// Whether it computes in its output's type, so that a copy changes not even a NaN.
    pub(super) fn keeps_bits(&self) -> bool {
        self.output.layout.dtype == if self.is_double { Type::F64 } else { Type::F32 }
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.views_read().any(|view| *view == self.output)
    }

    pub(super) fn accesses(&self) -> SmallVec<[Access; 4]> {
        // Every map comes here, and collecting would take several times as long.
        let (mut accesses, mut reads) = ([self.output.written(); 1 + MAP_INPUTS], 0);
        for view in self.views_read() {
            accesses[reads] = Access::read(view.range);
            reads += 1;
        }
        SmallVec::from_buf_and_len(accesses, reads + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::range::range;

    #[test]
    fn shapes_with_the_same_elements_in_the_same_order_are_one_view() {
        let matrix = View::new(range(0..96), Type::F32, [(4, 1), (1, 99), (6, 4)]);
        assert_eq!(matrix, View::contiguous(range(0..96), Type::F32));
        assert_ne!(matrix, View::new(range(0..96), Type::F32, [(6, 4), (4, 1)]));
    }

    #[test]
    fn a_row_that_is_broadcast_is_a_matrix_only_of_its_own_width() {
        let row = View::new(range(0..16), Type::F32, [(4, 1), (6, 0)]).unwrap();
        assert_eq!([4, 6].map(|columns| row.layout().matrix_strides(columns)), [Some([1, 0]), None]);
        assert_eq!(View::contiguous(range(0..96), Type::F32).unwrap().layout().matrix_strides(6), Some([1, 6]));
    }

    #[test]
    fn a_reversed_view_starts_at_the_end_of_its_range() {
        assert_eq!(View::new(range(100..140), Type::F64, [(5, -1)]).unwrap().address(), 132);
    }

    #[test]
    fn a_view_that_leaves_its_range_or_has_too_many_axes_is_refused() {
        assert_eq!(View::new(range(0..16), Type::F32, [(5, 1)]), None);
        assert_eq!(View::new(range(0..4 * 122), Type::F32, [(2, 1), (2, 3), (2, 9), (2, 27), (2, 81)]), None);
    }
}
