//! Elementwise ops of two arrays, which broadcast by NumPy's rule.

use smallvec::smallvec;

use crate::array::{Layout, Tensor, broadcast_shapes};
use crate::compute::{Formula, Map, formula};
use crate::error::Result;
use crate::ops::custom::{Body, Call, Layouts, ops};

ops! {
    "add":                        2 -> 1 => Zip(formula::Add);
    "subtract" | "Sub" | "sub":   2 -> 1 => Zip(formula::Subtract);
    "multiply" | "Mul":           2 -> 1 => Zip(formula::Multiply);
    "divide" | "Div":             2 -> 1 => Zip(formula::Divide);
}

/// One formula of the first two inputs. The result has the first one's type.
pub struct Zip(pub Formula);

impl Body for Zip {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let [x, y] = call.take()?;
        if x.shapeless || y.shapeless {
            return Ok(smallvec![Layout::shapeless(x.dtype)]);
        }
        let shape = broadcast_shapes(&x.shape, &y.shape)?;
        let order = if x.len() == 1 { y.order } else { x.order };
        Ok(smallvec![Layout::ordered(x.dtype, &shape, order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, y] = call.take()?;
        if outputs[0].is_empty() { Ok(()) } else { Map::new(self.0).of(x).of(y).write(&outputs[0]) }
    }
}
