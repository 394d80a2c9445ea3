//! Products over chosen axes.

use super::matmul::spread;
use crate::array::{Axes, Order, Shape, Tensor, axis_index};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Tensors, ops, shapes};

ops! {
    "tensormmul" | "tensordot": 2 -> 1, ints -1 => Composed(contract);
    "tensormmul_bp":            3 -> 2, ints -1 => Composed(contraction_gradients);
    "cross":                    2 -> 1 => Direct(shapes::like_input, cross);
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
fn cross(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let ([a, b], output) = (call.take()?, &outputs[0]);
    ensure!(a.shape.last() == Some(&3), "the last axis must have size 3, but a is {a}");
    b.expect_shape("b", &a.shape)?;
    let (a, b, axis) = (copy_if_overlapping(a, output)?, copy_if_overlapping(b, output)?, a.rank() - 1);
    // Component i is a[j] b[k] - a[k] b[j], where j and k follow i. For the first two, those are evenly spaced.
    for (i, j, k, count) in [(0, 1, 2, 2), (2, 0, 1, 1)] {
        let term = |x: &Tensor, y: &Tensor| {
            let (x, y) = (x.narrow(axis, j, count)?, y.slice(axis, k, count, -2)?);
            Map::new(formula::Multiply).of(&x).of(&y).run_as(a.dtype.widened())
        };
        Map::new(formula::Subtract).of(&term(&a, &b)?).of(&term(&b, &a)?).write(&output.narrow(axis, i, count)?)?;
    }
    Ok(())
}
