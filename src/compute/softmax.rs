//! Softmax along one axis.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, common_type, copy_if_partially_overlapping, real_type};
use super::{Map, formula};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::softmax::SoftmaxArgs;
use crate::array::Tensor;
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const SOFTMAX: PerReal<Kernel<SoftmaxArgs>> = kernels!("softmax", "softmax", PerReal);

/// With this many rows side by side in memory, a thread each is both coalesced and enough to fill a GPU.
const MANY_ROWS: usize = 1 << 15;

/// The kernel gives a row one block at most. Rows as long and as few as this would leave most of a GPU idle.
const LONG_ROW: usize = 1 << 15;
const FEW_ROWS: usize = 128;
/// Threads that share a strided row each fetch a sector for one element, which shows from this size on.
const MIN_UNCACHED: usize = 1 << 21;

/// Writes the softmax of `input` along `axis`, or its logarithm.
pub fn write(input: &Tensor, axis: usize, logarithm: bool, output: &Tensor) -> Result<()> {
    ensure!(axis < input.rank(), "{input} has no axis {axis}");
    output.expect_shape("the output", &input.shape)?;
    if input.is_empty() {
        return Ok(());
    }
    let (length, is_strided) = (input.shape[axis], input.fastest_first()[0] != axis);
    let rows = input.len() / length;
    if length >= LONG_ROW && rows <= FEW_ROWS || is_strided && rows < MANY_ROWS && input.len() >= MIN_UNCACHED {
        return by_reductions(input, axis, logarithm, output);
    }
    let input = copy_if_partially_overlapping(input, output)?;
    let others = input.other_axes(&[axis]);
    let (from, to) = (input.pick(&others), output.pick(&others));

    let is_across = is_strided && rows >= MANY_ROWS;
    let lanes =
        if is_across { 1 } else { length.div_ceil(4 * VEC_SIZE).next_power_of_two().min(Grid::THREADS as usize) };
    let kernel = SOFTMAX.get(common_type(real_type(input.dtype), output.dtype));
    let (input_stride, output_stride) = (input.strides[axis] as i64, output.strides[axis] as i64);

    let launch = Launch::new()?;
    let (input, output) = (Array::reading(&input, &launch)?, Array::writing(output, &launch)?);
    IterSpace::new(&to.shape, [&to.strides, &from.strides]).for_each_launch(1, |rows| {
        let args = SoftmaxArgs {
            rows,
            output,
            input,
            length: length as i64,
            output_stride,
            input_stride,
            lanes: lanes as u32,
            logarithm: logarithm.into(),
        };
        launch.submit(kernel, Grid::covering(rows.count as usize * lanes), &args)
    })
}

fn by_reductions(input: &Tensor, axis: usize, logarithm: bool, output: &Tensor) -> Result<()> {
    let x = input.cast(common_type(real_type(input.dtype), output.dtype))?;
    let peak = x.max(&[axis], true)?;
    // A result with one reader is never stored, and computing these twice costs less than that would.
    let shifted = || x.sub(&peak);
    let total = shifted()?.exp()?.sum(&[axis], true)?;
    if logarithm {
        Map::new(formula::Subtract).of(&shifted()?).of(&total.log()?).write(output)
    } else {
        Map::new(formula::Divide).of(&shifted()?.exp()?).of(&total).write(output)
    }
}

impl Tensor {
    pub fn softmax(&self, axis: usize) -> Result<Tensor> {
        self.normalised(axis, false)
    }

    pub fn log_softmax(&self, axis: usize) -> Result<Tensor> {
        self.normalised(axis, true)
    }

    fn normalised(&self, axis: usize, logarithm: bool) -> Result<Tensor> {
        let output = Tensor::allocate(self.arranged_alike(self.dtype.floating()))?;
        write(self, axis, logarithm, &output)?;
        Ok(output)
    }
}
