//! Layer normalisation, and standardisation, which is the same without a gain.
//!
//! Our own ops normalise the last axis. Their floating-point argument is added to the variance, and without one they
//! follow ND4J's rule. If the first integer argument is set, the last output is a copy of the first in BFLOAT16. If
//! the second is, `rs_layer_norm_bp` has one more output before that: the sum of the first's rows.

use smallvec::{SmallVec, smallvec};

use crate::array::{Axes, DType, Layout, Tensor, axis_index, normalize_axes};
use crate::compute::standardize::{Gradients, Standardize};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "standardize":      1 -> 1, in_place, ints -2 => Direct(shapes::like_input, standardize);
    "standardize_bp":   2 -> 1, ints -2 => Direct(shapes::like_input, standardize_gradient);
    "layer_norm":       2 -> 1, ints -1 => Forward(Settings::listed);
    "layer_norm_bp":    3 -> -1, ints -1 => Backward(Settings::listed);
    "rs_layer_norm":    2 -> -1, floats -2, ints -2 => Forward(Settings::own);
    "rs_layer_norm_bp": 3 -> -1, floats -2, ints -2 => Backward(Settings::own);
}

fn axes(x: &Tensor, listed: &[i64]) -> Result<Axes> {
    ensure!(x.dtype.is_float(), "the input must have a floating-point type, but is {x}");
    ensure!(!listed.is_empty(), "needs the axes of {x} to normalise over, but got none");
    normalize_axes(listed, x.rank())
}

fn standardize(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    Standardize { x, axes: &axes(x, &call.list(1)?)?, gain: None, epsilon: None }.write(None, &outputs[..1])
}

/// If the axes are an input, they come before the gradient.
fn standardize_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, second] = call.take()?;
    let (listed, gradient) = match call.inputs.get(2) {
        Some(gradient) => (second.to_vec()?, gradient),
        None => (call.ints.to_vec(), second),
    };
    Standardize { x, axes: &axes(x, &listed)?, gain: None, epsilon: None }
        .write_gradients(gradient, &Gradients { x: &outputs[..1], ..Gradients::default() })
}

/// What a layer norm does, apart from its arrays.
struct Settings {
    axes: Axes,
    /// The axis that the gain and the bias run along.
    channels: usize,
    epsilon: Option<f64>,
    has_copy: bool,
    has_sum: bool,
}

impl Settings {
    /// The integer arguments are the axes. Channels are axis 1, unless the flag says that they are last.
    fn listed(call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        let channels = axis_index(if call.flag_or(0, true) { 1 } else { -1 }, x.rank())?;
        Ok(Self { axes: axes(x, call.ints)?, channels, epsilon: None, has_copy: false, has_sum: false })
    }

    fn own(call: &Call) -> Result<Self> {
        let (x, epsilon) = (call.input(0)?, call.floats.first().copied());
        ensure!(epsilon.is_none_or(|epsilon| epsilon >= 0.0), "epsilon cannot be negative, but is {}", call.float(0)?);
        let (has_copy, has_sum) = (call.is_set(0)?, call.is_set(1)?);
        Ok(Self { axes: axes(x, &[-1])?, channels: axis_index(-1, x.rank())?, epsilon, has_copy, has_sum })
    }

    fn with_copy(&self, mut layouts: Layouts) -> Layouts {
        layouts.extend(self.has_copy.then(|| layouts[0].like(DType::BF16)));
        layouts
    }

    /// The first output, and its copy if it has one.
    fn first_and_copy(&self, outputs: &[Tensor]) -> SmallVec<[Tensor; 2]> {
        let mut results: SmallVec<_> = smallvec![outputs[0].clone()];
        results.extend(outputs.last().filter(|_| self.has_copy).cloned());
        results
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
        Ok(self.0(call)?.with_copy(shapes::like_input(call)?))
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, gain] = call.take()?;
        let settings = self.0(call)?;
        let gain = settings.per_channel(x, gain, "the gain")?;
        let bias = call.inputs.get(2).map(|bias| settings.per_channel(x, bias, "the bias")).transpose()?;
        let norm = Standardize { x, axes: &settings.axes, gain: Some(&gain), epsilon: settings.epsilon };
        norm.write(bias.as_ref(), &settings.first_and_copy(outputs))
    }
}

/// The gradient is the last input, and a bias may come before it.
struct Backward(fn(&Call) -> Result<Settings>);

impl Body for Backward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let (settings, has_bias) = (self.0(call)?, call.inputs.len() > 3);
        let mut layouts = if has_bias { shapes::like_inputs::<3>(call) } else { shapes::like_inputs::<2>(call) }?;
        layouts.extend(settings.has_sum.then(|| Layout::new(layouts[0].dtype, &layouts[1].shape)));
        Ok(settings.with_copy(layouts))
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, gain, third] = call.take()?;
        let (bias, gradient) = call.inputs.get(3).map_or((None, third), |gradient| (Some(third), gradient));
        let settings = self.0(call)?;
        let gain = settings.per_channel(x, gain, "the gain")?;
        bias.map(|bias| settings.per_channel(x, bias, "the bias")).transpose()?;
        let gradients = Gradients {
            x: &settings.first_and_copy(outputs),
            gain: Some(&outputs[1]),
            bias: bias.map(|_| &outputs[2]),
            earlier_bias: settings.has_sum.then(|| &outputs[2 + usize::from(bias.is_some())]),
        };
        let norm = Standardize { x, axes: &settings.axes, gain: Some(&gain), epsilon: settings.epsilon };
        norm.write_gradients(gradient, &gradients)
    }
}
