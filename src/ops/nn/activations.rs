//! Activation functions and their gradients. Each is one formula, and so one launch.

use smallvec::smallvec;

use crate::array::{Layout, Shape, Tensor};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Formula, Map, formula};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Direct, Layouts, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "relu":                         1 -> 1, in_place, floats 1 => Forward(formula::Maximum, cutoff);
    "relu_bp" | "ReluGrad":         2 -> 1, in_place => Direct(shapes::like_input, relu_gradient);
    "relu6":                        1 -> 1, in_place, floats 1 => Forward(formula::Relu6, cutoff);
    "relu6_bp":                     2 -> 1, in_place => Backward(formula::Relu6Gradient, cutoff);
    "thresholdedrelu":              1 -> 1, in_place => Forward(formula::ThresholdedRelu, cutoff);
    "thresholdedrelu_bp":           2 -> 1, in_place => Direct(shapes::like_input, relu_gradient);
    "lrelu":                        1 -> 1, in_place, floats -2 => Forward(formula::LeakyRelu, leak);
    "lrelu_bp":                     2 -> 1, in_place, floats -2 => Backward(formula::LeakyReluGradient, leak);
    "prelu":                        2 -> 1, in_place => Direct(shapes::like_input, prelu);
    "prelu_bp":                     3 -> 2, in_place => Direct(shapes::like_inputs::<2>, prelu_gradients);
    "crelu":                        1 -> 1 => Direct(crelu_shape, crelu);
    "crelu_bp":                     2 -> 1 => Direct(shapes::like_input, crelu_gradient);
    "elu":                          1 -> 1, in_place, floats -2 => Forward(formula::Elu, depth);
    "elu_bp":                       2 -> 1, in_place, floats -2 => Backward(formula::EluGradient, rounded_depth);
    "selu":                         1 -> 1, in_place => forward(formula::Selu);
    "selu_bp":                      2 -> 1, in_place => backward(formula::SeluGradient);
    "sigmoid":                      1 -> 1, in_place => forward(formula::Sigmoid);
    "sigmoid_bp":                   2 -> 1, in_place => backward(formula::SigmoidGradient);
    "hardsigmoid":                  1 -> 1, in_place => forward(formula::HardSigmoid);
    "hardsigmoid_bp":               2 -> 1, in_place => backward(formula::HardSigmoidGradient);
    "tanh":                         1 -> 1, in_place => forward(formula::Tanh);
    "tanh_bp" | "TanhGrad":         2 -> 1, in_place => backward(formula::TanhGradient);
    "hardtanh":                     1 -> 1, in_place => forward(formula::HardTanh);
    "hardtanh_bp":                  2 -> 1, in_place => backward(formula::HardTanhGradient);
    "rationaltanh":                 1 -> 1, in_place => forward(formula::RationalTanh);
    "rationaltanh_bp":              2 -> 1, in_place => backward(formula::RationalTanhGradient);
    "rectifiedtanh":                1 -> 1, in_place => forward(formula::RectifiedTanh);
    "rectifiedtanh_bp":             2 -> 1, in_place => backward(formula::RectifiedTanhGradient);
    "softplus":                     1 -> 1, in_place => forward(formula::Softplus);
    "softplus_bp" | "SoftplusGrad": 2 -> 1, in_place => backward(formula::SoftplusGradient);
    "softsign":                     1 -> 1, in_place => forward(formula::Softsign);
    "softsign_bp" | "SoftsignGrad": 2 -> 1, in_place => backward(formula::SoftsignGradient);
    "cube":                         1 -> 1, in_place => forward(formula::Cube);
    "cube_bp":                      2 -> 1, in_place => backward(formula::CubeGradient);
    "identity" | "linear":          1 -> 1, in_place => Direct(shapes::like_input, identity);
    "identity_bp" | "LinearGrad":   2 -> 1, in_place => backward(formula::Second);
    "identity_n":                   1 -> 1, in_place => Composed(|call| Ok(call.inputs.to_vec()));
}

/// Reads a function's one setting from the call.
type Setting = fn(&Call) -> f64;

fn cutoff(call: &Call) -> f64 {
    call.float_or(0, 0.0)
}

/// ND4J holds this as a float in every type.
fn leak(call: &Call) -> f64 {
    (call.float_or(0, 0.01) as f32).into()
}

fn depth(call: &Call) -> f64 {
    call.float_or(0, 1.0)
}

/// ND4J's backward pass holds the depth as a float in every type.
fn rounded_depth(call: &Call) -> f64 {
    (depth(call) as f32).into()
}

/// A formula of the input and the setting.
struct Forward(Formula, Setting);

