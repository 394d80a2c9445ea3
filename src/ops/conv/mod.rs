//! Convolutions (ordinary, transposed, depthwise and separable), and the other ops that slide a window over an image.

mod arguments;
mod im2col;
mod layer;
mod pooling;
mod separable;
mod upsampling;

use smallvec::smallvec;

use self::layer::ConvKind::{Depthwise, Ordinary, Transposed};
use self::layer::{Layer, Operands};
use crate::array::{DType, Layout, Shape, Tensor};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, Planned, ops};
use crate::{ensure, invalid};

ops! {
    "conv1d":              2 -> 1, ints 5 => Planned(Direct(conv1d_shape, conv1d));
    "conv1d_bp":           3 -> 2, ints 5 => Backward(ordinary::<1>);
    "conv2d":              2 -> 1, ints 9 => Forward(ordinary::<2>);
    "conv2d_bp":           3 -> 2, ints 9 => Backward(ordinary::<2>);
    "conv3dnew":           2 -> 1, ints 13 => Forward(ordinary::<3>);
    "conv3dnew_bp":        3 -> 2, ints 13 => Backward(ordinary::<3>);
    "deconv2d":            2 -> 1, ints 9 => Forward(transposed::<2>);
    "deconv2d_bp":         3 -> 2, ints 9 => Backward(transposed::<2>);
    "deconv3d":            2 -> 1, ints 13 => Forward(transposed::<3>);
    "deconv3d_bp":         3 -> 2, ints 13 => Backward(transposed::<3>);
    "depthwise_conv2d":    2 -> 1, ints 9 => Forward(depthwise);
    "depthwise_conv2d_bp": 3 -> 2, ints 9 => Backward(depthwise);
    "pointwise_conv2d":    2 -> 1 => Forward(|call| Layer::pointwise(call, 0));
    "conv2d_input_bp":     3 -> 1, ints 9 => InputGradient { typed_like: 2 };
    "deconv2d_tf":         3 -> 1, ints 9 => InputGradient { typed_like: 1 };
    "sconv2d":             2 -> 1, ints 9 => Direct(separable::shape, separable::forward);
    "sconv2d_bp":          3 -> 2, ints 9 => Direct(separable::gradient_shapes, separable::backward);
}

fn ordinary<const AXES: usize>(call: &Call) -> Result<Layer> {
    Layer::parse(call, Ordinary, AXES)
}

fn transposed<const AXES: usize>(call: &Call) -> Result<Layer> {
    Layer::parse(call, Transposed, AXES)
}

fn depthwise(call: &Call) -> Result<Layer> {
    Layer::parse(call, Depthwise, 2)
}

impl<'a> Operands<'a> {
    /// From a list of two arrays or more.
    fn of(arrays: &'a [Tensor]) -> Self {
        Self { input: &arrays[0], weights: &arrays[1], bias: arrays.get(2) }
    }
}

/// The inputs are the image, the weights and perhaps a bias.
struct Forward(fn(&Call) -> Result<Layer>);

impl Body for Forward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let operands = Operands::of(call.inputs);
        let shape = self.0(call)?.output_shape(operands)?;
        Ok(smallvec![Layout::ordered(operands.weights.dtype, &shape, operands.input.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        self.0(call)?.forward(Operands::of(call.inputs), &outputs[0])
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

/// Alone among these ops, `conv1d` takes its order from the weights.
fn conv1d_shape(call: &Call) -> Result<Layouts> {
    let operands = Operands::of(call.inputs);
    let shape = ordinary::<1>(call)?.output_shape(operands)?;
    Ok(smallvec![Layout::ordered(operands.weights.dtype, &shape, operands.weights.order)])
}

fn conv1d(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Forward(ordinary::<1>).write(call, outputs)
}

/// The inputs are those of the forward op, and then the gradient of its output.
struct Backward(fn(&Call) -> Result<Layer>);

fn operands_and_gradient<'a>(call: &Call<'a>) -> (&'a [Tensor], &'a Tensor) {
    let count = if call.inputs.len() > 3 { 3 } else { 2 };
    (&call.inputs[..count], &call.inputs[count])
}

impl Body for Backward {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let (operands, gradient) = operands_and_gradient(call);
        gradient.expect_shape("the gradient", &self.0(call)?.output_shape(Operands::of(operands))?)?;
        Ok(operands.iter().map(|operand| operand.like(gradient.dtype)).collect())
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (operands, gradient) = operands_and_gradient(call);
        self.0(call)?.backward(Operands::of(operands), gradient, Operands::of(&outputs[..operands.len()]))
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

/// The inputs are the image's shape, the weights and the gradient of a `conv2d`.
struct InputGradient {
    /// The input whose dtype the result has.
    typed_like: usize,
}

impl Body for InputGradient {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let [sizes, weights, gradient] = call.take()?;
        ensure!(sizes.shape[..] == [4], "the image's shape must be a vector of 4 sizes, but is {sizes}");
        let sizes = sizes.to_vec::<i64>()?;
        let shape: Option<Shape> = sizes.iter().map(|&size| size.try_into().ok()).collect();
        let shape = shape.ok_or_else(|| invalid!("the image's shape {sizes:?} has a negative size"))?;
        // One element, broadcast to the shape, stands in for the image while the other operands are checked.
        let input = &Tensor::empty(DType::U8, &[])?.broadcast_to(&shape)?;
        let output = ordinary::<2>(call)?.output_shape(Operands { input, weights, bias: None })?;
        gradient.expect_shape("the gradient", &output)?;
        Ok(smallvec![Layout::ordered(call.inputs[self.typed_like].dtype, &shape, gradient.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [_, weights, gradient] = call.take()?;
        ordinary::<2>(call)?.input_gradient(weights, gradient, &outputs[0])
    }
}
