//! Brings HALF and BFLOAT16 factors into the form in which tensor cores take them: channels in aligned chunks.

use super::{Arithmetic, Convolution, Pass, depthwise, implicit_gemm, phases};
use crate::array::{DType, Tensor};
use crate::compute::mixed::channels_last;
use crate::device;
use crate::error::Result;

/// The values that the kernel copies at once.
const CHUNK: usize = 8;

/// `None` unless the kernel for 16-bit factors can do this pass.
pub(super) fn arithmetic(convolution: &Convolution, pass: Pass) -> Result<Option<Arithmetic>> {
    let ([first, second], weights) = (convolution.factors(pass), &convolution.weights);
    let arithmetic = match (first.dtype, second.dtype) {
        (DType::F16, DType::F16) => Arithmetic::Half,
        (DType::BF16, DType::BF16) => Arithmetic::Bfloat16,
        _ => return Ok(None),
    };
    // Channels can be padded at their end, but not at the end of each group.
    let has_chunks = convolution.groups() == 1 || weights.shape[1..3].iter().all(|size| size.is_multiple_of(CHUNK));
    let fits = has_chunks
        && [first.dtype, DType::F32].contains(&convolution.result(pass).dtype)
        && convolution.arrays().iter().all(|array| can_be_padded(array))
        && !depthwise::suits(convolution);
    Ok((fits && device::current()?.has_warpgroup_products).then_some(arithmetic))
}

/// Whether the kernel could still index the array with its channels padded.
fn can_be_padded(array: &Tensor) -> bool {
    let mut padded = array.layout().clone();
    padded.shape[1] = padded.shape[1].next_multiple_of(CHUNK);
    super::is_indexable(&padded)
}

pub(super) fn convolve(whole: &Convolution, pass: Pass, arithmetic: Arithmetic, bias: Option<&Tensor>) -> Result<()> {
    let mut chunked = whole.clone();
    if pass != Pass::Dgrad {
        chunked.image = in_chunks(&whole.image, 1)?;
    }
    if pass != Pass::Forward {
        chunked.output = in_chunks(&whole.output, 1)?;
    }
    if pass == Pass::Wgrad {
        return wgrad(chunked, arithmetic);
    }
    // The weights' chunks may run along either kind of channel, but those that are summed must match the other factor.
    let (summed, kept) = if pass == Pass::Forward { (2, 1) } else { (1, 2) };
    if !(whole.weights.shape[summed].is_multiple_of(CHUNK) && is_in_chunks(&whole.weights, kept)) {
        chunked.weights = in_chunks(&whole.weights, summed)?;
    }
    if pass == Pass::Forward || phases::fit_one_launch(&whole.windows) {
        return implicit_gemm::convolve(&chunked, pass, arithmetic, bias);
    }
    phases::one_by_one(&chunked, bias, |phase| implicit_gemm::convolve(phase, Pass::Forward, arithmetic, bias))
}

/// Padded channels get a gradient too, which is dropped.
fn wgrad(chunked: Convolution, arithmetic: Arithmetic) -> Result<()> {
    let (weights, groups) = (chunked.weights.clone(), chunked.groups());
    let mut shape = weights.shape.clone();
    (shape[1], shape[2]) = (chunked.output.shape[1] / groups, chunked.image.shape[1] / groups);
    if shape == weights.shape {
        return implicit_gemm::convolve(&chunked, Pass::Wgrad, arithmetic, None);
    }
    let padded = Tensor::allocate(channels_last(weights.dtype, &shape, 2))?;
    implicit_gemm::convolve(&chunked.with_result(Pass::Wgrad, padded.clone()), Pass::Wgrad, arithmetic, None)?;
    weights.assign(&padded.narrow(1, 0, weights.shape[1])?.narrow(2, 0, weights.shape[2])?)
}

fn is_in_chunks(array: &Tensor, channels: usize) -> bool {
    array.shape[channels].is_multiple_of(CHUNK)
        && array.has_aligned_runs(channels, CHUNK * array.dtype.size())
        && array.long_axes().all(|(_, stride)| stride != 0)
}

/// The array itself, or a copy that is padded with zeros.
fn in_chunks(array: &Tensor, channels: usize) -> Result<Tensor> {
    if is_in_chunks(array, channels) {
        return Ok(array.clone());
    }
    let mut shape = array.shape.clone();
    shape[channels] = shape[channels].next_multiple_of(CHUNK);
    let copy = Tensor::allocate(channels_last(array.dtype, &shape, channels))?;
    if shape != array.shape {
        copy.fill(0)?;
    }
    copy.narrow(channels, 0, array.shape[channels])?.assign(array)?;
    Ok(copy)
}
