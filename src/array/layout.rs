//! What an array looks like, apart from its memory: type, shape, strides and order.

use std::fmt;

use smallvec::SmallVec;

use super::DType;
use crate::error::Result;
use crate::{bail, ensure};

/// ND4J's limit.
pub const MAX_RANK: usize = 32;
/// Memory bounds the sizes of an array with elements. This bounds the steps that are taken, and the tables that are
/// made on the host, for an empty one.
pub const MAX_EMPTY_POSITIONS: usize = 1 << 24;

/// With more, a tensor would pass 128 bytes, and every move of one would be a call to `memcpy`.
const INLINE_RANK: usize = 5;

pub type Shape = SmallVec<[usize; INLINE_RANK]>;
pub type Axes = SmallVec<[usize; INLINE_RANK]>;
/// In elements.
pub type Strides = SmallVec<[isize; INLINE_RANK]>;

/// A list with an entry for each axis. Every op makes dozens, and this is several times as fast as `collect`.
#[inline]
pub fn per_axis<T: Copy + Default>(rank: usize, entry: impl Fn(usize) -> T) -> SmallVec<[T; INLINE_RANK]> {
    if rank > INLINE_RANK {
        return (0..rank).map(entry).collect();
    }
    let mut entries = [T::default(); INLINE_RANK];
    for (axis, slot) in entries.iter_mut().enumerate() {
        if axis < rank {
            *slot = entry(axis);
        }
    }
    SmallVec::from_buf_and_len(entries, rank)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    C,
    F,
}

impl Order {
    /// Reads ND4J's code for an order: a letter's number.
    pub fn from_code(code: i64) -> Self {
        if code == Self::F.code() { Self::F } else { Self::C }
    }

    pub fn code(self) -> i64 {
        match self {
            Self::C => b'c'.into(),
            Self::F => b'f'.into(),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub dtype: DType,
    pub shape: Shape,
    pub strides: Strides,
    /// The order that ND4J shows. Only the strides say where elements are.
    pub order: Order,
    /// ND4J has an array of rank 0 with no element, `Nd4j.empty()`. Here it has the shape `[0]` and this mark.
    pub shapeless: bool,
}

/// The derived one would grow the lists element by element.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self { shapeless: self.shapeless, ..self.rearranged(self.rank(), |axis| axis) }
    }
}

