//! A kernel's iteration space: orders the axes, merges adjacent ones, and precomputes the divisions.
//!
//! Threads are numbered with 32 bits and offsets have 64. A space too large for that is cut into several launches.

use smallvec::{SmallVec, smallvec};

use crate::abi::common::{Divisor, MAX_AXES, OffsetCalculator};
use crate::ensure;
use crate::error::Result;
use crate::queue::dry_run;

/// The fast division is exact below this.
const MAX_THREADS: usize = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [i64; N],
}

/// A grid of axes, fastest first, with `N` linear functions over it.
#[derive(Clone, Debug)]
pub struct IterSpace<const N: usize> {
    pub axes: SmallVec<[Axis<N>; 6]>,
    pub starts: [i64; N],
}

impl<const N: usize> IterSpace<N> {
    /// `strides[i]` gives function `i` a stride per axis of `shape`; an empty slice stands for zeros. The axes are
    /// ordered by the first function, so that neighbouring threads touch neighbouring elements of that operand.
    pub fn new(shape: &[usize], strides: [&[isize]; N]) -> Self {
        let axis = |index: usize| Axis {
            size: shape[index],
            strides: strides.map(|strides| strides.get(index).map_or(0, |&stride| stride as i64)),
        };
        let mut sorted: SmallVec<[_; 6]> =
            (0..shape.len()).rev().filter(|&index| shape[index] != 1).map(axis).collect();
        sorted.sort_by_key(|axis| axis.strides[0].unsigned_abs().wrapping_sub(1));

        let mut axes = SmallVec::<[Axis<N>; 6]>::new();
        for axis in sorted {
            match axes.last_mut() {
                Some(last) if last.strides.map(|stride| stride * last.size as i64) == axis.strides => {
                    last.size *= axis.size
                }
                _ => axes.push(axis),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { size: 1, strides: [0; N] });
        }
        Self { axes, starts: [0; N] }
    }

    /// The threads needed, when each takes `vec_size` elements of the fastest axis.
    pub fn threads(&self, vec_size: usize) -> usize {
        self.axes[1..].iter().fold(self.axes[0].size.div_ceil(vec_size), |count, axis| count.saturating_mul(axis.size))
    }

    pub fn fits_one_launch(&self, vec_size: usize) -> bool {
        self.axes.len() <= MAX_AXES && self.threads(vec_size) < MAX_THREADS
    }

    /// The whole space, for a kernel that cannot work in parts.
    pub fn offset_calculator(&self, vec_size: usize) -> Result<OffsetCalculator<N>> {
        ensure!(
            self.fits_one_launch(vec_size),
            "the arrays are too large or too scattered for one launch: {} threads over {} axes, where \
             2^31 and {MAX_AXES} are the limits",
            self.threads(vec_size),
            self.axes.len()
        );
        let mut offsets = OffsetCalculator {
            count: self.threads(vec_size) as u32,
            rank: self.axes.len() as u32,
            inner_size: self.axes[0].size as u64,
            axes: [Divisor::default(); MAX_AXES],
            starts: self.starts,
            strides: [[0; N]; MAX_AXES],
        };
        for (index, axis) in self.axes.iter().enumerate() {
            offsets.axes[index] =
                Divisor::new(if index == 0 { axis.size.div_ceil(vec_size) } else { axis.size } as u32);
            offsets.strides[index] = axis.strides;
        }
        Ok(offsets)
    }

    /// Calls `launch` with offset calculators that together cover the space: one, unless it is huge.
    pub fn for_each_launch(
        self,
        vec_size: usize,
        mut launch: impl FnMut(OffsetCalculator<N>) -> Result<()>,
    ) -> Result<()> {
        // A dry run's arrays need no memory, so they can be of any size.
        if dry_run::is_active() {
            return Ok(());
        }
        let mut parts: SmallVec<[Self; 1]> = smallvec![self];
        while let Some(part) = parts.pop() {
            if part.threads(vec_size) == 0 {
                continue;
            }
            if part.fits_one_launch(vec_size) {
                launch(part.offset_calculator(vec_size)?)?
            } else {
                parts.extend(part.halves(vec_size))
            }
        }
        Ok(())
    }

    /// Cuts the slowest axis in two, at a whole number of vectors if that is also the fastest.
    fn halves(mut self, vec_size: usize) -> [Self; 2] {
        let slowest = self.axes.len() - 1;
        let Axis { size, strides } = self.axes[slowest];
        let cut = (size / 2).next_multiple_of(if slowest == 0 { vec_size } else { 1 });
        let mut upper = self.clone();
        upper.starts = std::array::from_fn(|index| self.starts[index] + cut as i64 * strides[index]);
        for (half, size) in [(&mut self, cut), (&mut upper, size - cut)] {
            half.axes[slowest].size = size;
            if size == 1 && slowest > 0 {
                half.axes.pop();
            }
        }
        [upper, self]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_permuted_alike_become_one_axis() {
        let space = IterSpace::new(&[64, 20, 24], [&[24, 1536, 1], &[24, 1536, 1], &[]]);
        assert_eq!(space.axes[..], [Axis { size: 64 * 20 * 24, strides: [1, 1, 0] }]);
    }

    #[test]
    fn a_huge_space_is_covered_once_by_several_launches() {
        let length = (1 << 34) + 3;
        let mut next = 0;
        let visit = |offsets: OffsetCalculator<1>| {
            assert_eq!(offsets.starts, [next]);
            next += offsets.inner_size as i64;
            Ok(())
        };
        IterSpace::new(&[length], [&[1]]).for_each_launch(4, visit).unwrap();
        assert_eq!(next, length as i64);
    }

    #[test]
    fn the_fast_division_is_exact() {
        for divisor in [1, 2, 3, 7, 576, 65_537, (1 << 31) - 1] {
            let Divisor { multiplier, shift, .. } = Divisor::new(divisor);
            for number in [0, 1, divisor - 1, divisor, 123_456_789, (1 << 31) - 1] {
                let high = ((u64::from(number) * u64::from(multiplier)) >> 32) as u32;
                assert_eq!((high + number) >> shift, number / divisor);
            }
        }
    }
}
