//! Products over chosen axes.

use super::matmul::spread;
use crate::array::{Axes, Order, Shape, Tensor, axis_index};
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "tensormmul" | "tensordot": 2 -> 1, ints -1 => Composed(contract);
    "tensormmul_bp":            3 -> 2, ints -1 => Composed(contraction_gradients);
    "cross":                    2 -> 1 => Composed(cross);
}

/// An operand of a contraction, with the axes that remain ahead of those that are summed over.
struct Factor {
    axes: Axes,
    kept: Shape,
    summed: Shape,
    /// A row for each position along the kept axes.
    matrix: Tensor,
}

impl Factor {
    /// The integer arguments from `start` on are a count, and then that many axes to sum over.
    fn of(array: &Tensor, call: &Call, start: usize) -> Result<Self> {
        let listed = (1..=call.size(start, "the number of axes")?).map(|offset| call.int(start + offset));
        let summed = listed.map(|axis| axis_index(axis?, array.rank())).collect::<Result<Axes>>()?;
        let kept = array.other_axes(&summed);
        let axes: Axes = kept.iter().chain(&summed).copied().collect();
        ensure!(axes.len() == array.rank(), "the axes {summed:?} of {array} must all differ");
        let [kept, summed] = [kept, summed].map(|axes| array.pick(&axes).shape);
        let matrix = array.permute(&axes)?.reshape(&[kept.iter().product(), summed.iter().product()])?;
        Ok(Self { axes, kept, summed, matrix })
    }

    fn both(call: &Call) -> Result<(Self, Self, Shape)> {
        let [x, y] = call.take()?;
        let a = Self::of(x, call, 0)?;
        let b = Self::of(y, call, 1 + a.summed.len())?;
        ensure!(a.summed == b.summed, "the summed axes have sizes {:?} in {x}, but {:?} in {y}", a.summed, b.summed);
        let shape = a.kept.iter().chain(&b.kept).copied().collect();
        Ok((a, b, shape))
    }

    /// Takes a matrix like this one back to the operand's shape.
    fn restore(&self, matrix: &Tensor) -> Result<Tensor> {
        let mut inverse = self.axes.clone();
        self.axes.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
        matrix.reshape(&[&self.kept[..], &self.summed].concat())?.permute(&inverse)
    }
}

fn contract(call: &Call) -> Result<Tensors> {
    let (a, b, shape) = Factor::both(call)?;
    Ok(vec![a.matrix.matmul(&b.matrix.t()?)?.reshape(&shape)?.with_order(Order::C)])
}

fn contraction_gradients(call: &Call) -> Result<Tensors> {
    let (a, b, shape) = Factor::both(call)?;
    let gradient = spread(call.input(2)?, &shape)?.reshape(&[a.matrix.shape[0], b.matrix.shape[0]])?;
    Ok(vec![a.restore(&gradient.matmul(&b.matrix)?)?, b.restore(&gradient.t()?.matmul(&a.matrix)?)?])
}

/// Of the vectors along the last axis.
fn cross(call: &Call) -> Result<Tensors> {
    let [a, b] = call.take()?;
    ensure!(a.shape.last() == Some(&3), "the last axis must have size 3, but a is {a}");
    b.expect_shape("b", &a.shape)?;
    // Each component of `a * turned(b) - turned(a) * b` is the one before it of the product.
    let following = Tensor::vector::<i32>(&[1, 2, 0])?;
    let turned = |vectors: &Tensor| vectors.gather(a.rank() - 1, &following);
    let term = |x: &Tensor, y: &Tensor| Map::new(formula::Multiply).of(x).of(y).run_as(a.dtype.widened());
    let shifted = Map::new(formula::Subtract).of(&term(&turned(b)?, a)?).of(&term(&turned(a)?, b)?).run_as(a.dtype)?;
    Ok(vec![turned(&shifted)?.with_order(a.order)])
}
