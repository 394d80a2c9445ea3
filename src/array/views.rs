//! Views that rearrange a tensor without copying it.

use super::layout::per_axis;
use super::{DType, Layout, MAX_RANK, Order, Shape, Strides, Tensor};
use crate::ensure;
use crate::error::Result;

impl Tensor {
    fn strided(&self, shape: Shape, strides: Strides) -> Layout {
        Layout { dtype: self.dtype, shape, strides, order: self.order, shapeless: false }
    }

    fn check_axis(&self, axis: usize) -> Result<()> {
        ensure!(axis < self.rank(), "{self} has no axis {axis}");
        Ok(())
    }

    /// The shape as an array, if the rank is `N`. `role` names the tensor in the error.
    pub fn dims<const N: usize>(&self, role: &str) -> Result<[usize; N]> {
        self.shape[..].try_into().map_err(|_| crate::invalid!("{role} must have rank {N}, but is {self}"))
    }

    pub fn expect_shape(&self, role: &str, shape: &[usize]) -> Result<()> {
        ensure!(self.shape[..] == *shape, "{role} must have shape {shape:?}, but is {self}");
        Ok(())
    }

    /// Axis `i` of the result is axis `axes[i]` of this tensor.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let complete = axes.len() == self.rank() && (0..self.rank()).all(|axis| axes.contains(&axis));
        ensure!(complete, "{axes:?} is not a permutation of the axes of {self}");
        Ok(self.relabel(self.pick(axes)))
    }

    /// All axes in reverse.
    pub fn transpose(&self) -> Self {
        self.relabel(self.rearranged(self.rank(), |axis| self.rank() - 1 - axis))
    }

    pub fn swap_axes(&self, one: usize, other: usize) -> Result<Self> {
        self.check_axis(one.max(other))?;
        let source = |axis| if axis == one || axis == other { one + other - axis } else { axis };
        Ok(self.relabel(self.rearranged(self.rank(), source)))
    }

    /// The last two axes swapped: the transpose of each matrix in a batch.
    pub fn t(&self) -> Result<Self> {
        ensure!(self.rank() >= 2, "{self} is not a matrix or a batch of matrices");
        self.swap_axes(self.rank() - 2, self.rank() - 1)
    }

    pub fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        self.check_axis(from.max(to))?;
        let mut axes = self.other_axes(&[from]);
        axes.insert(to, from);
        self.permute(&axes)
    }

    /// `count` positions along `axis`, from `start` and `step` apart. The step may be negative.
    pub fn slice(&self, axis: usize, start: usize, count: usize, step: isize) -> Result<Self> {
        self.check_axis(axis)?;
        let (size, last) = (self.shape[axis] as i128, start as i128 + (count as i128 - 1) * step as i128);
        ensure!(
            count == 0 || ((start as i128) < size && (0..size).contains(&last)),
            "positions {start} to {last} are outside axis {axis} of {self}"
        );
        let mut layout = self.rearranged(self.rank(), |axis| axis);
        layout.shape[axis] = count;
        layout.strides[axis] = self.strides[axis].saturating_mul(step);
        self.view(self.strides[axis].saturating_mul(start as isize), layout)
    }

    pub fn narrow(&self, axis: usize, start: usize, count: usize) -> Result<Self> {
        self.slice(axis, start, count, 1)
    }

    /// One position along `axis`, with that axis dropped.
    pub fn select(&self, axis: usize, index: usize) -> Result<Self> {
        self.narrow(axis, index, 1)?.squeeze(axis)
    }

    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.check_axis(axis)?;
        self.slice(axis, self.shape[axis].saturating_sub(1), self.shape[axis], -1)
    }

    pub fn squeeze(&self, axis: usize) -> Result<Self> {
        self.check_axis(axis)?;
        ensure!(self.shape[axis] == 1, "axis {axis} of {self} cannot be dropped: its size is not 1");
        Ok(self.relabel(self.pick(&self.other_axes(&[axis]))))
    }

    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        ensure!(axis <= self.rank(), "a new axis of {self} cannot be at position {axis}");
        ensure!(self.rank() < MAX_RANK, "rank {} is above ND4J's limit of {MAX_RANK}", self.rank() + 1);
        let old = |at: usize| (at != axis).then(|| at - usize::from(at > axis));
        let shape = per_axis(self.rank() + 1, |at| old(at).map_or(1, |old| self.shape[old]));
        let strides = per_axis(self.rank() + 1, |at| old(at).map_or(1, |old| self.strides[old]));
        Ok(self.relabel(self.strided(shape, strides)))
    }

    /// The main diagonal of the last two axes, as the last axis.
    pub fn diagonal(&self) -> Result<Self> {
        ensure!(self.rank() >= 2, "{self} has no diagonal");
        let (rows, columns) = (self.rank() - 2, self.rank() - 1);
        let mut layout = self.pick(&self.other_axes(&[columns]));
        layout.shape[rows] = self.shape[rows].min(self.shape[columns]);
        layout.strides[rows] += self.strides[columns];
        self.view(0, layout)
    }

    /// Stretches axes of size 1, and adds leading ones, by NumPy's rule.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        if self.shape[..] == *shape {
            return Ok(self.clone());
        }
        self.view(0, self.strided(shape.into(), self.broadcast_strides(shape)?))
    }

    /// The same bytes as another type of the same size.
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        ensure!(dtype.size() == self.dtype.size(), "{self} cannot be read as {dtype}: the sizes differ");
        Ok(self.relabel(Layout { dtype, ..self.layout().clone() }))
    }

    /// The same view, which ND4J is to show as being of `order`.
    pub fn with_order(&self, order: Order) -> Self {
        self.relabel(Layout { order, ..self.layout().clone() })
    }

    /// The same elements, taken in c order, in a new shape. `None` if that needs a copy.
    pub fn reshaped_view(&self, shape: &[usize]) -> Result<Option<Self>> {
        let mut layout = Layout { order: self.order, ..Layout::new(self.dtype, shape) };
        ensure!(layout.len() == self.len(), "cannot reshape {self} to {shape:?}: the numbers of elements differ");
        if self.is_empty() {
            return self.view(0, layout).map(Some);
        }
        // From the fastest axis on, each new axis takes its elements from a run of evenly spaced old ones.
        let mut old_axes = self.long_axes().rev();
        let (mut run, mut stride) = (1, 1);
        for axis in (0..shape.len()).rev() {
            while run % shape[axis] != 0 {
                match old_axes.next() {
                    Some(next) if run == 1 => (run, stride) = next,
                    Some((size, next_stride)) if next_stride == stride * run as isize => run *= size,
                    _ => return Ok(None),
                }
            }
            layout.strides[axis] = stride;
            run /= shape[axis];
            stride *= shape[axis] as isize;
        }
        self.view(0, layout).map(Some)
    }
}
