//! Layer normalisation, and standardisation, which is the same without a gain.

use crate::array::{Axes, Tensor, axis_index, normalize_axes};
use crate::compute::standardize::Standardize;
use crate::compute::{Fold, Reduce};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops, shapes};

ops! {
    "standardize":     1 -> 1, in_place, ints -2 => Direct(shapes::like_input, standardize);
    "standardize_bp":  2 -> 1, ints -2 => Direct(shapes::like_input, standardize_gradient);
    "layer_norm":      2 -> 1, ints -1 => Direct(shapes::like_input, layer_norm);
    "layer_norm_bp":   3 -> -1, ints -1 => Direct(like_operands, layer_norm_gradients);
}

fn axes(x: &Tensor, listed: &[i64]) -> Result<Axes> {
    ensure!(x.dtype.is_float(), "the input must have a floating-point type, but is {x}");
    ensure!(!listed.is_empty(), "needs the axes of {x} to normalise over, but got none");
    normalize_axes(listed, x.rank())
}

fn standardize(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    Standardize { x, axes: &axes(x, &call.list(1)?)?, gain: None }.write(None, &outputs[0])
}

/// If the axes are an input, they come before the gradient.
fn standardize_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, second] = call.take()?;
    let (listed, gradient) = match call.inputs.get(2) {
        Some(gradient) => (second.to_vec()?, gradient),
        None => (call.ints.to_vec(), second),
    };
    Standardize { x, axes: &axes(x, &listed)?, gain: None }.write_gradient(gradient, &outputs[0]).map(drop)
}

/// The axis that the gain and the bias run along: 1, unless the flag says that channels are last.
fn channel_axis(call: &Call) -> Result<usize> {
    axis_index(if call.flag_or(0, true) { 1 } else { -1 }, call.input(0)?.rank())
}

/// A value for each channel, shaped to broadcast against the input.
fn per_channel(call: &Call, values: &Tensor, role: &str) -> Result<Tensor> {
    let x = call.input(0)?;
    let axis = channel_axis(call)?;
    values.expect_shape(role, &[x.shape[axis]])?;
    values.reshape(&x.reduced_shape(&x.other_axes(&[axis]), true))
}

fn layer_norm(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gain] = call.take()?;
    let gain = per_channel(call, gain, "the gain")?;
    let bias = call.inputs.get(2).map(|bias| per_channel(call, bias, "the bias")).transpose()?;
    Standardize { x, axes: &axes(x, call.ints)?, gain: Some(&gain) }.write(bias.as_ref(), &outputs[0])
}

/// The gradient is the last input, and a bias may come before it.
fn like_operands(call: &Call) -> Result<Layouts> {
    if call.inputs.len() > 3 { shapes::like_inputs::<3>(call) } else { shapes::like_inputs::<2>(call) }
}

fn layer_norm_gradients(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gain, third] = call.take()?;
    let (bias, gradient) = call.inputs.get(3).map_or((None, third), |gradient| (Some(third), gradient));
    let gain = per_channel(call, gain, "the gain")?;
    let summed = x.other_axes(&[channel_axis(call)?]);
    let sum = Reduce::new(Fold::Sum);
    // First, since the gradient of x may be written over that of the output.
    if let Some(bias) = bias {
        per_channel(call, bias, "the bias")?;
        gradient.expect_shape("the gradient", &x.shape)?;
        sum.write(gradient, &summed, &outputs[2])?;
    }
    let norm = Standardize { x, axes: &axes(x, call.ints)?, gain: Some(&gain) };
    norm.write_gradient(gradient, &outputs[0])?.iter().try_for_each(|terms| sum.write(terms, &summed, &outputs[1]))
}
