//! Elementwise legacy ops of two operands. The families differ in how the second one lines up with the first.

use std::borrow::Cow;

use super::transforms::with_extras;
use super::{Table, conformed, spread, table};
use crate::array::{Scalar, Tensor, normalize_axes};
use crate::compute::formula::*;
use crate::ensure;
use crate::error::Result;

table!(PAIRWISE "pairwise": Formula {
    4 Pow => Power;
    10 Axpy => Axpy;
});

table!(PAIRWISE_BOOL "pairwise_bool": Formula {
    7 And => And;
    8 Or => Or;
});

table!(SCALAR "scalar": Formula {
    0 Add => Add;
    1 Subtract => Subtract;
    2 Multiply => Multiply;
    3 Divide => Divide;
    4 ReverseDivide => ReverseDivide;
    5 ReverseSubtract => ReverseSubtract;
    6 MaxPairwise => Maximum;
    13 MinPairwise => Minimum;
    14 CopyPws => Second;
    18 FMod => FMod;
    31 Pow => Power;
    35 LeakyRELU => LeakyRelu;
    39 RELU => Maximum;
    40 RELU6 => Relu6;
});

table!(SCALAR_BOOL "scalar_bool": Formula {
    1 GreaterThan => Greater;
    2 LessThan => Less;
    4 GreaterThanOrEqual => GreaterOrEqual;
    11 LessThanOrEqual => LessOrEqual;
});

table!(BROADCAST "broadcast": Formula {
    0 Add => Add;
    1 Subtract => Subtract;
    2 Multiply => Multiply;
    3 Divide => Divide;
    6 CopyPws => Second;
    13 MinPairwise => Minimum;
    14 MaxPairwise => Maximum;
});

table!(BROADCAST_BOOL "broadcast_bool": Formula {
    1 GreaterThan => Greater;
    2 LessThan => Less;
    4 GreaterThanOrEqual => GreaterOrEqual;
    11 LessThanOrEqual => LessOrEqual;
});

/// How y lines up with x.
#[derive(Clone, Copy)]
pub enum Pairing<'a> {
    /// Element by element.
    Elements,
    /// One value for all.
    Scalar,
    /// One value for each sub-array along the axes in this array.
    ScalarAlong(&'a Tensor),
    /// The same values for each sub-array along the axes in this array.
    Along(&'a Tensor),
}

impl Pairing<'_> {
    fn align<'y>(self, y: &'y Tensor, z: &Tensor) -> Result<Cow<'y, Tensor>> {
        let resolve = |axes: &Tensor| normalize_axes(&axes.to_vec()?, z.rank());
        match self {
            Self::Scalar => {
                ensure!(y.len() == 1, "the scalar must have one element, but is {y}");
                Ok(Cow::Borrowed(y))
            }
            _ if y.len() == 1 => Ok(Cow::Borrowed(y)),
            Self::Elements => conformed(y, z),
            Self::ScalarAlong(axes) => spread(y, z, &z.other_axes(&resolve(axes)?)).map(Cow::Owned),
            Self::Along(axes) => spread(y, z, &resolve(axes)?).map(Cow::Owned),
        }
    }
}

impl Table<Formula> {
    pub fn combine(&self, number: i32, [x, y, z]: [&Tensor; 3], pairing: Pairing, extras: &[Scalar]) -> Result<()> {
        self.run(number, |&formula| {
            if x.is_empty() && z.is_empty() {
                return Ok(());
            }
            let (x, y) = (conformed(x, z)?, pairing.align(y, z)?);
            // A copy must not read x, which is often the uninitialised output.
            if formula.name == Second.name {
                z.assign(&y)
            } else {
                with_extras(formula, extras).of(&*x).of(&*y).write(z)
            }
        })
    }
}
