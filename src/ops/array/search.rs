//! Ops that find the position of an extreme.

use smallvec::smallvec;

use crate::array::{DType, Layout, Tensor};
use crate::compute::{Fold, Reduce};
use crate::error::Result;
use crate::ops::custom::{Body, Call, Layouts, ops};

ops! {
    "argmax": 1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMax));
    "argmin": 1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMin));
}

/// The axes are the integer arguments or the second input. The first flag keeps them in the shape.
struct Position(Reduce);

impl Body for Position {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        let shape = x.reduced_shape(&call.axes(1, x)?, call.flag_or(0, false));
        Ok(smallvec![Layout::new(call.dtype_or(0, DType::I64), &shape)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let x = call.input(0)?;
        self.0.write(x, &call.axes(1, x)?, &outputs[0])
    }
}
