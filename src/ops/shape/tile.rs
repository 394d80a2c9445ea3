//! Ops that repeat an array or its elements.

use std::iter;

use smallvec::smallvec;

use crate::array::{Axes, Layout, Shape, Tensor, axis_index};
use crate::compute::index::runs;
use crate::compute::scan::Scan;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};
use crate::ops::index::gather::gather_into;
use crate::{ensure, invalid};

ops! {
    "tile":    1 -> 1,           ints -2 => Direct(tile_shape, tile);
    "tile_bp": 2 -> 1,           ints -2 => Composed(tile_gradient);
    "repeat":  1 -> 1, in_place, ints -1 => Direct(repeat_shape, repeat);
}

/// How often an array is laid along each of its axes.
struct Tiling<'a> {
    x: &'a Tensor,
    counts: Shape,
}

impl<'a> Tiling<'a> {
    /// The counts are the integer arguments if there is one for each axis.
    fn of(call: &Call<'a>, input: Option<&Tensor>) -> Result<Self> {
        let x = call.input(0)?;
        let input = input.filter(|_| call.ints.len() != x.rank());
        let counts = input.map_or_else(|| Ok(call.ints.to_vec()), Tensor::to_vec::<i64>)?;
        let fits = counts.len() == x.rank() && counts.iter().all(|&count| count > 0);
        ensure!(fits, "needs a positive count for each axis of {x}, but got {counts:?}");
        Ok(Self { x, counts: shapes::from_sizes(&counts)? })
    }

    fn tiled_shape(&self) -> Shape {
        iter::zip(&self.counts, &self.x.shape).map(|(count, &size)| count.saturating_mul(size)).collect()
    }

    /// The tiled shape with each repeated axis split in two, and the axes of that shape that count tiles.
    fn split_shape(&self) -> (Shape, Axes) {
        let mut shape = Shape::new();
        let mut counting = Axes::new();
        for (&count, &size) in iter::zip(&self.counts, &self.x.shape) {
            if count > 1 {
                counting.push(shape.len());
                shape.push(count);
            }
            shape.push(size);
        }
        (shape, counting)
    }
}

fn tile_shape(call: &Call) -> Result<Layouts> {
    let tiling = Tiling::of(call, call.inputs.get(1))?;
    Ok(smallvec![Layout::ordered(tiling.x.dtype, &tiling.tiled_shape(), tiling.x.order)])
}

fn tile(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let tiling = Tiling::of(call, call.inputs.get(1))?;
    let (shape, counting) = tiling.split_shape();
    let source = counting.iter().try_fold(tiling.x.clone(), |x, &axis| x.unsqueeze(axis))?;
    outputs[0].update_as(&shape, |target| target.assign(&source))
}

fn tile_gradient(call: &Call) -> Result<Tensors> {
    let has_counts = call.inputs.len() > 2;
    let tiling = Tiling::of(call, call.inputs.get(1).filter(|_| has_counts))?;
    let gradient = call.input(1 + usize::from(has_counts))?;
    gradient.expect_shape("the gradient", &tiling.tiled_shape())?;
    let (shape, counting) = tiling.split_shape();
    Ok(vec![gradient.reshape(&shape)?.sum(&counting, false)?.with_order(tiling.x.order).cast(tiling.x.dtype)?])
}

/// One count for all positions along the axis, or one for each. The axis is the last integer argument, and the counts
/// are the second input or the other arguments.
fn counts_and_axis(call: &Call) -> Result<(Shape, usize)> {
    let x = call.input(0)?;
    let (&axis, listed) = call.ints.split_last().ok_or_else(|| invalid!("needs the axis as an integer argument"))?;
    let counts = call.inputs.get(1).map_or_else(|| Ok(listed.to_vec()), Tensor::to_vec::<i64>)?;
    let axis = axis_index(axis, x.rank())?;
    let fits = (counts.len() == 1 || counts.len() == x.shape[axis]) && counts.iter().all(|&count| count >= 0);
    ensure!(fits, "cannot repeat the positions along axis {axis} of {x} by the counts {counts:?}");
    Ok((shapes::from_sizes(&counts)?, axis))
}

fn repeat_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let (counts, axis) = counts_and_axis(call)?;
    let mut shape = x.shape.clone();
    shape[axis] = match counts[..] {
        [count] => count.saturating_mul(shape[axis]),
        _ => counts.iter().fold(0, |total, &count| total.saturating_add(count)),
    };
    Ok(smallvec![Layout::ordered(x.dtype, &shape, x.order)])
}

fn repeat(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let (counts, axis) = counts_and_axis(call)?;
    let output = &outputs[0];
    if let [count] = counts[..] {
        let mut shape = x.shape.clone();
        shape.insert(axis + 1, count);
        return output.update_as(&shape, |target| target.assign(&x.unsqueeze(axis + 1)?));
    }
    let ends = Scan::SUM.run(&Tensor::vector(&counts)?, 0)?;
    gather_into(x, axis, &runs(&ends, output.shape[axis])?, output)
}
