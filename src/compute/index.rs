//! Copies by index.

use super::abi::common::{Array, Fault, PACK};
use super::abi::index::GatherArgs;
use super::launch::{PerSize, apart_from};
use super::space::Space;
use crate::array::{Shape, Strides, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const GATHER: PerSize<Kernel<GatherArgs>> = kernels!("gather", "gather", PerSize);

/// The shape of [`gather`]'s result: that of the source, with the indices' shape in place of `axis`.
pub fn gathered_shape(source: &Tensor, axis: usize, indices: &Tensor) -> Result<Shape> {
    ensure!(axis < source.rank(), "{source} has no axis {axis}");
    Ok(source.shape[..axis].iter().chain(&indices.shape).chain(&source.shape[axis + 1..]).copied().collect())
}

/// NumPy's `take`: `output[a, i.., b] = source[a, indices[i..], b]`.
pub fn gather(source: &Tensor, axis: usize, indices: &Tensor, output: &Tensor) -> Result<()> {
    output.expect_shape("the output", &gathered_shape(source, axis, indices)?)?;
    let (source, indices) = (apart_from(source, output)?, apart_from(indices, output)?);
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
    let (source, indices) = (apart_from(source, output)?, apart_from(indices, output)?);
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
    if let Some(known) = indices.known_values() {
        let bad = known.into_iter().map(|index| index.to::<i64>()).find(|&index| !(0..size as i64).contains(&index));
        bad.map_or(Ok(()), |index| Err(crate::error::Error::Invalid(describe(index))))?;
    }

    let queue = device::queue()?;
    let (from, lookup) = (source.reading(&queue)?, Array::reading(indices, &queue)?);
    let (target, fault) = (output.writing(&queue)?, Fault::watching(&queue, output, describe)?);
    Space::new(&output.shape, [&output.strides, &source_strides, &index_strides]).for_each_walk(PACK, |walk| {
        let (axis_size, axis_stride) = (size as i64, source.strides[axis] as i64);
        let args = GatherArgs { walk, target, source: from, indices: lookup, axis_size, axis_stride, fault };
        GATHER.get(output.dtype).launch(&queue, Grid::covering(walk.count as usize), &args)
    })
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
