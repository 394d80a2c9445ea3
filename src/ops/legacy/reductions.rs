//! Legacy reductions of one array.

use super::transforms::with_extras;
use super::{Table, table};
use crate::array::{Axes, DType, Scalar, Tensor, normalize_axes};
use crate::compute::{Fold, Formula, Reduce, Term, formula};
use crate::error::Result;

const SUM: Reduce = Reduce::new(Fold::Sum);
const MAX: Reduce = Reduce::new(Fold::Max);
const MIN: Reduce = Reduce::new(Fold::Min);

table!(REDUCE_SAME "reduce_same": Body {
    0 Sum => |call| call.fold(SUM);
    1 Max => |call| call.fold(MAX);
    2 Min => |call| call.fold(MIN);
    3 Prod => |call| call.fold(Reduce::new(Fold::Product));
    4 ASum => |call| call.fold(SUM.of(Term::Abs));
    5 AMax => |call| call.fold(MAX.of(Term::Abs));
});

table!(REDUCE_FLOAT "reduce_float": Body {
    0 Mean => |call| call.fold(SUM.mean());
    2 Norm1 => |call| call.fold(SUM.of(Term::Abs));
    3 Norm2 => |call| call.fold(SUM.of(Term::Square).root());
});

table!(REDUCE_BOOL "reduce_bool": Body {
    0 Any => |call| call.fold(SUM.of(Term::NonZero));
    1 All => |call| call.fold(Reduce::new(Fold::Product).of(Term::NonZero));
});

table!(REDUCE_LONG "reduce_long": Body {
    2 MatchCondition => |call| call.fold_test(formula::Matches, SUM);
});

table!(INDEX_REDUCE "index_reduce": Body {
    4 FirstIndex => |call| call.fold_test(formula::Matches, Reduce::new(Fold::First));
    5 LastIndex => |call| call.fold_test(formula::Matches, Reduce::new(Fold::Last));
});

table!(SUMMARY_STATS "summary_stats": Body {
    0 Variance => |call| call.fold(Reduce::variance(call.unbiased));
    1 StandardDeviation => |call| call.fold(Reduce::variance(call.unbiased).root());
});

type Body = fn(&Reduction) -> Result<()>;

pub struct Reduction<'a> {
    pub x: &'a Tensor,
    /// `None` reduces the whole array.
    pub axes: Option<&'a Tensor>,
    pub extras: &'a [Scalar],
    pub unbiased: bool,
    pub z: &'a Tensor,
}

/// The axes of `x` that a legacy op's dimensions array names.
pub(super) fn reduced_axes(axes: Option<&Tensor>, x: &Tensor) -> Result<Axes> {
    normalize_axes(&axes.map_or(Ok(Vec::new()), Tensor::to_vec)?, x.rank())
}

impl Reduction<'_> {
    fn fold(&self, reduce: Reduce) -> Result<()> {
        reduce.write(self.x, &reduced_axes(self.axes, self.x)?, self.z)
    }

    /// Reduces whether each element passes a test, whose parameters are the extra arguments.
    fn fold_test(&self, test: Formula, reduce: Reduce) -> Result<()> {
        let passes = with_extras(test, self.extras).of(self.x).run_as(DType::Bool)?;
        Reduction { x: &passes, ..*self }.fold(reduce)
    }
}

impl Table<Body> {
    pub fn reduce(&self, number: i32, x: &Tensor, axes: Option<&Tensor>, extras: &[Scalar], z: &Tensor) -> Result<()> {
        self.run(number, |body| body(&Reduction { x, axes, extras, unbiased: false, z }))
    }

    pub fn summarise(&self, number: i32, x: &Tensor, axes: Option<&Tensor>, unbiased: bool, z: &Tensor) -> Result<()> {
        self.run(number, |body| body(&Reduction { x, axes, extras: &[], unbiased, z }))
    }
}
