//! The axes over which the gradient of a broadcast is summed.

use crate::array::{Tensor, broadcast_shapes};
use crate::ensure;
use crate::error::Result;
use crate::ops::custom::{Call, Composed, OnHost, Tensors, ops};

ops! {
    "broadcastgradientargs" | "BroadcastGradientArgs": 2 -> 2, in_place => OnHost(Composed(stretched_axes));
}

fn sizes(shape: &Tensor) -> Result<Vec<usize>> {
    let sizes = shape.to_vec::<i64>()?;
    ensure!(sizes.iter().all(|&size| size >= 0), "the shape {sizes:?} has a negative size");
    Ok(sizes.into_iter().map(|size| size as usize).collect())
}

/// For each of two shapes, the axes of their broadcast that it lacks or that stretch it.
fn stretched_axes(call: &Call) -> Result<Tensors> {
    let [left, right] = call.take()?;
    let shapes = [sizes(left)?, sizes(right)?];
    let full = broadcast_shapes(&shapes[0], &shapes[1])?;
    let axes_of = |shape: &Vec<usize>| {
        let added = full.len() - shape.len();
        let axes: Vec<_> = (0..full.len()).filter(|&axis| axis < added || shape[axis - added] != full[axis]).collect();
        Tensor::from_values(left.dtype, &[axes.len()], &axes)
    };
    shapes.iter().map(axes_of).collect()
}
