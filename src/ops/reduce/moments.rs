//! Several statistics of one array at once. The axes are the second input, or else the integer arguments.

use crate::array::Tensor;
use crate::compute::{Fold, Reduce, Term};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "moments":               1 -> 2, ints -2  => Composed(moments);
    "sufficient_statistics": 2 -> 3           => Composed(sufficient_statistics);
    "normalize_moments":     3 -> 2, floats 1 => Composed(normalize_moments);
}

/// The mean and the variance of the population. The flag keeps the axes in the shape.
fn moments(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let keep_axes = call.flag_or(0, false);
    let axes = call.axes(1, x)?;
    Ok(vec![x.mean(&axes, keep_axes)?, Reduce::variance(false).run(x, &axes, keep_axes)?])
}

/// The count, the sum and the sum of squares. A floating-point argument is not a shift: it is only handed back.
fn sufficient_statistics(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let axes = call.axes(1, x)?;
    let squares = Reduce::new(Fold::Sum).of(Term::Square).run(x, &axes, false)?;
    let mut results = vec![Tensor::scalar(x.dtype, x.pick(&axes).len())?, x.sum(&axes, false)?, squares];
    results.extend(call.floats.first().map(|&shift| Tensor::scalar(x.dtype, shift)).transpose()?);
    Ok(results)
}

/// The mean and the variance, from a count and the sums of the values and of their squares, less a shift.
fn normalize_moments(call: &Call) -> Result<Tensors> {
    let [count, sums, squares] = call.take()?;
    let count = count.reshape(&[])?;
    let wide = sums.dtype.floating().widened();
    let mean = sums.cast(wide)?.div(&count)?;
    let variance = squares.reshape(&sums.shape)?.cast(wide)?.div(&count)?.sub(&mean.square()?)?;
    [mean.add(call.float_or(0, 0.0))?, variance].iter().map(|moment| moment.cast(sums.dtype.floating())).collect()
}
