//! Softmax, its logarithm and their gradients. The integer argument is the axis, by default the last.

use crate::array::Tensor;
use crate::compute::{Fold, Map, Reduce, Term, formula, softmax};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Planned, ops, shapes};

ops! {
    "softmax":        1 -> 1, in_place => Planned(Direct(shapes::like_input, normalise::<false>));
    "softmax_bp":     2 -> 1, in_place => Direct(shapes::like_input, gradient::<false>);
    "log_softmax":    1 -> 1, in_place => Planned(Direct(shapes::like_input, normalise::<true>));
    "log_softmax_bp": 2 -> 1, in_place => Direct(shapes::like_input, gradient::<true>);
}

fn normalise<const LOGARITHM: bool>(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    ensure!(outputs[0].dtype.is_float(), "the result is {}, but needs a floating-point type", outputs[0]);
    if x.rank() == 0 {
        return outputs[0].fill(if LOGARITHM { 0 } else { 1 });
    }
    softmax::write(x, call.axis_or(0, -1, x)?, LOGARITHM, &outputs[0])
}

fn gradient<const LOGARITHM: bool>(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, gradient] = call.take()?;
    if x.rank() == 0 {
        return outputs[0].fill(0);
    }
    let axis = call.axis_or(0, -1, x)?;
    let wide = x.dtype.floating().widened();
    let gradient = gradient.broadcast_to(&x.shape)?;
    let shares = Tensor::allocate(x.arranged_alike(wide))?;
    softmax::write(x, axis, false, &shares)?;

    let sums = Tensor::empty(wide, &x.reduced_shape(&[axis], true))?;
    let formula = if LOGARITHM {
        Reduce::new(Fold::Sum).write(&gradient, &[axis], &sums)?;
        formula::LogSoftmaxGradient
    } else {
        Reduce::new(Fold::Sum).of(Term::Product).write_pairs(&shares, Some(&gradient), &[axis], &sums)?;
        formula::SoftmaxGradient
    };
    Map::new(formula).of(&shares).of(&gradient).of(&sums).write(&outputs[0])
}
