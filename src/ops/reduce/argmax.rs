//! Ops that find the position of an extreme.

use smallvec::smallvec;

use crate::array::{DType, Layout, Tensor, normalize_axes};
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "argmax":          1 -> 1, ints -2           => Position(Reduce::new(Fold::ArgMax));
    "argmin":          1 -> 1, ints -2           => Position(Reduce::new(Fold::ArgMin));
    "argamax":         1 -> 1, ints -2           => Position(Reduce::new(Fold::ArgMax).of(Term::Abs));
    "argamin":         1 -> 1, ints -2           => Position(Reduce::new(Fold::ArgMin).of(Term::Abs));
    "ismax" | "IsMax": 1 -> 1, in_place, ints -2 => Direct(shapes::like_input, is_max);
}

/// The axes are the integer arguments or the second input. The first flag keeps those that are named.
struct Position(Reduce);

impl Body for Position {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        let axes = call.axes(1, x)?;
        let names_axes = !call.list(1)?.iter().all(|&axis| axis == i64::from(i32::MAX));
        ensure!(!x.pick(&axes).is_empty(), "{x} has no elements along axes {axes:?}");
        let shape = x.reduced_shape(&axes, call.flag_or(0, false) && names_axes);
        Ok(smallvec![Layout::new(call.dtype_or(0, DType::I64), &shape)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let x = call.input(0)?;
        self.0.write(x, &call.axes(1, x)?, &outputs[0])
    }
}

/// 1 at the first maximum along the axes that the integer arguments name, or along all, and 0 elsewhere.
fn is_max(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let axes = normalize_axes(call.ints, x.rank())?;
    if x.len() <= 1 {
        return outputs[0].fill(1);
    }
    Map::new(formula::Select).of(&x.is_found(Reduce::new(Fold::ArgMax), &axes)?).of(1).of(0).write(&outputs[0])
}