impl Layout {
    /// Contiguous, in c order.
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        Self::ordered(dtype, shape, Order::C)
    }

    pub fn ordered(dtype: DType, shape: &[usize], order: Order) -> Self {
        let fastest_first = per_axis(shape.len(), |at| if order == Order::C { shape.len() - 1 - at } else { at });
        Self { order, ..Self::packed(dtype, shape, &fastest_first) }
    }

    /// Without gaps, and with the axes in memory as listed.
    pub fn packed(dtype: DType, shape: &[usize], fastest_first: &[usize]) -> Self {
        let mut strides = per_axis(shape.len(), |_| 0);
        let mut step = 1isize;
        for &axis in fastest_first {
            strides[axis] = step;
            step = step.wrapping_mul(shape[axis].max(1) as isize);
        }
        Self { dtype, shape: per_axis(shape.len(), |axis| shape[axis]), strides, order: Order::C, shapeless: false }
    }

    pub fn shapeless(dtype: DType) -> Self {
        Self { shapeless: true, ..Self::new(dtype, &[0]) }
    }

    /// A contiguous layout of this shape and order.
    pub fn like(&self, dtype: DType) -> Self {
        Self { shapeless: self.shapeless, ..Self::ordered(dtype, &self.shape, self.order) }
    }

    /// A layout of this shape whose axes are in the same sequence in memory, but without gaps.
    pub fn arranged_alike(&self, dtype: DType) -> Self {
        let mut fastest_first = self.fastest_first();
        // A broadcast axis says nothing of the arrangement.
        if self.long_axes().any(|(_, stride)| stride == 0) {
            fastest_first = (0..self.rank()).rev().collect();
        }
        Self { order: self.order, shapeless: self.shapeless, ..Self::packed(dtype, &self.shape, &fastest_first) }
    }

    /// The strides with which this layout stretches to `shape`, by NumPy's rule. Extra leading axes of size 1 are
    /// ignored.
    pub fn broadcast_strides(&self, shape: &[usize]) -> Result<Strides> {
        let mut strides = per_axis(shape.len(), |_| 0);
        for (from_end, (&size, &stride)) in self.shape.iter().zip(&self.strides).rev().enumerate() {
            match shape.len().checked_sub(from_end + 1) {
                _ if size == 1 => {}
                Some(axis) if shape[axis] == size => strides[axis] = stride,
                _ => bail!("cannot broadcast {self} to shape {shape:?}: aligned at the end, sizes must be equal or 1"),
            }
        }
        Ok(strides)
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The bytes of the elements. Refuses a shape that no array can have.
    pub fn checked_bytes(&self) -> Result<usize> {
        ensure!(self.rank() <= MAX_RANK, "rank {} is above ND4J's limit of {MAX_RANK}", self.rank());
        let bytes = self.shape.iter().try_fold(self.dtype.size(), |bytes, &size| bytes.checked_mul(size.max(1)));
        ensure!(bytes.is_some_and(|bytes| bytes <= isize::MAX as usize), "{self} has too many elements to address");
        Ok(self.len() * self.dtype.size())
    }

    /// The sizes and strides of the axes that are longer than 1.
    pub fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + '_ {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|&(size, _)| size > 1)
    }

    /// The constant step between elements when they are taken in `order`, if there is one.
    pub fn step(&self, order: Order) -> Option<isize> {
        let mut axes: SmallVec<[_; 6]> = self.long_axes().collect();
        if order == Order::C {
            axes.reverse();
        }
        let even = axes.windows(2).all(|pair| pair[1].1 == pair[0].1.wrapping_mul(pair[0].0 as isize));
        even.then(|| axes.first().map_or(1, |&(_, stride)| stride))
    }

    pub fn is_contiguous(&self, order: Order) -> bool {
        let next = |step: isize, (size, stride)| (stride == step).then(|| step.wrapping_mul(size as isize));
        match order {
            Order::C => self.long_axes().rev().try_fold(1, next).is_some(),
            Order::F => self.long_axes().try_fold(1, next).is_some(),
        }
    }

    /// Whether it is contiguous in one order or the other.
    pub fn is_plain(&self) -> bool {
        self.is_contiguous(Order::C) || self.is_contiguous(Order::F)
    }

    /// The axes by rising distance in memory. Broadcast axes and those of size 1 keep their c-order place at the end.
    pub fn fastest_first(&self) -> Axes {
        let mut axes = per_axis(self.rank(), |at| self.rank() - 1 - at);
        axes.sort_by_key(|&axis| match self.strides[axis].unsigned_abs() {
            stride if stride > 0 && self.shape[axis] > 1 => stride,
            _ => usize::MAX,
        });
        axes
    }

    /// Whether the elements fill a range of memory exactly, in whatever order.
    pub fn is_dense(&self) -> bool {
        if self.is_plain() {
            return true;
        }
        let mut axes: SmallVec<[_; 6]> = self.long_axes().map(|(size, stride)| (stride.unsigned_abs(), size)).collect();
        axes.sort_unstable();
        axes.iter().try_fold(1, |step, &(stride, size)| (stride == step).then(|| step.saturating_mul(size))).is_some()
    }

    /// The lowest and the highest offset of an element, counted from the first element.
    pub fn reach(&self) -> (isize, isize) {
        self.long_axes().fold((0, 0), |(low, high): (isize, isize), (size, stride)| {
            let span = stride.saturating_mul(isize::try_from(size - 1).unwrap_or(isize::MAX));
            (low.saturating_add(span.min(0)), high.saturating_add(span.max(0)))
        })
    }

    /// Where the lowest element starts and the highest ends, in bytes from the first element. `None` if there are no
    /// elements, or no array can have this layout.
    #[inline]
    pub fn byte_reach(&self) -> Option<(isize, isize)> {
        let element = self.dtype.size() as isize;
        let (mut bytes, mut low, mut high) = (element, 0isize, 1isize);
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let size = isize::try_from(size).ok().filter(|&size| size > 0)?;
            let span = stride.checked_mul(size - 1)?;
            (bytes, low, high) =
                (bytes.checked_mul(size)?, low.checked_add(span.min(0))?, high.checked_add(span.max(0))?);
        }
        low.checked_mul(element).zip(high.checked_mul(element)).filter(|_| self.rank() <= MAX_RANK)
    }

    /// The offset of each element, in c order.
    pub fn offsets(&self) -> impl Iterator<Item = isize> + '_ {
        let mut index: Shape = per_axis(self.rank(), |_| 0);
        let mut next = 0;
        (0..self.len()).map(move |_| {
            let offset = next;
            for axis in (0..self.rank()).rev() {
                index[axis] += 1;
                next += self.strides[axis];
                if index[axis] < self.shape[axis] {
                    break;
                }
                next -= self.strides[axis] * std::mem::take(&mut index[axis]) as isize;
            }
            offset
        })
    }

    /// The listed axes alone, in the listed order.
    pub fn pick(&self, axes: &[usize]) -> Self {
        self.rearranged(axes.len(), |at| axes[at])
    }

    /// A layout whose axis `i` is axis `source(i)` of this one.
    #[inline]
    pub(super) fn rearranged(&self, rank: usize, source: impl Fn(usize) -> usize) -> Self {
        let (shape, strides) = (&self.shape[..], &self.strides[..]);
        Self {
            dtype: self.dtype,
            shape: per_axis(rank, |axis| shape[source(axis)]),
            strides: per_axis(rank, |axis| strides[source(axis)]),
            order: self.order,
            shapeless: false,
        }
    }

    pub fn other_axes(&self, axes: &[usize]) -> Axes {
        (0..self.rank()).filter(|axis| !axes.contains(axis)).collect()
    }

    /// The leading axes of a batch, and the rows and columns of each matrix.
    pub fn matrices(&self) -> Result<(&[usize], [usize; 2])> {
        let Some((batch, &sides)) = self.shape.split_last_chunk() else {
            bail!("expected a matrix or a batch of matrices, but got {self}");
        };
        Ok((batch, sides))
    }

    /// [`Self::matrices`] that must be square.
    pub fn square_matrices(&self) -> Result<(&[usize], usize)> {
        let (batch, [rows, columns]) = self.matrices()?;
        ensure!(rows == columns, "expected a square matrix or a batch of them, but got {self}");
        Ok((batch, rows))
    }

    /// The shape after a reduction over `axes`.
    pub fn reduced_shape(&self, axes: &[usize], keep_axes: bool) -> Shape {
        let size =
            |(axis, &size): (usize, &usize)| if axes.contains(&axis) { keep_axes.then_some(1) } else { Some(size) };
        self.shape.iter().enumerate().filter_map(size).collect()
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{:?}", self.dtype, self.shape)
    }
}

