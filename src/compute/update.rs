//! The updaters' fused kernel.

use std::borrow::Cow;

use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, parameters, real_type};
use crate::abi::common::{Array, VEC_SIZE};
pub use crate::abi::update::Rule;
use crate::abi::update::{UPDATE_ARRAYS, UpdateArgs};
use crate::array::{Scalar, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const UPDATE: PerReal<Kernel<UpdateArgs>> = kernels!("update", "update", PerReal);

/// `inputs` are the gradient and the rule's states. `outputs` are the update and the new states, and may be the inputs.
pub fn apply(rule: Rule, settings: &[f64], inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let counts_fit = inputs.len() == outputs.len() && (1..=UPDATE_ARRAYS).contains(&inputs.len());
    ensure!(counts_fit, "got {} inputs and {} outputs, but each input needs an output", inputs.len(), outputs.len());
    let gradient = &inputs[0];
    inputs.iter().chain(outputs).try_for_each(|array| array.expect_shape("each state and output", &gradient.shape))?;

    let is_clobbered =
        |input: &Tensor| outputs.iter().any(|output| input.overlaps(output) && !input.is_same_view(output));
    let inputs = inputs
        .iter()
        .map(|input| if is_clobbered(input) { input.duplicate().map(Cow::Owned) } else { Ok(Cow::Borrowed(input)) })
        .collect::<Result<Vec<_>>>()?;

    let launch = Launch::new()?;
    let (mut read, mut written) = ([Array::default(); UPDATE_ARRAYS], [Array::default(); UPDATE_ARRAYS]);
    let mut strides: [&[isize]; 2 * UPDATE_ARRAYS] = Default::default();
    for (index, input) in inputs.iter().enumerate() {
        (read[index], strides[UPDATE_ARRAYS + index]) = (Array::reading(input, &launch)?, &input.strides);
    }
    for (index, output) in outputs.iter().enumerate() {
        (written[index], strides[index]) = (Array::writing(output, &launch)?, &output.strides);
    }
    let settings: Vec<Scalar> = settings.iter().map(|&value| value.into()).collect();
    let parameters = parameters(&settings, real_type(gradient.dtype))?;
    IterSpace::new(&gradient.shape, strides).for_each_launch(VEC_SIZE, |offsets| {
        let args = UpdateArgs { offsets, outputs: written, inputs: read, parameters, rule };
        launch.submit(UPDATE.get(gradient.dtype), Grid::covering(offsets.count as usize), &args)
    })
}
