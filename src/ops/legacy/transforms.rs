//! Elementwise legacy ops of one array.

use std::borrow::Cow;

use super::{Table, conformed, table};
use crate::abi::map::MAP_PARAMETERS;
use crate::array::{DType, Scalar, Tensor};
use crate::compute::Map;
use crate::compute::formula::*;
use crate::ensure;
use crate::error::Result;

table!(STRICT "transform_strict": Formula {
    2 ScaledTanh(2) => ScaledTanh;
    3 Affine(2) => Affine;
    4 TanhDerivative => TanhDerivative;
    5 HardTanhDerivative => HardTanhDerivative;
    6 SigmoidDerivative => SigmoidDerivative;
    7 SoftSignDerivative => SoftsignDerivative;
    8 TanDerivative => TanDerivative;
    9 SELUDerivative => SeluDerivative;
    10 HardSigmoidDerivative => HardSigmoidDerivative;
    11 RationalTanhDerivative => RationalTanhDerivative;
    12 RectifiedTanhDerivative => RectifiedTanhDerivative;
    13 SwishDerivative => SwishDerivative;
    14 ACoshDerivative => AcoshDerivative;
    15 ASinhDerivative => AsinhDerivative;
    16 SinhDerivative => Cosh;
    17 LogSigmoidDerivative => LogSigmoidDerivative;
    18 SpecialDerivative => TimesOneMinus;
    19 Stabilize(1) => Stabilize;
    20 StabilizeFP16 => StabilizeHalf;
    21 CubeDerivative => CubeDerivative;
    22 Cosine => Cos;
    23 Exp => Exp;
    24 Log => Log;
    25 SetRange(2) => SetRange;
    26 Sigmoid => Sigmoid;
    27 Sin => Sin;
    28 SoftPlus => Softplus;
    29 Tanh => Tanh;
    30 ACos => Acos;
    31 ASin => Asin;
    32 ATan => Atan;
    33 HardTanh => HardTanh;
    34 SoftSign => Softsign;
    36 HardSigmoid => HardSigmoid;
    37 RationalTanh => RationalTanh;
    38 RectifiedTanh => RectifiedTanh;
    39 Sinh => Sinh;
    40 Cosh => Cosh;
    41 Tan => Tan;
    42 SELU => Selu;
    43 Swish => Swish;
    44 Log1p => Log1p;
    45 Erf => Erf;
    46 ACosh => Acosh;
    47 ASinh => Asinh;
    48 Rint => RoundToEven;
    49 LogSigmoid => LogSigmoid;
    50 Erfc => Erfc;
    51 Expm1 => Expm1;
    52 ATanh => Atanh;
    53 GELU => Gelu;
    54 GELUDerivative => GeluDerivative;
    55 PreciseGELU => PreciseGelu;
    56 PreciseGELUDerivative => PreciseGeluDerivative;
    57 Mish => Mish;
    58 MishDerivative => MishDerivative;
});

table!(SAME "transform_same": Formula {
    0 Abs => Abs;
    1 Sign => Sign;
    2 Ones => Ones;
    3 Neg => Negate;
    4 Round => Round;
    5 TimesOneMinus => TimesOneMinus;
    6 Cube => Cube;
    7 OneMinus => OneMinus;
    11 Reciprocal => Reciprocal;
    12 Square => Square;
    13 CompareAndSetTransform(4, condition) => SetWhereMatches;
    15 Identity => Identity;
    17 Ceiling => Ceiling;
    18 Floor => Floor;
    19 ClipByValue(2) => Clamp;
    21 Copy => Identity;
});

table!(ANY "transform_any": Formula {
    0 Assign => Identity;
});

table!(FLOAT "transform_float": Formula {
    1 Sqrt => Sqrt;
    3 RSqrt => ReciprocalSqrt;
});

table!(BOOL "transform_bool": Formula {
    1 IsInf => IsInfinite;
    2 IsNan => IsNan;
    3 IsFinite => IsFinite;
    4 IsInfOrNan => IsNotFinite;
    5 MatchConditionBool(3, condition) => Matches;
    6 IsPositive => IsPositive;
    7 Not => Not;
    8 IsNegative => IsNegative;
});

/// A formula whose parameters are an op's extra arguments. Java pads those of some ops with values that nothing reads.
pub(super) fn with_extras<'a>(formula: Formula, extras: &[Scalar]) -> Map<'a> {
    Map::new(formula).parameters(extras.iter().copied().take(MAP_PARAMETERS))
}

impl Table<Formula> {
    pub fn transform(&self, number: i32, x: &Tensor, extras: &[Scalar], z: &Tensor) -> Result<()> {
        self.run(number, extras, |&formula| {
            if formula.name == Identity.name && z.dtype == DType::Utf8 {
                return assign_strings(x, z);
            }
            // One value serves for every element, as in `array.assign(scalar)`.
            let x = if x.len() == 1 && z.len() > 1 { Cow::Owned(x.reshape(&[])?) } else { conformed(x, z)? };
            if formula.name == Identity.name { z.assign(&x) } else { with_extras(formula, extras).of(&*x).write(z) }
        })
    }
}

/// The target's buffer cannot grow: Java would go on reading its old address after a legacy op.
fn assign_strings(source: &Tensor, target: &Tensor) -> Result<()> {
    let strings = source.to_strings()?;
    let needed = (strings.len() + 1) * DType::I64.size() + strings.iter().map(Vec::len).sum::<usize>();
    let room = target.storage().bytes();
    ensure!(
        strings.is_empty() || needed <= room,
        "the strings need {needed} bytes, but the buffer of {target} has {room}: use dup() instead"
    );
    target.write_strings(&strings)
}
