//! Convolutions of packed images, and the gradient of their bias.

use super::{Convolution, Pass, depthwise, is_channels_last};
use crate::array::{DType, Tensor};
use crate::compute::launch::OCTET;
use crate::compute::mixed::Mixed;
use crate::compute::{Fold, Reduce, batch_norm};
use crate::error::Result;

/// The axis of an image's channels, and those of the weights' groups and inputs.
const CHANNELS: usize = 1;
const GROUPS: usize = 0;
const INPUTS: usize = 2;

/// Runs the pass in 16 bits, and packs an image that it makes. Returns false, having done nothing, unless that applies.
pub(super) fn convolve(convolution: &Convolution, pass: Pass, bias: Option<&Tensor>) -> Result<bool> {
    let Some(mixed) = Mixed::of_images(convolution.arrays())? else { return Ok(false) };
    let (result, weights) = (convolution.result(pass), &convolution.weights);
    if result.dtype != DType::F32 && !gains_from_packing(&mixed, convolution, pass)? {
        return Ok(false);
    }
    let last_of_weights = if depthwise::suits(convolution) { GROUPS } else { INPUTS };
    let round = |factor: &Tensor| {
        mixed.rounded(factor, if factor.rank() == weights.rank() { last_of_weights } else { CHANNELS })
    };
    let rounded = convolution.map_factors(pass, round)?;
    let run = |target: &Tensor| rounded.with_result(pass, target.clone()).record(pass, bias);
    if pass == Pass::Wgrad { run(result) } else { mixed.write(result, CHANNELS, run) }.map(|()| true)
}

/// For 16-bit arrays. An image in a workspace is a layer's, and so is likely to be read by others that take it packed.
fn gains_from_packing(mixed: &Mixed, convolution: &Convolution, pass: Pass) -> Result<bool> {
    let result = convolution.result(pass);
    if pass != Pass::Wgrad
        && result.storage().is_borrowed()
        && result.shape[CHANNELS].is_multiple_of(OCTET)
        && !is_channels_last(result)
    {
        return Ok(true);
    }
    let mut images = convolution.factors(pass).into_iter().filter(|factor| factor.rank() < convolution.weights.rank());
    images.try_fold(false, |is_any, image| Ok(is_any || mixed.packed(image)?.is_some()))
}

/// Sums the gradient of a convolution's output over all axes but the channels.
pub fn bias_gradient(gradient: &Tensor, result: &Tensor) -> Result<()> {
    let mixed = Mixed::of_images([gradient])?;
    let packed = match &mixed {
        Some(mixed) if gradient.dtype == DType::F32 => Some(mixed.rounded(gradient, CHANNELS)?),
        Some(mixed) => mixed.packed(gradient)?,
        None => None,
    };
    let gradient = packed.as_ref().unwrap_or(gradient);
    if batch_norm::sum_rows(gradient, CHANNELS, result)? {
        return Ok(());
    }
    Reduce::new(Fold::Sum).keeping_input().write(gradient, &gradient.other_axes(&[CHANNELS]), result)
}