/// A formula of the input, the gradient of the output and the setting.
struct Backward(Formula, Setting);

const fn forward(formula: Formula) -> Forward {
    Forward(formula, |_| 0.0)
}

const fn backward(formula: Formula) -> Backward {
    Backward(formula, |_| 0.0)
}

impl Body for Forward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        Map::new(self.0).of(call.input(0)?).of(self.1(call)).write(&outputs[0])
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

impl Body for Backward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, gradient] = call.take()?;
        Map::new(self.0).of(x).of(&gradient_for(x, gradient)?).of(self.1(call)).write(&outputs[0])
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

/// DL4J may pass a row vector as the gradient of a plain one, or the reverse.
fn gradient_for(x: &Tensor, gradient: &Tensor) -> Result<Tensor> {
    if gradient.len() == x.len() { gradient.reshape(&x.shape) } else { gradient.broadcast_to(&x.shape) }
}

fn identity(call: &Call, outputs: &[Tensor]) -> Result<()> {
    outputs[0].assign(call.input(0)?)
}

fn relu_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gradient] = call.take()?;
    let gradient = gradient_for(x, gradient)?;
    Map::new(formula::ReluGradient).of(x).of(&gradient).parameters([cutoff(call)]).write(&outputs[0])
}

/// The slopes, shaped to broadcast over the input. The batch shares them, as do the axes in the integer arguments.
fn prelu_slopes(call: &Call) -> Result<Tensor> {
    let [x, slopes] = call.take()?;
    ensure!(x.rank() > 1, "the input must have a batch axis and at least one more, but is {x}");
    let last = x.rank() as i64 - 1;
    let mut shape = x.shape.clone();
    shape[0] = 1;
    for &shared in call.ints {
        // ND4J counts from the end with 0 as the last axis.
        let axis = if shared <= 0 { shared + last } else { shared };
        ensure!((1..=last).contains(&axis), "axis {shared} of {x} cannot be shared: it must be from 1 to {last}");
        shape[axis as usize] = 1;
    }
    let fits = slopes.len() == shape.iter().product::<usize>();
    ensure!(fits, "the slopes for {x} must have shape {:?}, but are {slopes}", &shape[1..]);
    slopes.reshape(&shape)
}

fn prelu(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Map::new(formula::LeakyRelu).of(call.input(0)?).of(&prelu_slopes(call)?).write(&outputs[0])
}

fn prelu_gradients(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, _, gradient] = call.take()?;
    let slopes = prelu_slopes(call)?;
    let gradient = gradient_for(x, gradient)?;
    let by_slope = Map::new(formula::LeakyReluSlopeGradient).of(x).of(&gradient).run_as(x.dtype.widened())?;
    Map::new(formula::LeakyReluGradient).of(x).of(&gradient).of(&slopes).write(&outputs[0])?;
    outputs[1].assign(&by_slope.sum_to(&slopes.shape)?.reshape(&outputs[1].shape)?)
}

fn doubled_shape(x: &Tensor) -> Result<Shape> {
    let mut shape = x.shape.clone();
    *shape.last_mut().ok_or_else(|| invalid!("the input must have an axis, but is {x}"))? *= 2;
    Ok(shape)
}

/// The two halves of the last axis of `doubled`, each shaped like `x`.
fn halves(x: &Tensor, doubled: &Tensor, role: &str) -> Result<[Tensor; 2]> {
    doubled.expect_shape(role, &doubled_shape(x)?)?;
    let axis = x.rank() - 1;
    let size = x.shape[x.rank() - 1];
    Ok([doubled.narrow(axis, 0, size)?, doubled.narrow(axis, size, size)?])
}

fn crelu_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    Ok(smallvec![Layout::ordered(x.dtype, &doubled_shape(x)?, x.order)])
}

/// `relu(x)` and `relu(-x)`, side by side.
fn crelu(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = copy_if_overlapping(call.input(0)?, &outputs[0])?;
    let [positive, negative] = halves(&x, &outputs[0], "the output")?;
    Map::new(formula::Maximum).of(&*x).of(0).write(&positive)?;
    Map::new(formula::Maximum).of(&x.neg()?).of(0).write(&negative)
}

fn crelu_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gradient] = call.take()?;
    // SameDiff passes a scalar when the output is the loss itself.
    let gradient = if gradient.len() == 1 { gradient.broadcast_to(&doubled_shape(x)?)? } else { gradient.clone() };
    let [positive, negative] = halves(x, &gradient, "the gradient")?;
    Map::new(formula::ConcatenatedReluGradient).of(x).of(&positive).of(&negative).write(&outputs[0])
}
