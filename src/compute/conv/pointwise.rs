//! Convolutions that are plain matrix products: one tap, on every pixel.

use super::{Convolution, Pass};
use crate::array::Tensor;
use crate::compute::gemm::gemm;
use crate::compute::window::Window;
use crate::error::Result;

/// With fewer pixels, a product for each example leaves too much of its tiles empty.
const MIN_BATCHED_PIXELS: usize = 512;

/// Returns false, having done nothing, unless the convolution is a product of views of its arrays.
pub(super) fn convolve(convolution: &Convolution, pass: Pass) -> Result<bool> {
    let Convolution { image, weights, output, windows } = convolution;
    let is_plain = |window: &Window| {
        window.kernel_size == 1 && window.stride == 1 && window.padding == 0 && window.output_size == window.image_size
    };
    if convolution.groups() > 1 || !windows.iter().all(is_plain) {
        return Ok(false);
    }
    let (batch, pixels) = (image.shape[0], image.shape[2..].iter().product());
    let as_matrix = |array: &Tensor| array.swap_axes(0, 1)?.reshaped_view(&[array.shape[1], batch * pixels]);
    let as_batch = |array: &Tensor| array.reshaped_view(&[batch, array.shape[1], pixels]);
    let mut views = as_matrix(image)?.zip(as_matrix(output)?);
    if views.is_none() && pass != Pass::Wgrad && pixels >= MIN_BATCHED_PIXELS {
        views = as_batch(image)?.zip(as_batch(output)?);
    }
    let Some((image, output)) = views else { return Ok(false) };
    let weights = weights.view(0, weights.pick(&[1, 2]))?;
    match pass {
        Pass::Forward => gemm(1.0, &weights, &image, 0.0, &output)?,
        Pass::Dgrad => gemm(1.0, &weights.t()?, &output, 0.0, &image)?,
        Pass::Wgrad => gemm(1.0, &output, &image.t()?, 0.0, &weights)?,
    }
    Ok(true)
}