/// Resolves an axis that may count from the end.
pub fn axis_index(axis: i64, rank: usize) -> Result<usize> {
    let index = if axis < 0 { axis + rank as i64 } else { axis };
    ensure!((0..rank as i64).contains(&index), "axis {axis} is out of range for an array of rank {rank}");
    Ok(index as usize)
}

/// Resolves ND4J's list of axes to a sorted one with no repeats. An empty list, or `Integer.MAX_VALUE`, means all.
pub fn normalize_axes(axes: &[i64], rank: usize) -> Result<Axes> {
    if axes.is_empty() || axes.contains(&i32::MAX.into()) || (rank == 0 && matches!(axes, [0 | -1])) {
        return Ok((0..rank).collect());
    }
    let mut resolved = axes.iter().map(|&axis| axis_index(axis, rank)).collect::<Result<Axes>>()?;
    resolved.sort_unstable();
    resolved.dedup();
    Ok(resolved)
}

/// NumPy's rule: shapes align at their ends, and a size of 1 stretches.
pub fn broadcast_shapes(left: &[usize], right: &[usize]) -> Result<Shape> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = per_axis(long.len(), |axis| long[axis]);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            bail!("cannot broadcast shapes {left:?} and {right:?}: aligned at the end, sizes must be equal or 1");
        }
    }
    Ok(shape)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_follow_c_order_whatever_the_strides() {
        let layout = Layout::ordered(DType::F32, &[2, 3], Order::F);
        assert_eq!(layout.offsets().collect::<Vec<_>>(), [0, 2, 4, 1, 3, 5]);
        assert!(layout.is_dense() && !layout.is_contiguous(Order::C));
    }

    #[test]
    fn a_byte_count_that_would_wrap_is_refused() {
        assert!(Layout::new(DType::F32, &[1 << 30, 1 << 30, 4]).checked_bytes().is_err());
    }

    #[test]
    fn axes_count_from_the_end_and_must_exist() {
        assert_eq!(normalize_axes(&[-1, 0, 2], 3).unwrap()[..], [0, 2]);
        assert_eq!(normalize_axes(&[-3], 2).unwrap_err().to_string(), "axis -3 is out of range for an array of rank 2");
    }
}
