//! Legacy reductions of one array.

use std::f64::consts::LN_2;

use super::transforms::with_extras;
use super::{Table, table};
use crate::array::{DType, Scalar, Tensor, normalize_axes};
use crate::compute::formula::*;
use crate::compute::launch::real_type;
use crate::compute::{Fold, Map, Reduce, Term};
use crate::error::Result;

const SUM: Reduce = Reduce::new(Fold::Sum);
const MAX: Reduce = Reduce::new(Fold::Max);
const MIN: Reduce = Reduce::new(Fold::Min);
const ANY: Reduce = SUM.of(Term::NonZero);
const ALL: Reduce = Reduce::new(Fold::Product).of(Term::NonZero);
const ARGMAX: Reduce = Reduce::new(Fold::ArgMax);
const ARGMIN: Reduce = Reduce::new(Fold::ArgMin);

table!(REDUCE_SAME "reduce_same": Body {
    0 Sum => |call| call.fold(SUM);
    1 Max => |call| call.fold(MAX);
    2 Min => |call| call.fold(MIN);
    3 Prod => |call| call.fold(Reduce::new(Fold::Product));
    4 ASum => |call| call.fold(SUM.of(Term::Abs));
    5 AMax => |call| call.largest_magnitude();
    6 AMin => |call| call.fold(MIN.of(Term::Abs));
    7 ReduceSameBenchmarkOp => |call| call.fold_terms(BenchmarkTerm, SUM);
});

table!(REDUCE_FLOAT "reduce_float": Body {
    0 Mean => |call| call.fold(SUM.mean());
    1 AMean => |call| call.fold(SUM.of(Term::Abs).mean());
    2 Norm1 => |call| call.fold(SUM.of(Term::Abs));
    3 Norm2 => |call| call.fold(SUM.of(Term::Square).root());
    4 NormMax => |call| call.largest_magnitude();
    5 NormFrobenius => |call| call.fold(SUM.of(Term::Square).root());
    6 NormP(1) => |call| call.norm(call.extras[0].to());
    7 SquaredNorm => |call| call.fold(SUM.of(Term::Square));
    8 Entropy => |call| call.z.assign(&call.entropy()?);
    9 LogEntropy => |call| Map::new(Log).of(&call.entropy()?).write(call.z);
    10 ShannonEntropy => |call| Map::new(Divide).of(&call.entropy()?).of(LN_2).write(call.z);
    12 ReduceFloatBenchmarkOp => |call| call.fold_terms(BenchmarkTerm, SUM.mean());
});

table!(REDUCE_BOOL "reduce_bool": Body {
    0 Any => |call| call.fold(ANY);
    1 All => |call| call.fold(ALL);
    2 IsFinite => |call| call.fold_test(IsFinite, ALL);
    3 IsInfOrNan => |call| call.fold_test(IsNotFinite, ANY);
    4 IsNan => |call| call.fold_test(IsNan, ANY);
    5 IsInf => |call| call.fold_test(IsInfinite, ANY);
    6 IsPositive => |call| call.fold_test(IsPositive, ANY);
    7 IsNegative => |call| call.fold_test(IsNegative, ANY);
});

table!(REDUCE_LONG "reduce_long": Body {
    0 CountNonZero => |call| call.fold(SUM.of(Term::NonZero));
    1 CountZero => |call| call.fold(SUM.of(Term::Zero));
    2 MatchCondition(3, condition) => |call| call.fold_test(Matches, SUM);
});

table!(INDEX_REDUCE "index_reduce": Body {
    0 IndexMax => |call| call.fold(ARGMAX);
    1 IndexMin => |call| call.fold(ARGMIN);
    2 IndexAbsoluteMax => |call| call.fold(ARGMAX.of(Term::Abs));
    3 IndexAbsoluteMin => |call| call.fold(ARGMIN.of(Term::Abs));
    4 FirstIndex(3, condition) => |call| call.fold_test(Matches, Reduce::new(Fold::First));
    5 LastIndex(3, condition) => |call| call.fold_test(Matches, Reduce::new(Fold::Last));
});

table!(SUMMARY_STATS "summary_stats": Body {
    0 Variance => |call| call.fold(Reduce::variance(call.unbiased));
    1 StandardDeviation => |call| call.fold(Reduce::variance(call.unbiased).root());
});

pub type Body = fn(&Reduction) -> Result<()>;

pub struct Reduction<'a> {
    pub x: &'a Tensor,
    /// An empty list reduces the whole array.
    pub axes: &'a [i64],
    pub extras: &'a [Scalar],
    pub unbiased: bool,
    pub z: &'a Tensor,
}

impl Reduction<'_> {
    fn fold(&self, reduce: Reduce) -> Result<()> {
        reduce.write(self.x, &normalize_axes(self.axes, self.x.rank())?, self.z)
    }

    /// Reduces whether each element passes a test, whose parameters are the extra arguments.
    fn fold_test(&self, test: Formula, reduce: Reduce) -> Result<()> {
        let passes = with_extras(test, self.extras).of(self.x).run_as(DType::Bool)?;
        Reduction { x: &passes, ..*self }.fold(reduce)
    }

    /// Reduces a formula of each element.
    fn fold_terms(&self, formula: Formula, reduce: Reduce) -> Result<()> {
        let terms = Map::new(formula).of(self.x).run_as(real_type(self.x.dtype))?;
        Reduction { x: &terms, ..*self }.fold(reduce)
    }

    /// A sum in the output's shape, but not yet rounded to its type.
    fn sum(&self, terms: Map) -> Result<Tensor> {
        let terms = terms.run_as(real_type(self.x.dtype))?;
        let sum = Tensor::empty(terms.dtype, &self.z.shape)?;
        Reduction { x: &terms, z: &sum, ..*self }.fold(SUM)?;
        Ok(sum)
    }

    fn largest_magnitude(&self) -> Result<()> {
        self.fold(if self.x.is_empty() { SUM } else { MAX.of(Term::Abs) })
    }

    fn norm(&self, order: f64) -> Result<()> {
        let magnitudes = Map::new(Abs).of(self.x).run_as(real_type(self.x.dtype))?;
        let sum = self.sum(Map::new(Power).of(&magnitudes).of(order))?;
        Map::new(Power).of(&sum).of(order.recip()).write(self.z)
    }

    /// In nats.
    fn entropy(&self) -> Result<Tensor> {
        self.sum(Map::new(XLogX).of(self.x))?.neg()
    }
}

impl Table<Body> {
    pub fn reduce(&self, number: i32, x: &Tensor, axes: &[i64], extras: &[Scalar], z: &Tensor) -> Result<()> {
        self.run(number, extras, |body| body(&Reduction { x, axes, extras, unbiased: false, z }))
    }

    pub fn summarise(&self, number: i32, x: &Tensor, axes: &[i64], unbiased: bool, z: &Tensor) -> Result<()> {
        self.run(number, &[], |body| body(&Reduction { x, axes, extras: &[], unbiased, z }))
    }
}
