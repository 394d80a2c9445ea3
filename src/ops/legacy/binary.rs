//! Elementwise legacy ops of two operands. The families differ in how the second one lines up with the first.

use std::borrow::Cow;

use super::transforms::with_extras;
use super::{Table, conformed, spread, table};
use crate::array::{Scalar, Tensor, normalize_axes};
use crate::compute::formula::*;
use crate::ensure;
use crate::error::Result;

table!(PAIRWISE "pairwise": Formula {
    0 Add => Add;
    1 CopyPws => Second;
    2 Divide => Divide;
    3 Multiply => Multiply;
    4 Pow => Power;
    5 ReverseSubtract => ReverseSubtract;
    6 Subtract => Subtract;
    7 MaxPairwise => Maximum;
    8 MinPairwise => Minimum;
    9 Copy2 => Second;
    10 Axpy(1) => Axpy;
    11 ReverseDivide => ReverseDivide;
    12 CompareAndSet(4, condition) => TakeWhereMatches;
    13 CompareAndReplace(4, condition) => ReplaceWhereMatches;
    14 Remainder => Remainder;
    15 FMod => FMod;
    16 Atan2 => Angle;
    17 TruncateDiv => TruncateDivide;
    18 FloorDiv => FloorDivide;
    19 FloorMod => FloorMod;
    20 SquaredSubtract => SquaredDifference;
    21 ReverseMod => ReverseTruncateMod;
    22 SafeDivide => SafeDivide;
    23 Mod => Mod;
    24 RelativeError => RelativeError;
    25 BinaryRelativeError(1) => RelativeErrorAbove;
    26 BinaryMinimumAbsoluteRelativeError(2) => BothErrorsAbove;
    27 LogicalOr => IntegerOr;
    28 LogicalXor => IntegerXor;
    29 LogicalNot => Nand;
    30 LogicalAnd => IntegerAnd;
    31 PowDerivative => PowerDerivative;
    32 LogPoissonLoss => PoissonNll;
    33 LogPoissonLossFull => FullPoissonNll;
    34 AMaxPairwise => AbsMaximum;
    35 AMinPairwise => AbsMinimum;
    36 TruncateMod => TruncateMod;
    37 ReplaceNans => ReplaceNan;
    38 DivideNoNan => SafeDivide;
    39 IGamma => IGamma;
    40 IGammac => IGammac;
});

table!(SCALAR "scalar": Formula {
    0 Add => Add;
    1 Subtract => Subtract;
    2 Multiply => Multiply;
    3 Divide => Divide;
    4 ReverseDivide => ReverseDivide;
    5 ReverseSubtract => ReverseSubtract;
    6 MaxPairwise => Maximum;
    7 ELU => Elu;
    8 ELUDerivative => EluDerivative;
    13 MinPairwise => Minimum;
    14 CopyPws => Second;
    15 Mod => Mod;
    16 ReverseMod => ReverseTruncateMod;
    17 Remainder => Remainder;
    18 FMod => FMod;
    19 TruncateDiv => TruncateDivide;
    20 FloorDiv => FloorDivide;
    21 FloorMod => FloorMod;
    22 SquaredSubtract => SquaredDifference;
    23 SafeDivide => SafeDivide;
    24 AMaxPairwise => AbsMaximum;
    25 AMinPairwise => AbsMinimum;
    26 Atan2 => Angle;
    27 LogicalOr => IntegerOr;
    28 LogicalXor => IntegerXor;
    29 LogicalNot => Nand;
    30 LogicalAnd => IntegerAnd;
    31 Pow => Power;
    32 PowDerivative => PowerDerivative;
    33 CompareAndSet(4, condition) => TakeWhereMatches;
    34 SXELogitsSmoother => SmoothLabel;
    35 LeakyRELU => LeakyRelu;
    36 LeakyRELUDerivative => LeakyReluDerivative;
    37 ReplaceNans => ReplaceNan;
    38 LogX => LogToBase;
    39 RELU => Maximum;
    40 RELU6 => Relu6;
    41 Step => Greater;
    42 LstmClip => ClampMagnitude;
    43 TruncateMod => TruncateMod;
    44 SquaredReverseSubtract => SquaredDifference;
    45 ReversePow => ReversePower;
    46 DivideNoNan => SafeDivide;
    47 IGamma => IGamma;
    48 IGammac => IGammac;
    49 RELUDerivative => Greater;
});

