//! The CTC loss and its gradient.

use super::launch::{Launch, PerReal, real_type};
use crate::abi::common::{Array, AssertSlot};
use crate::abi::ctc::{CTC_THREADS, CtcArgs};
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const PATHS: PerReal<Kernel<CtcArgs>> = kernels!("ctc", "ctc_paths", PerReal);
const PROBABILITIES: PerReal<Kernel<CtcArgs>> = kernels!("ctc", "ctc_probabilities", PerReal);
const SHARES: PerReal<Kernel<CtcArgs>> = kernels!("ctc", "ctc_shares", PerReal);

/// Counts beyond the arrays' sizes mean all.
pub struct Ctc<'a> {
    /// `[batch, frames, classes]`
    pub log_probabilities: &'a Tensor,
    /// `[batch, labels]`
    pub labels: &'a Tensor,
    /// `[batch]`
    pub label_counts: &'a Tensor,
    pub frame_counts: &'a Tensor,
    pub blank: usize,
}

impl Ctc<'_> {
    /// The negative log likelihood of each example's labels: infinite if there are too few frames for them.
    pub fn write_losses(&self, output: &Tensor) -> Result<()> {
        self.run(output, false)
    }

    /// The gradient of the logits whose log-softmax was given. It is zero where the loss is infinite.
    pub fn write_gradient(&self, output: &Tensor) -> Result<()> {
        self.run(output, true)
    }

    fn run(&self, output: &Tensor, wants_gradient: bool) -> Result<()> {
        let Self { log_probabilities, labels, label_counts, frame_counts, blank } = *self;
        let ([batch, frames, classes], [_, max_labels]) =
            (log_probabilities.dims("the logits")?, labels.dims("the labels")?);
        labels.expect_shape("the labels", &[batch, max_labels])?;
        label_counts.expect_shape("the label lengths", &[batch])?;
        frame_counts.expect_shape("the logit lengths", &[batch])?;
        ensure!(log_probabilities.dtype.is_float(), "the logits must be floating-point, but are {log_probabilities}");
        ensure!(labels.dtype.is_integer(), "the labels must be integers, but are {labels}");
        ensure!(blank < classes, "the blank index {blank} is not one of the {classes} classes");

        let (dtype, directions) = (real_type(log_probabilities.dtype), 1 + usize::from(wants_gradient));
        let paths = Tensor::empty(dtype, &[directions, batch, frames, 2 * max_labels + 1])?;
        let links = Tensor::empty(DType::I64, &[directions - 1, batch, max_labels])?;
        let losses = Tensor::empty(dtype, &[batch])?;
        let gradient = Tensor::empty(output.dtype, &[if wants_gradient { batch } else { 0 }, frames, classes])?;
        let inputs = [log_probabilities, labels, label_counts, frame_counts].map(Tensor::contiguous);
        let inputs = inputs.into_iter().collect::<Result<Vec<_>>>()?;

        let lanes = paths.shape[3].next_power_of_two().min(CTC_THREADS);
        let launch = Launch::new()?;
        let describe = move |label| format!("the CTC label {label} is not one of the {classes} classes");
        let args = CtcArgs {
            log_probabilities: Array::reading(&inputs[0], &launch)?,
            labels: Array::reading(&inputs[1], &launch)?,
            label_counts: Array::reading(&inputs[2], &launch)?,
            frame_counts: Array::reading(&inputs[3], &launch)?,
            paths: launch.overwrite(&paths)?,
            links: launch.overwrite(&links)?,
            losses: launch.overwrite(&losses)?,
            gradient: Array::writing(&gradient, &launch)?,
            batch: batch as i64,
            frames: frames as i64,
            classes: classes as i64,
            max_labels: max_labels as i64,
            blank: blank as i64,
            lanes: lanes as u32,
            assert_slot: AssertSlot::attached_to(&launch, output, describe)?,
        };
        let threads = lanes.max(Grid::THREADS as usize);
        let grid = Grid { blocks: [batch.div_ceil(threads / lanes), directions, 1], threads: threads as u32 };
        launch.submit(PATHS.get(dtype), grid, &args)?;
        launch.submit(PROBABILITIES.get(dtype), Grid::covering(gradient.len()), &args)?;
        let lanes = lanes.min(Grid::WARP);
        let shares = Grid::covering(gradient.shape[0] * frames * lanes);
        launch.submit(SHARES.get(dtype), shares, &CtcArgs { lanes: lanes as u32, ..args })?;
        output.assign(if wants_gradient { &gradient } else { &losses })
    }
}
