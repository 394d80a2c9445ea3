//! Convolutions under mixed precision, and the gradient of their bias.

use super::{Convolution, Pass};
use crate::array::{DType, Tensor};
use crate::compute::mixed::{Mixed, channels_last};
use crate::compute::{Fold, Reduce, batch_norm};
use crate::error::Result;

/// The axis of an image's channels, and that of the weights' inputs.
const CHANNELS: usize = 1;
const INPUTS: usize = 2;

/// Runs the pass in BFLOAT16. An image that it makes stays packed, and a gradient of weights does not.
pub(super) fn convolve(mixed: &Mixed, convolution: &Convolution, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
    let (result, weights_rank) = (convolution.result(pass), convolution.weights.rank());
    let round = |factor: &Tensor| mixed.rounded(factor, if factor.rank() == weights_rank { INPUTS } else { CHANNELS });
    let rounded = convolution.map_factors(pass, round)?;
    let run = |target: &Tensor| rounded.with_result(pass, target.clone()).run(pass, bias);
    if pass != Pass::Wgrad {
        return mixed.write(result, CHANNELS, run);
    }
    let gradient = Tensor::allocate(channels_last(DType::BF16, &result.shape, INPUTS))?;
    run(&gradient)?;
    result.assign(&gradient)
}

/// Sums the gradient of a convolution's output over all axes but the channels.
pub fn bias_gradient(gradient: &Tensor, result: &Tensor) -> Result<()> {
    if let Some(mixed) = Mixed::of([gradient])? {
        return bias_gradient(&mixed.rounded(gradient, CHANNELS)?, result);
    }
    if batch_norm::sum_rows(gradient, CHANNELS, result)? {
        return Ok(());
    }
    Reduce::new(Fold::Sum).keeping_input().write(gradient, &gradient.other_axes(&[CHANNELS]), result)
}
