//! Elementwise ops of two arrays, which broadcast by NumPy's rule.

use smallvec::smallvec;

use crate::array::{DType, Layout, Tensor, broadcast_shapes};
use crate::compute::formula::*;
use crate::compute::{Formula, Map};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops};

ops! {
    "add":                                   2 -> 1 => Zip(Add);
    "subtract" | "Sub" | "sub":              2 -> 1 => Zip(Subtract);
    "reversesubtract" | "RSub":              2 -> 1 => Zip(ReverseSubtract);
    "squaredsubtract" | "squareddifference": 2 -> 1 => Zip(SquaredDifference);
    "multiply" | "Mul":                      2 -> 1 => Zip(Multiply);
    "divide" | "Div":                        2 -> 1 => Zip(Divide);
    "realdiv" | "RealDiv":                   2 -> 1 => Zip(Divide);
    "reversedivide" | "RDiv":                2 -> 1 => Zip(ReverseDivide);
    "divide_no_nan":                         2 -> 1 => Zip(SafeDivide);
    "floordiv":                              2 -> 1 => Zip(FloorDivide);
    "truncatediv":                           2 -> 1 => Zip(TruncateDivide);
    "floormod":                              2 -> 1 => Zip(FloorMod);
    "mod":                                   2 -> 1 => Zip(Mod);
    "reversemod":                            2 -> 1 => Zip(ReverseTruncateMod);
    "Pow":                                   2 -> 1 => Zip(Power);
    "maximum":                               2 -> 1 => Zip(Maximum);
    "minimum":                               2 -> 1 => Zip(Minimum);
    "igamma":                                2 -> 1 => Zip(IGamma);
    "igammac":                               2 -> 1 => Zip(IGammac);
    "tf_atan2":                              2 -> 1 => Direct(zipped_shape, atan2);
    "assign" | "copy" | "set":               2 -> 1 => Direct(zipped_shape, assign);

    "boolean_and":                           2 -> 1 => Zip(IntegerAnd);
    "boolean_or":                            2 -> 1 => Zip(IntegerOr);
    "boolean_xor":                           2 -> 1 => Zip(IntegerXor);

    "equals" | "equal":                      2 -> 1 => Compare(Equal);
    "not_equals":                            2 -> 1 => Compare(NotEqual);
    "less":                                  2 -> 1 => Compare(Less);
    "less_equal":                            2 -> 1 => Compare(LessOrEqual);
    "greater":                               2 -> 1 => Compare(Greater);
    "greater_equal":                         2 -> 1 => Compare(GreaterOrEqual);
}

/// The broadcast of the first two inputs, with the first one's type and the larger one's order.
pub fn zipped_shape(call: &Call) -> Result<Layouts> {
    let [x, y] = call.take()?;
    if x.shapeless || y.shapeless {
        return Ok(smallvec![Layout::shapeless(x.dtype)]);
    }
    let order = if x.rank() < y.rank() || (x.len() == 1 && y.len() > 1) { y.order } else { x.order };
    Ok(smallvec![Layout::ordered(x.dtype, &broadcast_shapes(&x.shape, &y.shape)?, order)])
}

fn zip(formula: Formula, x: &Tensor, y: &Tensor, output: &Tensor) -> Result<()> {
    if output.is_empty() { Ok(()) } else { Map::new(formula).of(x).of(y).write(output) }
}

/// One formula of the first two inputs. The result has the first one's type.
pub struct Zip(pub Formula);

impl Body for Zip {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        zipped_shape(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, y] = call.take()?;
        let output = &outputs[0];
        // ND4J converts y to the type of x first. Between floating-point types that would only lose time and digits.
        if x.dtype == y.dtype || x.dtype.is_float() || output.dtype.is_float() {
            zip(self.0, x, y, output)
        } else {
            zip(self.0, x, &y.cast(x.dtype)?, output)
        }
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

/// A comparison of two inputs of one type.
struct Compare(Formula);

impl Body for Compare {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        Ok(zipped_shape(call)?.iter().map(|layout| layout.like(DType::Bool)).collect())
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, y] = call.take()?;
        let output = &outputs[0];
        ensure!(x.dtype == y.dtype || output.is_empty(), "cannot compare {x} with {y}: their types must be equal");
        zip(self.0, x, y, output)
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

fn atan2(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [y, x] = call.take()?;
    zip(Angle, x, y, &outputs[0])
}

fn assign(call: &Call, outputs: &[Tensor]) -> Result<()> {
    if outputs[0].is_empty() { Ok(()) } else { outputs[0].assign(call.input(1)?) }
}
