//! Ops that find the position of an extreme.

use smallvec::smallvec;

use crate::array::{DType, Layout, Tensor};
use crate::compute::{Fold, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::custom::{Body, Call, Layouts, ops};

ops! {
    "argmax":  1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMax));
    "argmin":  1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMin));
    "argamax": 1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMax).of(Term::Abs));
    "argamin": 1 -> 1, ints -2 => Position(Reduce::new(Fold::ArgMin).of(Term::Abs));
}

/// The axes are the integer arguments or the second input. The first flag keeps those that are named.
struct Position(Reduce);

impl Body for Position {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        let axes = call.axes(1, x)?;
        let names_axes = !call.list(1)?.iter().all(|&axis| axis == i32::MAX.into());
        ensure!(!x.pick(&axes).is_empty(), "{x} has no elements along axes {axes:?}");
        let shape = x.reduced_shape(&axes, call.flag_or(0, false) && names_axes);
        Ok(smallvec![Layout::new(call.dtype_or(0, DType::I64), &shape)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let x = call.input(0)?;
        self.0.write(x, &call.axes(1, x)?, &outputs[0])
    }
}