table!(BROADCAST "broadcast": Formula {
    0 Add => Add;
    1 Subtract => Subtract;
    2 Multiply => Multiply;
    3 Divide => Divide;
    4 ReverseDivide => ReverseDivide;
    5 ReverseSubtract => ReverseSubtract;
    6 CopyPws => Second;
    7 Pow => Power;
    13 MinPairwise => Minimum;
    14 MaxPairwise => Maximum;
    15 AMinPairwise => AbsMinimum;
    16 AMaxPairwise => AbsMaximum;
    17 SquaredSubtract => SquaredDifference;
    18 FloorMod => FloorMod;
    19 FloorDiv => FloorDivide;
    20 ReverseMod => ReverseTruncateMod;
    21 SafeDivide => SafeDivide;
    22 Mod => Mod;
    23 TruncateDiv => TruncateDivide;
    26 Atan2 => Angle;
    27 LogicalOr => IntegerOr;
    28 LogicalXor => IntegerXor;
    29 LogicalNot => Nand;
    30 LogicalAnd => IntegerAnd;
    31 DivideNoNan => SafeDivide;
    32 IGamma => IGamma;
    33 IGammac => IGammac;
    34 PowDerivative => PowerDerivative;
});

table!(PAIRWISE_BOOL "pairwise_bool": Formula {
    0 EqualTo => Equal;
    1 GreaterThan => Greater;
    2 LessThan => Less;
    3 Epsilon => AlmostEqual;
    4 GreaterThanOrEqual => GreaterOrEqual;
    5 MatchCondition(3, condition) => MatchesOperand;
    6 NotEqualTo => NotEqual;
    7 And => And;
    8 Or => Or;
    9 Xor => Xor;
    10 Not => NotEqual;
    11 LessThanOrEqual => LessOrEqual;
});

// The three boolean families number their ops alike.
pub static SCALAR_BOOL: Table<Formula> = Table { family: "scalar_bool", rows: PAIRWISE_BOOL.rows };
pub static BROADCAST_BOOL: Table<Formula> = Table { family: "broadcast_bool", rows: PAIRWISE_BOOL.rows };

/// How y lines up with x.
#[derive(Clone, Copy)]
pub enum Pairing<'a> {
    /// Element by element.
    Elements,
    /// One value for all.
    Scalar,
    /// One value for each sub-array along these axes.
    ScalarAlong(&'a [i64]),
    /// The same values for each sub-array along these axes.
    Along(&'a [i64]),
}

impl Pairing<'_> {
    fn align<'y>(self, y: &'y Tensor, z: &Tensor) -> Result<Cow<'y, Tensor>> {
        let resolve = |axes| normalize_axes(axes, z.rank());
        match self {
            Self::Scalar => {
                ensure!(y.len() == 1, "the scalar must have one element, but is {y}");
                Ok(Cow::Borrowed(y))
            }
            _ if y.len() == 1 => Ok(Cow::Borrowed(y)),
            Self::Elements if y.len() < z.len() && y.broadcast_strides(&z.shape).is_ok() => Ok(Cow::Borrowed(y)),
            Self::Elements => conformed(y, z),
            Self::ScalarAlong(axes) => spread(y, z, &z.other_axes(&resolve(axes)?)).map(Cow::Owned),
            Self::Along(axes) => spread(y, z, &resolve(axes)?).map(Cow::Owned),
        }
    }
}

impl Table<Formula> {
    pub fn combine(&self, number: i32, [x, y, z]: [&Tensor; 3], pairing: Pairing, extras: &[Scalar]) -> Result<()> {
        self.run(number, extras, |&formula| {
            if x.is_empty() && z.is_empty() {
                return Ok(());
            }
            let x = conformed(x, z)?;
            let y = pairing.align(y, z)?;
            // A copy must not read x, which is often the uninitialised output.
            if formula.name == Second.name {
                z.assign(&y)
            } else {
                with_extras(formula, extras).of(&*x).of(&*y).write(z)
            }
        })
    }

    /// [`Pairing::Scalar`] for a scalar of x's type that is in no array.
    pub fn combine_with_value(&self, number: i32, x: &Tensor, y: Scalar, extras: &[Scalar], z: &Tensor) -> Result<()> {
        self.run(number, extras, |&formula| match &*conformed(x, z)? {
            _ if z.is_empty() => Ok(()),
            _ if formula.name == Second.name => z.fill(y),
            x => with_extras(formula, extras).of(x).of(y).write(z),
        })
    }
}
