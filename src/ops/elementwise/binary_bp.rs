//! The gradients of the elementwise ops of two arrays. The inputs are x, y and the gradient of the result.

use self::Slope::*;
use crate::array::{Axes, Tensor, broadcast_shapes};
use crate::compute::formula::*;
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Fold, Formula, Map, Reduce, Term};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, ops, shapes};

ops! {
    "add_bp":             3 -> 2 => Slopes(One, One);
    "subtract_bp":        3 -> 2 => Slopes(One, MinusOne);
    "reversesubtract_bp": 3 -> 2 => Slopes(MinusOne, One);
    "squaredsubtract_bp": 3 -> 2 => Slopes(By(SquaredDifferenceGradient), By(SquaredDifferenceGradient));
    "multiply_bp":        3 -> 2 => Slopes(Other, Other);
    "divide_bp":          3 -> 2 => Slopes(OverOther, By(DivisorGradient));
    "realdiv_bp":         3 -> 2 => Slopes(OverOther, By(DivisorGradient));
    "reversedivide_bp":   3 -> 2 => Slopes(By(DivisorGradient), OverOther);
    "floordiv_bp":        3 -> 2 => Slopes(Zero, Zero);
    "floormod_bp":        3 -> 2 => Slopes(One, By(ModulusGradient));
    "mod_bp":             3 -> 2 => Slopes(One, By(ModulusGradient));
    "reversemod_bp":      3 -> 2 => Slopes(Zero, Zero);
    "Pow_bp":             3 -> 2 => Slopes(By(BaseGradient), By(ExponentGradient));
    "maximum_bp":         3 -> 2 => Slopes(By(MaximumGradient), By(MaximumGradient));
    "minimum_bp":         3 -> 2 => Slopes(By(MinimumGradient), By(MinimumGradient));
    "assign_bp":          3 -> 2 => Slopes(Zero, One);
}

/// The derivative of an op by one of its operands. The simple ones read no more arrays than they need.
#[derive(Clone, Copy)]
enum Slope {
    Zero,
    One,
    MinusOne,
    /// The other operand.
    Other,
    OverOther,
    /// A formula of this operand, the other, and the gradient.
    By(Formula),
}

impl Slope {
    /// Writes the gradient times this slope, summed over the axes along which `own` was broadcast.
    fn write(self, own: &Tensor, other: &Tensor, gradient: &Tensor, output: &Tensor) -> Result<()> {
        let strides = shapes::like(own).broadcast_strides(&gradient.shape)?;
        let axes: Axes = (0..gradient.rank()).filter(|&axis| strides[axis] == 0 && gradient.shape[axis] != 1).collect();
        let sum = Reduce::new(Fold::Sum);
        let terms = match self {
            Zero => return output.fill(0),
            One if axes.is_empty() => return output.assign(gradient),
            One => return sum.write(gradient, &axes, output),
            Other if !axes.is_empty() => {
                return sum.of(Term::Product).write_pairs(gradient, Some(other), &axes, output);
            }
            MinusOne => Map::new(Negate).of(gradient),
            Other => Map::new(Multiply).of(gradient).of(other),
            OverOther => Map::new(Divide).of(gradient).of(other),
            By(formula) => Map::new(formula).of(own).of(other).of(gradient),
        };
        if axes.is_empty() {
            terms.write(output)
        } else {
            sum.write(&terms.run_as(output.dtype.widened())?, &axes, output)
        }
    }
}

struct Slopes(Slope, Slope);

impl Body for Slopes {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_inputs::<2>(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, y, gradient] = call.take()?.map(|input| copy_if_overlapping(input, &outputs[0]));
        let x = x?;
        let y = y?;
        let gradient = gradient?;
        let shape = broadcast_shapes(&x.shape, &y.shape)?;
        let fits = gradient.len() == shape.iter().product::<usize>();
        let gradient = if fits { gradient.reshape(&shape)? } else { gradient.broadcast_to(&shape)? };
        self.0.write(&x, &y, &gradient, &outputs[0])?;
        self.1.write(&y, &x, &gradient, &outputs[1])
    }
}
