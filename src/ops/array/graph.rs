//! Control flow and lists of arrays. SameDiff runs all of these itself, in Java.

use smallvec::smallvec;

use crate::array::Tensor;
use crate::error::Result;
use crate::ops::custom::{Body, Call, Direct, Layouts, Refused, ops, shapes};

ops! {
    "Switch" | "if" | "switch": 2 -> 2, in_place => Direct(switch_shapes, switch);
    "noop": -2 -> -2, in_place => Nothing;

    "Scope" | "scope" | "Conditional" | "cond" | "While" | "while" | "Return" | "return": 1 -> 1, in_place => Refused;

    "create_list" | "TensorArrayCreateV3" | "tensorarraycreatev3" | "TensorArrayV3" | "tensorarrayv3":
        -2 -> 2, ints -2 => Refused;
    "clone_list" | "TensorArrayIdentityV3" | "tensorarrayidentityv3": 1 -> 1          => Refused;
    "delete_list":                                                   -2 -> 1, ints -2 => Refused;
    "gather_list" | "TensorArrayGatherV3" | "tensorarraygatherv3":    2 -> 1, ints -2 => Refused;
    "pick_list":                                                      1 -> 1, ints -2 => Refused;
    "read_list" | "TensorArrayReadV3" | "tensorarrayreadv3":          1 -> 1          => Refused;
    "scatter_list" | "TensorArrayScatterV3" | "tensorarrayscatterv3": 1 -> 1, ints -2 => Refused;
    "size_list" | "TensorArraySizeV3" | "tensorarraysizev3":          1 -> 1          => Refused;
    "split_list" | "TensorArraySplitV3" | "tensorarraysplitv3":       2 -> 1, ints -2 => Refused;
    "stack_list" | "TensorArrayConcatV3" | "tensorarrayconcatv3":     1 -> 1          => Refused;
    "unstack_list":                                                   1 -> 1          => Refused;
    "write_list" | "TensorArrayWriteV3" | "tensorarraywritev3":       2 -> 1, ints -2 => Refused;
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
