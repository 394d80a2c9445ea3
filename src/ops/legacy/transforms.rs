//! Elementwise legacy ops of one array.

use super::{Table, conformed, table};
use crate::array::{Scalar, Tensor};
use crate::compute::Map;
use crate::compute::abi::map::MAP_PARAMETERS;
use crate::compute::formula::*;
use crate::error::Result;

table!(STRICT "transform_strict": Formula {
    13 SwishDerivative => SwishDerivative;
    23 Exp => Exp;
    24 Log => Log;
    26 Sigmoid => Sigmoid;
    27 Sin => Sin;
    28 SoftPlus => Softplus;
    29 Tanh => Tanh;
    33 HardTanh => HardTanh;
    34 SoftSign => Softsign;
    36 HardSigmoid => HardSigmoid;
    37 RationalTanh => RationalTanh;
    38 RectifiedTanh => RectifiedTanh;
    42 SELU => Selu;
    43 Swish => Swish;
    53 GELU => Gelu;
    54 GELUDerivative => GeluDerivative;
    57 Mish => Mish;
    58 MishDerivative => MishDerivative;
});

table!(SAME "transform_same": Formula {
    0 Abs => Abs;
    1 Sign => Sign;
    3 Neg => Negate;
    5 TimesOneMinus => TimesOneMinus;
    6 Cube => Cube;
    13 CompareAndSetTransform => SetWhereMatches;
    18 Floor => Floor;
});

table!(ANY "transform_any": Formula {
    0 Assign => Identity;
});

table!(FLOAT "transform_float": Formula {
    1 Sqrt => Sqrt;
});

table!(BOOL "transform_bool": Formula {
    5 MatchConditionBool => Matches;
    7 Not => Not;
});

/// A formula whose parameters are an op's extra arguments. Java pads those of some ops with values that nothing reads.
pub(super) fn with_extras<'a>(formula: Formula, extras: &[Scalar]) -> Map<'a> {
    Map::new(formula).parameters(extras.iter().copied().take(MAP_PARAMETERS))
}

impl Table<Formula> {
    pub fn transform(&self, number: i32, x: &Tensor, extras: &[Scalar], z: &Tensor) -> Result<()> {
        self.run(number, |&formula| {
            let x = conformed(x, z)?;
            if formula.name == Identity.name { z.assign(&x) } else { with_extras(formula, extras).of(&*x).write(z) }
        })
    }
}
