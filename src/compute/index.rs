//! Copies by index.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerSize, copy_if_overlapping};
use crate::abi::common::{Array, AssertSlot, VEC_SIZE};
use crate::abi::index::{FlattenArgs, GatherArgs, MAX_COORDINATES};
use crate::array::{DType, Shape, Strides, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::{Error, Result};
use crate::{ensure, invalid, kernels};

const GATHER: PerSize<Kernel<GatherArgs>> = kernels!("gather", "gather", PerSize);
const FLATTEN: Kernel<FlattenArgs> = Kernel::new("gather", "flatten_indices");

/// The shape of [`gather`]'s result: that of the source, with the indices' shape in place of `axis`.
pub fn gathered_shape(source: &Tensor, axis: usize, indices: &Tensor) -> Result<Shape> {
    ensure!(axis < source.rank(), "{source} has no axis {axis}");
    Ok(source.shape[..axis].iter().chain(&indices.shape).chain(&source.shape[axis + 1..]).copied().collect())
}

/// NumPy's `take`: `output[a, i.., b] = source[a, indices[i..], b]`.
pub fn gather(source: &Tensor, axis: usize, indices: &Tensor, output: &Tensor) -> Result<()> {
    output.expect_shape("the output", &gathered_shape(source, axis, indices)?)?;
    let (source, indices) = (copy_if_overlapping(source, output)?, copy_if_overlapping(indices, output)?);
    let zeros = |count| std::iter::repeat_n(0, count);
    let (before, after) = (&source.strides[..axis], &source.strides[axis + 1..]);
    let source_strides = before.iter().copied().chain(zeros(indices.rank())).chain(after.iter().copied()).collect();
    let index_strides = zeros(axis).chain(indices.strides.iter().copied()).chain(zeros(after.len())).collect();
    launch(&source, source_strides, axis, &indices, index_strides, output)
}

/// NumPy's `take_along_axis`: `output[a, i, b] = source[a, indices[a, i, b], b]`. The indices are broadcast.
pub fn gather_along(source: &Tensor, axis: usize, indices: &Tensor, output: &Tensor) -> Result<()> {
    ensure!(
        axis < source.rank() && source.rank() == output.rank(),
        "cannot index axis {axis} of {source} to make {output}"
    );
    let (source, indices) = (copy_if_overlapping(source, output)?, copy_if_overlapping(indices, output)?);
    let mut first = source.layout().clone();
    first.shape[axis] = 1;
    let (source_strides, index_strides) =
        (first.broadcast_strides(&output.shape)?, indices.broadcast_strides(&output.shape)?);
    launch(&source, source_strides, axis, &indices, index_strides, output)
}

fn launch(
    source: &Tensor,
    source_strides: Strides,
    axis: usize,
    indices: &Tensor,
    index_strides: Strides,
    output: &Tensor,
) -> Result<()> {
    ensure!(indices.dtype.is_integer(), "indices must be integers, but are {indices}");
    ensure!(source.dtype == output.dtype, "the output {output} must have the type of the source {source}");
    let (size, layout) = (source.shape[axis], source.layout().clone());
    let describe = move |index| format!("index {index} is out of range for axis {axis} of {layout}");
    check_known(indices, &[size], &describe)?;

    let launch = Launch::new()?;
    let (from, lookup) = (launch.read(source)?, Array::reading(indices, &launch)?);
    let (target, assert_slot) = (launch.overwrite(output)?, AssertSlot::attached_to(&launch, output, describe)?);
    IterSpace::new(&output.shape, [&output.strides, &source_strides, &index_strides]).for_each_launch(
        VEC_SIZE,
        |offsets| {
            let (axis_size, axis_stride) = (size as i64, source.strides[axis] as i64);
            let args =
                GatherArgs { offsets, target, source: from, indices: lookup, axis_size, axis_stride, assert_slot };
            launch.submit(GATHER.get(output.dtype), Grid::covering(offsets.count as usize), &args)
        },
    )
}

/// The shapes involved when the last axis of `coordinates` indexes the first axes of `array`: that of the list of
/// indices, that of the axes they index, and that of what each one picks.
pub fn split_by_coordinates<'a>(array: &'a Tensor, coordinates: &'a Tensor) -> Result<[&'a [usize]; 3]> {
    let parts = coordinates.shape.split_last().and_then(|(&depth, list)| {
        let (grid, row) = array.shape.split_at_checked(depth)?;
        Some([list, grid, row])
    });
    parts.ok_or_else(|| invalid!("the last axis of the indices {coordinates} must hold a position in {array}"))
}

/// Checks indices at once if the host has them. `sizes` repeats along them.
fn check_known(indices: &Tensor, sizes: &[usize], describe: impl Fn(i64) -> String) -> Result<()> {
    let known = indices.known_values().unwrap_or_default().into_iter().map(|index| index.to::<i64>());
    let bad = known.zip(sizes.iter().cycle()).find(|&(index, &size)| !(0..size as i64).contains(&index));
    bad.map_or(Ok(()), |(index, _)| Err(Error::Invalid(describe(index))))
}

/// NumPy's `ravel_multi_index`. The last axis of `coordinates` holds a position in a grid of `sizes`, and becomes that
/// position's number in c order. One outside the grid becomes the grid's length, and an error when `checked` is read.
pub fn flatten_indices(coordinates: &Tensor, sizes: &[usize], dtype: DType, checked: &Tensor) -> Result<Tensor> {
    ensure!(coordinates.dtype.is_integer(), "indices must be integers, but are {coordinates}");
    let depth = sizes.len();
    ensure!(
        coordinates.shape.last() == Some(&depth) && depth <= MAX_COORDINATES,
        "the indices {coordinates} must end in an axis of {depth} coordinates"
    );
    let grid = Shape::from(sizes);
    let describe = move |index| match grid[..] {
        [size] => format!("index {index} is out of range for an axis of size {size}"),
        _ => format!("index {index} is out of range for its axis among those of sizes {grid:?}"),
    };
    check_known(coordinates, sizes, &describe)?;
    let last = coordinates.rank() - 1;
    let flat = Tensor::empty(dtype, &coordinates.shape[..last])?;

    let launch = Launch::new()?;
    let (source, target) = (Array::reading(coordinates, &launch)?, Array::writing(&flat, &launch)?);
    let assert_slot = AssertSlot::attached_to(&launch, checked, describe)?;
    IterSpace::new(&flat.shape, [&flat.strides, &coordinates.strides[..last]]).for_each_launch(1, |offsets| {
        let args = FlattenArgs {
            offsets,
            target,
            coordinates: source,
            coordinate_stride: coordinates.strides[last] as i64,
            sizes: std::array::from_fn(|axis| sizes.get(axis).map_or(0, |&size| size as i64)),
            outside: sizes.iter().product::<usize>() as i64,
            depth: depth as u32,
            assert_slot,
        };
        launch.submit(&FLATTEN, Grid::covering(offsets.count as usize), &args)
    })?;
    Ok(flat)
}

impl Tensor {
    /// See [`gather`].
    pub fn gather(&self, axis: usize, indices: &Tensor) -> Result<Tensor> {
        let output = Tensor::empty(self.dtype, &gathered_shape(self, axis, indices)?)?;
        gather(self, axis, indices, &output)?;
        Ok(output)
    }

    /// See [`gather_along`].
    pub fn gather_along(&self, axis: usize, indices: &Tensor) -> Result<Tensor> {
        let output = Tensor::empty(self.dtype, &indices.shape)?;
        gather_along(self, axis, indices, &output)?;
        Ok(output)
    }
}
