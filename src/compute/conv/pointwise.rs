//! Convolutions that are plain matrix products: one tap, on every pixel.

use super::{Convolution, Pass};
use crate::array::Tensor;
use crate::compute::gemm::gemm;
use crate::compute::window::Slide;
use crate::error::Result;

/// With fewer pixels, a product for each example leaves too much of its tiles empty.
const BATCHED_FROM_PIXELS: usize = 512;

/// Returns false, having done nothing, unless the convolution is a product of views of its arrays.
pub(super) fn convolve(convolution: &Convolution, pass: Pass) -> Result<bool> {
    let Convolution { image, weights, features, slides } = convolution;
    let is_plain = |slide: &Slide| {
        slide.taps == 1 && slide.stride == 1 && slide.padding == 0 && slide.positions == slide.image_size
    };
    if convolution.groups() > 1 || !slides.iter().all(is_plain) {
        return Ok(false);
    }
    let (batch, pixels) = (image.shape[0], image.shape[2..].iter().product());
    let as_matrix = |array: &Tensor| array.swap_axes(0, 1)?.reshaped_view(&[array.shape[1], batch * pixels]);
    let as_batch = |array: &Tensor| array.reshaped_view(&[batch, array.shape[1], pixels]);
    let mut views = as_matrix(image)?.zip(as_matrix(features)?);
    if views.is_none() && pass != Pass::WeightGradient && pixels >= BATCHED_FROM_PIXELS {
        views = as_batch(image)?.zip(as_batch(features)?);
    }
    let Some((image, features)) = views else { return Ok(false) };
    let weights = weights.view(0, weights.pick(&[1, 2]))?;
    match pass {
        Pass::Forward => gemm(1.0, &weights, &image, 0.0, &features)?,
        Pass::ImageGradient => gemm(1.0, &weights.t()?, &features, 0.0, &image)?,
        Pass::WeightGradient => gemm(1.0, &features, &image.t()?, 0.0, &weights)?,
    }
    Ok(true)
}
