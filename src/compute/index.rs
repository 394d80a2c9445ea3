//! Copies by index, and counts of indices.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerSize, copy_if_overlapping};
use super::scan::Scan;
use crate::abi::common::{Array, AssertSlot, VEC_SIZE};
use crate::abi::index::{COUNTED_VECS, FlattenArgs, GatherArgs, MAX_COORDINATES, SHARED_COUNTS};
use crate::array::{DType, Shape, Strides, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::{Error, Result};
use crate::{ensure, invalid, kernels};

const GATHER: PerSize<Kernel<GatherArgs>> = kernels!("gather", "gather", PerSize);
const FLATTEN: Kernel<FlattenArgs> = Kernel::new("gather", "flatten_indices");
const COUNT: Kernel<FlattenArgs> = Kernel::new("count", "count_indices");

// A block must count more indices than it has counts to hand in.
const _: () = assert!(COUNTED_VECS * VEC_SIZE > SHARED_COUNTS);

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

/// A list of positions in a grid, each of which lies along the last axis of a tensor.
struct Positions<'a> {
    coordinates: &'a Tensor,
    grid: &'a [usize],
}

impl<'a> Positions<'a> {
    fn new(coordinates: &'a Tensor, grid: &'a [usize]) -> Result<Self> {
        ensure!(coordinates.dtype.is_integer(), "indices must be integers, but are {coordinates}");
        let depth = grid.len();
        ensure!(
            coordinates.shape.last() == Some(&depth) && depth <= MAX_COORDINATES,
            "the indices {coordinates} must end in an axis of {depth} coordinates"
        );
        let positions = Self { coordinates, grid };
        check_known(coordinates, grid, positions.describer())?;
        Ok(positions)
    }

    fn describer(&self) -> impl Fn(i64) -> String + use<> {
        let grid = Shape::from(self.grid);
        move |index| match grid[..] {
            [size] => format!("index {index} is out of range for an axis of size {size}"),
            _ => format!("index {index} is out of range for its axis among those of sizes {grid:?}"),
        }
    }

    fn list_shape(&self) -> &'a [usize] {
        &self.coordinates.shape[..self.coordinates.rank() - 1]
    }

    /// Calls `submit` with the arguments of each launch. A bad position is an error when `checked` is read.
    fn for_each_launch(
        &self,
        launch: &Launch,
        (target, target_strides): (Array, &[isize]),
        checked: &Tensor,
        submit: impl Fn(&FlattenArgs) -> Result<()>,
    ) -> Result<()> {
        let (list_strides, within) = self.coordinates.strides.split_at(self.list_shape().len());
        let coordinates = Array::reading(self.coordinates, launch)?;
        let assert_slot = AssertSlot::attached_to(launch, checked, self.describer())?;
        IterSpace::new(self.list_shape(), [list_strides, target_strides]).for_each_launch(VEC_SIZE, |offsets| {
            submit(&FlattenArgs {
                offsets,
                target,
                coordinates,
                coordinate_stride: within[0] as i64,
                sizes: std::array::from_fn(|axis| self.grid.get(axis).map_or(0, |&size| size as i64)),
                outside: self.grid.iter().product::<usize>() as i64,
                depth: self.grid.len() as u32,
                assert_slot,
            })
        })
    }
}

/// NumPy's `ravel_multi_index`. The last axis of `coordinates` holds a position in a grid of `sizes`, and becomes that
/// position's number in c order. One outside the grid becomes the grid's length, and an error when `checked` is read.
pub fn flatten_indices(coordinates: &Tensor, sizes: &[usize], dtype: DType, checked: &Tensor) -> Result<Tensor> {
    let positions = Positions::new(coordinates, sizes)?;
    let flat = Tensor::empty(dtype, positions.list_shape())?;
    // The kernel stores signed integers as whole vectors, and the bits are the same.
    let stored = if dtype == DType::U32 { flat.reinterpret(DType::I32)? } else { flat.clone() };
    let launch = Launch::new()?;
    positions.for_each_launch(&launch, (Array::writing(&stored, &launch)?, &flat.strides), checked, |args| {
        launch.submit(&FLATTEN, Grid::covering(args.offsets.count as usize), args)
    })?;
    Ok(flat)
}

/// How often each of the indices from 0 to `length` occurs, as INT64.
pub fn occurrences(indices: &Tensor, length: usize) -> Result<Tensor> {
    occurrences_in_grid(&indices.unsqueeze(indices.rank())?, &[length])
}

/// The same for positions in a grid of this shape, which the last axis of `coordinates` holds.
pub fn occurrences_in_grid(coordinates: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let positions = Positions::new(coordinates, shape)?;
    let counts = Tensor::zeros(DType::I64, shape)?;
    let launch = Launch::new()?;
    positions.for_each_launch(&launch, (Array::updating(&counts, &launch)?, &[]), &counts, |args| {
        let blocks = (args.offsets.count as usize).div_ceil(COUNTED_VECS);
        launch.submit(&COUNT, Grid::of_blocks(blocks), args)
    })?;
    Ok(counts)
}

/// For each of `length` positions, the number of the run that it is in. The runs end at these positions, which rise.
pub fn runs(ends: &Tensor, length: usize) -> Result<Tensor> {
    Scan::SUM.run(&occurrences(ends, length + 1)?.narrow(0, 0, length)?, 0)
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
