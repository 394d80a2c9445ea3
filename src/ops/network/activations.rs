//! Activation functions and their gradients.

use crate::array::Tensor;
use crate::compute::{self, Map, formula};
use crate::error::Result;
use crate::ops::custom::{Call, Direct, ops, shapes};

ops! {
    "softmax":              1 -> 1, in_place => Direct(shapes::like_input, softmax);
    "relu_bp" | "ReluGrad": 2 -> 1, in_place => Direct(shapes::like_input, relu_gradient);
}

fn softmax(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    if x.rank() == 0 {
        return outputs[0].fill(1);
    }
    compute::softmax::write(x, call.axis_or(0, -1, x)?, false, &outputs[0])
}

fn relu_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gradient] = call.take()?;
    Map::new(formula::ReluGradient).of(x).of(gradient).parameters([call.float_or(0, 0.0)]).write(&outputs[0])
}
