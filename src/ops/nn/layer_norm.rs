//! Layer normalisation, and standardisation, which is the same without a gain.

use crate::array::{Axes, Tensor, axis_index, normalize_axes};
use crate::compute::standardize::Standardize;
use crate::compute::{Fold, Reduce};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "standardize":      1 -> 1, in_place, ints -2 => Direct(shapes::like_input, standardize);
    "standardize_bp":   2 -> 1, ints -2 => Direct(shapes::like_input, standardize_gradient);
    "layer_norm":       2 -> 1, ints -1 => Forward(Settings::listed);
    "layer_norm_bp":    3 -> -1, ints -1 => Backward(Settings::listed);
    "rs_layer_norm":    2 -> 1, floats 1 => Forward(Settings::with_epsilon);
    "rs_layer_norm_bp": 3 -> -1, floats 1 => Backward(Settings::with_epsilon);
}

fn axes(x: &Tensor, listed: &[i64]) -> Result<Axes> {
    ensure!(x.dtype.is_float(), "the input must have a floating-point type, but is {x}");
    ensure!(!listed.is_empty(), "needs the axes of {x} to normalise over, but got none");
    normalize_axes(listed, x.rank())
}

fn standardize(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    Standardize { x, axes: &axes(x, &call.list(1)?)?, gain: None, epsilon: None }.write(None, &outputs[0])
}

/// If the axes are an input, they come before the gradient.
fn standardize_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, second] = call.take()?;
    let (listed, gradient) = match call.inputs.get(2) {
        Some(gradient) => (second.to_vec()?, gradient),
        None => (call.ints.to_vec(), second),
    };
    Standardize { x, axes: &axes(x, &listed)?, gain: None, epsilon: None }
        .write_gradient(gradient, &outputs[0])
        .map(drop)
}

/// What a layer norm does, apart from its arrays.
struct Settings {
    axes: Axes,
    /// The axis that the gain and the bias run along.
    channels: usize,
    epsilon: Option<f64>,
}

impl Settings {
    /// The integer arguments are the axes. Channels are axis 1, unless the flag says that they are last.
    fn listed(call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        let channels = axis_index(if call.flag_or(0, true) { 1 } else { -1 }, x.rank())?;
        Ok(Self { axes: axes(x, call.ints)?, channels, epsilon: None })
    }

    /// As other frameworks have it: over the last axis, with the floating-point argument added to the variance.
    fn with_epsilon(call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        let epsilon = call.float(0)?;
        ensure!(epsilon >= 0.0, "epsilon cannot be negative, but is {epsilon}");
        Ok(Self { axes: axes(x, &[-1])?, channels: axis_index(-1, x.rank())?, epsilon: Some(epsilon) })
    }

    /// A value for each channel, shaped to broadcast against `x`.
    fn per_channel(&self, x: &Tensor, values: &Tensor, role: &str) -> Result<Tensor> {
        values.expect_shape(role, &[x.shape[self.channels]])?;
        values.reshape(&x.reduced_shape(&x.other_axes(&[self.channels]), true))
    }
}

struct Forward(fn(&Call) -> Result<Settings>);

impl Body for Forward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, gain] = call.take()?;
        let settings = self.0(call)?;
        let gain = settings.per_channel(x, gain, "the gain")?;
        let bias = call.inputs.get(2).map(|bias| settings.per_channel(x, bias, "the bias")).transpose()?;
        let norm = Standardize { x, axes: &settings.axes, gain: Some(&gain), epsilon: settings.epsilon };
        norm.write(bias.as_ref(), &outputs[0])
    }
}

/// The gradient is the last input, and a bias may come before it.
struct Backward(fn(&Call) -> Result<Settings>);

impl Body for Backward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        if call.inputs.len() > 3 { shapes::like_inputs::<3>(call) } else { shapes::like_inputs::<2>(call) }
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, gain, third] = call.take()?;
        let (bias, gradient) = call.inputs.get(3).map_or((None, third), |gradient| (Some(third), gradient));
        let settings = self.0(call)?;
        let gain = settings.per_channel(x, gain, "the gain")?;
        let summed = x.other_axes(&[settings.channels]);
        let sum = Reduce::new(Fold::Sum);
        // First, since the gradient of x may be written over that of the output.
        if let Some(bias) = bias {
            settings.per_channel(x, bias, "the bias")?;
            gradient.expect_shape("the gradient", &x.shape)?;
            sum.write(gradient, &summed, &outputs[2])?;
        }
        let norm = Standardize { x, axes: &settings.axes, gain: Some(&gain), epsilon: settings.epsilon };
        norm.write_gradient(gradient, &outputs[0])?.iter().try_for_each(|terms| sum.write(terms, &summed, &outputs[1]))
    }
}
