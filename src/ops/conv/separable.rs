//! A depthwise convolution, and then perhaps a pointwise one. The bias belongs to whichever is last.

use smallvec::{SmallVec, smallvec};

use super::depthwise;
use super::layer::{Layer, Operands};
use crate::array::{Layout, Shape, Tensor};
use crate::compute::launch;
use crate::compute::mixed::Mixed;
use crate::error::Result;
use crate::ops::framework::{Call, Layouts};
use crate::queue::{Mode, dry_run};

/// Where the two formats are among the integer arguments.
const FORMATS: usize = 9;

/// The operands of `sconv2d`, or their gradients.
#[derive(Clone, Copy)]
struct Stages<'a> {
    input: &'a Tensor,
    depth: &'a Tensor,
    point: Option<&'a Tensor>,
    bias: Option<&'a Tensor>,
}

impl<'a> Stages<'a> {
    /// `weights` starts with the depthwise ones. If only one array follows, its rank says which it is.
    fn new(input: &'a Tensor, weights: &'a [Tensor]) -> Self {
        let has_point = weights.len() > 2 || weights.get(1).is_some_and(|next| next.rank() == 4);
        let (point, bias) = if has_point { (weights.get(1), weights.get(2)) } else { (None, weights.get(1)) };
        Self { input, depth: &weights[0], point, bias }
    }

    fn first(self) -> Operands<'a> {
        Operands { input: self.input, weights: self.depth, bias: self.bias.filter(|_| self.point.is_none()) }
    }

    /// Uninitialised room for the first stage's output, in the order that the input and the output have.
    fn middle(self, call: &Call) -> Result<Tensor> {
        let shape = depthwise(call)?.output_shape(self.first())?;
        Tensor::allocate(Layout::ordered(self.depth.dtype, &shape, self.input.order))
    }

    fn output_shape(self, call: &Call) -> Result<Shape> {
        let input = &dry_run::run(|| self.middle(call))?;
        match self.point {
            Some(weights) => {
                Layer::pointwise(call, FORMATS)?.output_shape(Operands { input, weights, bias: self.bias })
            }
            None => Ok(input.shape.clone()),
        }
    }

    fn run_first(self, call: &Call) -> Result<Tensor> {
        let middle = self.middle(call)?;
        depthwise(call)?.forward(self.first(), &middle)?;
        Ok(middle)
    }
}

pub fn shape(call: &Call) -> Result<Layouts> {
    let stages = Stages::new(&call.inputs[0], &call.inputs[1..]);
    Ok(smallvec![Layout::ordered(stages.depth.dtype, &stages.output_shape(call)?, stages.input.order)])
}

pub fn forward(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let stages = Stages::new(&call.inputs[0], &call.inputs[1..]);
    let Some(weights) = stages.point else { return depthwise(call)?.forward(stages.first(), &outputs[0]) };
    let output = &outputs[0];
    let both = || {
        let second = Operands { input: &stages.run_first(call)?, weights, bias: stages.bias };
        Layer::pointwise(call, FORMATS)?.forward(second, output)
    };
    // As one product, both stages are dropped if the result dies unread. It would unpack a packed image, though.
    if output.is_empty() || Mixed::of_images([stages.input])?.is_some() {
        return both();
    }
    let inputs: SmallVec<[_; 4]> = call.inputs.iter().collect();
    launch::product(("separable", call.ints), &inputs, (output, Mode::Overwrite), both)
}

/// The gradient of the output comes second among the inputs, before the weights.
pub fn gradient_shapes(call: &Call) -> Result<Layouts> {
    let stages = Stages::new(&call.inputs[0], &call.inputs[2..]);
    let gradient = &call.inputs[1];
    gradient.expect_shape("the gradient", &stages.output_shape(call)?)?;
    let operands = [stages.input, stages.depth].into_iter().chain(stages.point).chain(stages.bias);
    Ok(operands.map(|operand| operand.like(gradient.dtype)).collect())
}

pub fn backward(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let stages = Stages::new(&call.inputs[0], &call.inputs[2..]);
    let gradient = &call.inputs[1];
    let results = Stages::new(&outputs[0], &outputs[1..outputs.len().min(call.inputs.len() - 1)]);
    let Some((weights, point_gradient)) = stages.point.zip(results.point) else {
        return depthwise(call)?.backward(stages.first(), gradient, results.first());
    };
    // The intermediate result is not needed once the pointwise weights' gradient is known, so its own gradient
    // overwrites it.
    let middle = &stages.run_first(call)?;
    let second = Operands { input: middle, weights, bias: stages.bias };
    let second_results = Operands { input: middle, weights: point_gradient, bias: results.bias };
    Layer::pointwise(call, FORMATS)?.backward(second, gradient, second_results)?;
    depthwise(call)?.backward(stages.first(), middle, results.first())
}
