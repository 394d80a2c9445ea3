//! Copies, casts and fills.

use super::formula::Identity;
use super::iter_space::{Axis, IterSpace};
use super::launch::{Launch, PerSize, copy_if_overlapping};
use super::map::Map;
use crate::abi::transpose::{TRANSPOSE_TILE, TransposeArgs};
use crate::array::{Axes, DType, Layout, MAX_RANK, Order, Scalar, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::queue::{self, Mode, dry_run};
use crate::{ensure, kernels};

const TRANSPOSE: PerSize<Kernel<TransposeArgs>> = kernels!("transpose", "transpose", PerSize);

/// A tile with a shorter side than this is mostly empty, and the plain copy does as well.
const MIN_TILE_SIDE: usize = 12;
/// With more, a tile would write too little of each sector.
const MAX_INTERLEAVED_TILES: usize = 4;
/// A smaller transposition costs less than a launch, so it does better as a map, which can be fused.
const MIN_TILED: usize = 1 << 19;
/// Shorter lists of integers are mostly shapes and axes, which are better off as values than as memory.
const MIN_BYTE_COPY: usize = 1 << 10;

/// The axes of a tile's rows and columns: those along which the source and the target are closest in memory, if they
/// differ and both are worth a tile. A target's very short first axis is passed over, since neighbouring tiles fill it.
fn crossing_axes(space: &IterSpace<2>) -> Option<[usize; 2]> {
    let moving = (0..space.axes.len()).filter(|&axis| space.axes[axis].strides[1] != 0);
    let closest = moving.min_by_key(|&axis| space.axes[axis].strides[1].unsigned_abs())?;
    let across = usize::from(space.axes[0].size <= MAX_INTERLEAVED_TILES);
    let (rows, columns) = (space.axes[closest], space.axes.get(across)?);
    let suits = closest > across && columns.strides[1] != 0 && rows.size.min(columns.size) >= MIN_TILE_SIDE;
    suits.then_some([closest, across])
}

/// A dense layout for an operand that is broadcast to a larger output, with its axes in the output's sequence. `None`
/// unless that brings the operands of neighbouring results together.
pub(super) fn arranged_for(operand: &Layout, output: &Layout) -> Option<Layout> {
    let added = output.rank().checked_sub(operand.rank()).filter(|_| operand.len() < output.len())?;
    let sequence = output.fastest_first();
    let inner = sequence.first()?.checked_sub(added)?;
    let is_across = operand.strides[inner] != 0 && operand.fastest_first()[0] != inner;
    let own: Axes = sequence.iter().filter_map(|axis| axis.checked_sub(added)).collect();
    (is_across && operand.shape[inner] >= MIN_TILE_SIDE).then(|| Layout::packed(operand.dtype, &operand.shape, &own))
}

impl Tensor {
    /// Copies `source` into this tensor, broadcasting and converting it.
    pub fn assign(&self, source: &Tensor) -> Result<()> {
        if self.dtype == source.dtype && self.is_same_view(source) {
            // Not a launch, but Java is about to call the device side fresh.
            return self.storage().sync_to_device();
        }
        ensure!(source.dtype != DType::Utf8, "cannot copy {source}: only numbers can be moved or converted");
        if let Some(values) = self.known_list(source) {
            return self.upload(&Scalar::encode_all(values, self.dtype));
        }
        if self.dtype == source.dtype && self.len() >= MIN_TILED && source.runs_across(self) {
            return self.transpose_from(&*copy_if_overlapping(source, self)?);
        }
        if self.is_byte_copy_of(source) {
            let queue = &queue::current()?;
            let source = source.access(queue, Mode::Read)?.range;
            return queue.copy(self.access(queue, Mode::Overwrite)?.range, source);
        }
        Map::new(Identity).of(source).write(self)
    }

    /// Whether `source` is a block of integers or BOOL that lies as this one does. A map would widen each element
    /// to 64 bits, and cannot be fused or dropped.
    fn is_byte_copy_of(&self, source: &Tensor) -> bool {
        let is_alike =
            self.dtype == source.dtype && self.shape == source.shape && self.long_axes().eq(source.long_axes());
        let is_block = || self.is_dense() && !self.overlaps(source) && !dry_run::is_active();
        !self.dtype.is_float() && self.len() >= MIN_BYTE_COPY && is_alike && is_block()
    }

    /// The values of `source`, if it looks like a shape or a list of axes, the host has it, and one upload can put it
    /// here. The host then knows the copy too, so a graph that computes its shapes need not wait for them.
    fn known_list(&self, source: &Tensor) -> Option<Vec<Scalar>> {
        let is_list = source.len() <= MAX_RANK && source.dtype.is_integer() && self.dtype.is_integer();
        let is_upload = is_list && self.shape == source.shape && self.is_contiguous(Order::C);
        is_upload.then(|| source.known_values()).flatten()
    }

    pub fn fill(&self, value: impl Into<Scalar>) -> Result<()> {
        Map::new(Identity).of(value.into()).write(self)
    }

    pub fn full(dtype: DType, shape: &[usize], value: impl Into<Scalar>) -> Result<Self> {
        let full = Self::empty(dtype, shape)?;
        full.fill(value)?;
        Ok(full)
    }

    /// A copy in a new dense layout of the same shape.
    pub fn copy_as(&self, layout: Layout) -> Result<Self> {
        let copy = Self::allocate(layout)?;
        copy.assign(self)?;
        Ok(copy)
    }

    /// A copy with the same arrangement in memory, but no gaps.
    pub fn duplicate(&self) -> Result<Self> {
        self.copy_as(self.arranged_alike(self.dtype))
    }

    /// This tensor if it has the type, else a converted copy.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if self.dtype == dtype { Ok(self.clone()) } else { self.copy_as(self.arranged_alike(dtype)) }
    }

    /// This tensor if it is contiguous in c order, else such a copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous(Order::C) { Ok(self.clone()) } else { self.copy_as(Layout::new(self.dtype, &self.shape)) }
    }

    /// The elements, taken in c order, in a new shape. It is a view if the strides allow that, so do not write to it.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        match self.reshaped_view(shape)? {
            Some(view) => Ok(view),
            None => self.contiguous()?.reshape(shape),
        }
    }

    pub fn flatten(&self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    /// Whether copying this tensor to `target` is a transposition.
    pub(super) fn runs_across(&self, target: &Tensor) -> bool {
        self.shape == target.shape
            && self.strides != target.strides
            && crossing_axes(&IterSpace::new(&target.shape, [&target.strides, &self.strides])).is_some()
    }

    fn transpose_from(&self, source: &Tensor) -> Result<()> {
        let elements = IterSpace::new(&self.shape, [&self.strides, &source.strides]);
        let Some([down, across]) = crossing_axes(&elements) else { return Map::new(Identity).of(source).write(self) };
        let (rows, columns) = (elements.axes[down], elements.axes[across]);

        let tile_axis = |(index, axis): (usize, &Axis<2>)| {
            let (is_rows, is_columns) = (index == down, index == across);
            let side = if is_rows || is_columns { TRANSPOSE_TILE } else { 1 };
            let strides = [axis.strides[0], axis.strides[1], is_rows.into(), is_columns.into()];
            Axis { size: axis.size.div_ceil(side), strides: strides.map(|stride| stride * side as i64) }
        };
        let tiles = IterSpace { axes: elements.axes.iter().enumerate().map(tile_axis).collect(), starts: [0; 4] };

        let launch = Launch::new()?;
        let (source, target) = (launch.read(source)?, launch.overwrite(self)?);
        tiles.for_each_launch(1, |offsets| {
            let args = TransposeArgs {
                offsets,
                target,
                source,
                rows: rows.size as i64,
                columns: columns.size as i64,
                target_strides: [rows.strides[0], columns.strides[0]],
                source_strides: [rows.strides[1], columns.strides[1]],
            };
            launch.submit(TRANSPOSE.get(self.dtype), Grid::of_blocks(offsets.count as usize), &args)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_passes_over_a_very_short_axis_of_the_target() {
        let from_f_to_c = |shape: &[usize]| {
            let [target, source] = [Order::C, Order::F].map(|order| Layout::ordered(DType::F32, shape, order).strides);
            crossing_axes(&IterSpace::new(shape, [&target, &source]))
        };
        assert_eq!(from_f_to_c(&[40, 30, 20]), Some([2, 0]));
        assert_eq!(from_f_to_c(&[40, 30, 3]), Some([2, 1]));
        assert_eq!([from_f_to_c(&[40, 30, 8]), from_f_to_c(&[40, 3])], [None, None]);
    }

    #[test]
    fn a_broadcast_operand_is_rearranged_only_if_it_runs_across_the_output() {
        let output = Layout::new(DType::F32, &[5, 20, 30, 40]);
        let strides = |shape: &[usize], order| {
            Some(arranged_for(&Layout::ordered(DType::F32, shape, order), &output)?.strides.to_vec())
        };
        assert_eq!(strides(&[20, 1, 40], Order::F), Some(vec![40, 40, 1]));
        assert_eq!(strides(&[20, 1, 40], Order::C), None);
        assert_eq!(strides(&[20, 30, 1], Order::F), None);
    }
}
