//! Reductions as custom ops. The axes are the second input or the integer arguments; none means all.

use smallvec::smallvec;

use crate::array::{Layout, Shape, Tensor};
use crate::compute::sort::Sort;
use crate::compute::{Fold, Reduce, Term, formula};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Layouts, Tensors, ops};
use crate::{bail, ensure};

ops! {
    "reduce_sum":       -1 -> 1                    => Total(SUM);
    "reduce_prod":      -1 -> 1                    => Total(Reduce::new(Fold::Product));
    "reduce_max":       -1 -> 1                    => Total(Reduce::new(Fold::Max));
    "reduce_min":       -1 -> 1                    => Total(Reduce::new(Fold::Min));
    "reduce_mean":      -1 -> 1                    => Statistic(|_| SUM.mean());
    "reduce_norm1":     -1 -> 1                    => Statistic(|_| NORM_1);
    "reduce_norm2":     -1 -> 1                    => Statistic(|_| NORM_2);
    "reduce_norm_max":  -1 -> 1                    => Statistic(|_| NORM_MAX);
    "reduce_sqnorm":    -1 -> 1                    => Statistic(|_| SUM.of(Term::Square));
    "reduce_variance":  -1 -> 1                    => Statistic(variance);
    "reduce_stdev":     -1 -> 1                    => Statistic(|call| variance(call).root());
    "reduce_logsumexp": -1 -> 1, ints -2           => Composed(log_sum_exp);
    "norm":              1 -> 1, floats 1, ints -2 => Composed(norm);
    "percentile":        1 -> 1, floats 1, ints -2 => Composed(percentile);
}

const SUM: Reduce = Reduce::new(Fold::Sum);
const NORM_1: Reduce = SUM.of(Term::Abs);
pub const NORM_2: Reduce = SUM.of(Term::Square).root();
const NORM_MAX: Reduce = Reduce::new(Fold::Max).of(Term::Abs);

/// The options come as flags or, in older graphs, as floating-point arguments.
fn option(call: &Call, index: usize) -> bool {
    if call.flags.is_empty() { call.float_or(index, 0.0) != 0.0 } else { call.flag_or(index, false) }
}

pub fn is_unbiased(call: &Call) -> bool {
    option(call, 1)
}

fn variance(call: &Call) -> Reduce {
    Reduce::variance(is_unbiased(call))
}

/// The first option keeps the reduced axes, except that a vector with no axis named always becomes a scalar.
fn reduced_shape(call: &Call) -> Result<Shape> {
    let x = call.input(0)?;
    let keep_axes = option(call, 0) && (x.rank() > 1 || !call.list(1)?.is_empty());
    Ok(x.reduced_shape(&call.axes(1, x)?, keep_axes))
}

/// A reduction whose result has the input's type.
struct Total(Reduce);

impl Body for Total {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        Ok(smallvec![Layout::ordered(x.dtype, &reduced_shape(call)?, x.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let x = call.input(0)?;
        self.0.write(x, &call.axes(1, x)?, &outputs[0])
    }
}

/// A reduction whose result is floating.
struct Statistic(fn(&Call) -> Reduce);

impl Body for Statistic {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        Ok(smallvec![Layout::ordered(x.dtype.floating(), &reduced_shape(call)?, x.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        Total(self.0(call)).write(call, outputs)
    }
}

fn log_sum_exp(call: &Call) -> Result<Tensors> {
    let input = call.input(0)?;
    let axes = call.axes(1, input)?;
    let dtype = input.dtype.floating();
    let x = input.cast(dtype.widened())?;
    // Each sum is taken relative to its own largest term, so that it can neither overflow nor vanish.
    let peak = x.max(&axes, true)?;
    let shift = peak.map(formula::IsFinite)?.choose(&peak, 0)?;
    let result = x.sub(&shift)?.exp()?.sum(&axes, true)?.log()?.add(&shift)?;
    Ok(vec![result.cast(dtype)?.reshape(&reduced_shape(call)?)?.with_order(input.order)])
}

/// The floating-point argument chooses the norm.
fn norm(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let axes = call.axes(1, x)?;
    let norm = match call.float(0)? as i64 {
        0 if axes.len() != 2 => bail!("the Frobenius norm needs two axes, but got axes {axes:?} of {x}"),
        0 | 1 | 3 => NORM_2,
        2 => NORM_1,
        4 => NORM_MAX,
        mode => bail!("the mode must be 0 (Frobenius), 1 or 3 (Euclidean), 2 (sum) or 4 (maximum), but is {mode}"),
    };
    Ok(vec![norm.run(&x.cast(x.dtype.floating())?, &axes, false)?])
}

/// The floating-point arguments are the percentage, which element to take when it falls between two, and whether to
/// keep the axes.
fn percentile(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let percent = call.float(0)?;
    ensure!((0.0..=100.0).contains(&percent), "the percentage must be from 0 to 100, but is {percent}");
    let axes = call.axes(1, x)?;
    let count = x.pick(&axes).len();
    ensure!(count > 0, "{x} has no elements along axes {axes:?}");
    // ND4J counts from the top, and in FLOAT. Both decide which way a tie goes.
    let from_top = (count - 1) as f32 * (1.0 - f64::from(percent as f32) / 100.0) as f32;
    let from_top = match call.float_or(1, 2.0) as i64 {
        0 => from_top.ceil(),
        1 => from_top.floor(),
        2 => from_top.round(),
        rule => bail!("the interpolation must be 0 (lower), 1 (higher) or 2 (nearest), but is {rule}"),
    };
    let kept = x.other_axes(&axes);
    let rows = x.permute(&[&kept[..], &axes[..]].concat())?.reshape(&[x.len() / count, count])?;
    let chosen = Sort::Ascending.values(&rows, 1)?.select(1, (count - 1).saturating_sub(from_top as usize))?;
    Ok(vec![chosen.reshape(&x.reduced_shape(&axes, call.float_or(2, 0.0) != 0.0))?.with_order(x.order)])
}
