//! Control flow, and the ops that only pass arrays on. SameDiff runs loops and conditions itself, in Java.

use smallvec::smallvec;

use crate::array::Tensor;
use crate::compute::formula;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Direct, Layouts, Refused, Unary, ops, shapes};

ops! {
    "Switch" | "if" | "switch":        2 -> 2,  in_place => Direct(switch_shapes, switch);
    "noop":                           -2 -> -2, in_place => Nothing;
    "expose" | "Enter" | "enter":     -2 -> -2, in_place => Composed(|call| Ok(call.inputs.to_vec()));
    "stop_gradient" | "StopGradient":  1 -> 1,  in_place => Unary(formula::Identity);

    "Scope" | "scope" | "Conditional" | "cond" | "While" | "while" | "Return" | "return": 1 -> 1, in_place => Refused;
    "invoke": 2 -> 2 => Refused;
}

fn switch_shapes(call: &Call) -> Result<Layouts> {
    Ok(smallvec![shapes::like(call.input(0)?); 2])
}

/// Copies the first input to output 1 if the second is true, else to output 0. The other is left as it is.
fn switch(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, condition] = call.take()?;
    outputs[usize::from(condition.item::<bool>()?)].assign(x)
}

/// Leaves its outputs as they are, whatever their number and shapes.
struct Nothing;

impl Body for Nothing {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        Ok(call.inputs.iter().map(shapes::like).collect())
    }

    fn write(&self, _: &Call, _: &[Tensor]) -> Result<()> {
        Ok(())
    }

    fn execute(&self, _: &Call) -> Result<()> {
        Ok(())
    }
}
