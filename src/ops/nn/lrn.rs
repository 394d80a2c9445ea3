//! Local response normalisation across the last axis of an image.

use crate::array::Tensor;
use crate::compute::lrn::LocalResponse;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};

ops! {
    "lrn" | "local_response_normalization": 1 -> 1, in_place, floats 3, ints 1 => Direct(shapes::like_input, normalize);
    "lrn_bp":                               2 -> 1, in_place, floats 3, ints 1 => Direct(shapes::like_input, gradient);
}

/// The floating-point arguments are the bias, alpha and beta. The first integer one is the window's radius, and the
/// second asks for the gradient that DL4J's layer computes.
fn response(call: &Call) -> Result<LocalResponse> {
    let x = call.input(0)?;
    x.dims::<4>("the input")?;
    ensure!(x.dtype.is_float(), "the input must be floating-point, but is {x}");
    let [bias, alpha, beta] = call.floats_from(0)?;
    Ok(LocalResponse { radius: call.size(0, "the radius")?, bias, alpha, beta, has_one_base: call.is_set(1)? })
}

fn normalize(call: &Call, outputs: &[Tensor]) -> Result<()> {
    response(call)?.write(call.input(0)?, None, &outputs[0])
}

fn gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    response(call)?.write(call.input(0)?, Some(call.input(1)?), &outputs[0])
}
