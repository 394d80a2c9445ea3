//! Ops that limit values or norms.

use crate::array::{Axes, Tensor, normalize_axes};
use crate::compute::{Fold, Map, Operand, Reduce, Term, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Direct, Layouts, Tensors, ops, shapes};

ops! {
    "clipbyvalue" | "ClipByValue": -2 -> 1, in_place, floats -2 => Direct(shapes::like_input, clip_by_value);
    "clipbynorm":                   1 -> 1, in_place, floats 1  => Norm::Whole;
    "clipbyavgnorm":               -1 -> 1, in_place, floats -2 => Norm::PerElement;
    "clipbynorm_bp":                2 -> 1,           floats 1  => Composed(|call| Norm::Whole.gradient(call));
    "clipbyavgnorm_bp":            -2 -> 1,           floats -1 => Composed(|call| Norm::PerElement.gradient(call));
    "clip_by_global_norm":          1 -> 2, in_place, floats 1  => Composed(clip_by_global_norm);
}

const SUM_OF_SQUARES: Reduce = Reduce::new(Fold::Sum).of(Term::Square);

/// The bounds are the floating-point arguments, or else two more inputs.
fn clip_by_value(call: &Call, outputs: &[Tensor]) -> Result<()> {
    if call.floats.is_empty() {
        let [x, low, high] = call.take()?;
        return Map::new(formula::Minimum).of(&x.maximum(low)?).of(high).write(&outputs[0]);
    }
    let [low, high] = call.floats_from(0)?;
    ensure!(low < high || outputs[0].is_empty(), "the lower bound {low} must be below the upper bound {high}");
    Map::new(formula::Clamp).of(call.input(0)?).parameters([low, high]).write(&outputs[0])
}

/// A reduction of squares, in a type that 16-bit floats cannot overflow.
fn wide(reduce: Reduce, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let result = Tensor::empty(x.dtype.floating().widened(), &x.reduced_shape(axes, true))?;
    reduce.write(x, axes, &result)?;
    Ok(result)
}

/// The factor that brings a norm down to the limit, or 1 if it is not above it.
fn factor(norm: &Tensor, limit: Operand) -> Result<Tensor> {
    norm.greater(limit)?.choose(&norm.rdiv(limit)?, 1)
}

/// The quantity that is clipped.
#[derive(Clone, Copy)]
enum Norm {
    Whole,
    /// The norm over the number of elements.
    PerElement,
}

impl Norm {
    /// The axes, and the norm and the factor of each sub-array. The limit and the axes are arguments, or the
    /// inputs from `first_option` on.
    fn measure(self, call: &Call, first_option: usize) -> Result<(Axes, Tensor, Tensor)> {
        let x = call.input(0)?;
        let limit = call.optional(first_option).map_or_else(|| call.float(0).map(Operand::from), |x| Ok(x.into()))?;
        let axes = normalize_axes(&call.list(first_option + 1)?, x.rank())?;
        let norm = wide(SUM_OF_SQUARES.root(), x, &axes)?;
        let factor = match self {
            Self::Whole => factor(&norm, limit)?,
            Self::PerElement => factor(&norm.div(x.pick(&axes).len())?, limit)?,
        };
        Ok((axes, norm, factor))
    }

    /// Where the norm is clipped, scaling x changes nothing, so the gradient has no component along x.
    fn gradient(self, call: &Call) -> Result<Tensors> {
        let [x, gradient] = call.take()?;
        let (axes, norm, factor) = self.measure(call, 2)?;
        gradient.expect_shape("the gradient", &x.shape)?;
        let direction = x.cast(norm.dtype)?.zip(formula::SafeDivide, &norm)?;
        let radial = direction.mul(gradient)?.sum(&axes, true)?.mul(&factor.less(1)?)?;
        let result = direction.mul(&radial)?.rsub(gradient)?.mul(&factor)?;
        Ok(vec![result.with_order(gradient.order).cast(gradient.dtype)?])
    }
}

impl Body for Norm {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (_, _, factor) = self.measure(call, 1)?;
        Map::new(formula::Multiply).of(call.input(0)?).of(&factor).write(&outputs[0])
    }
}

/// Scales all the inputs alike. The last output is their joint norm.
fn clip_by_global_norm(call: &Call) -> Result<Tensors> {
    let squares = |x: &Tensor| wide(SUM_OF_SQUARES, x, &x.all_axes())?.reshape(&[]);
    let first = call.input(0)?;
    let norm = call.inputs[1..].iter().try_fold(squares(first)?, |total, x| total.add(&squares(x)?))?.sqrt()?;
    let factor = factor(&norm, call.float(0)?.into())?;
    let scaled = call.inputs.iter().map(|x| Map::new(formula::Multiply).of(x).of(&factor).run_as(x.dtype));
    scaled.chain([norm.cast(first.dtype)]).collect()
}
