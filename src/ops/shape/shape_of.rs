//! Ops that report or calculate shapes. The host knows their results, so a later op can read them without waiting.

use crate::array::{DType, Layout, MAX_RANK, Shape, Tensor, broadcast_shapes, normalize_axes};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, OnHost, Tensors, ops, shapes};

ops! {
    "rank":                                             1 -> 1           => Composed(rank);
    "size":                                             1 -> 1           => Composed(size);
    "size_at":                                          1 -> 1, ints 1   => Composed(size_at);
    "shape_of" | "shape":                               1 -> 1           => Composed(shape_of);
    "shapes_of" | "shape_n":                           -1 -> -1          => Composed(shapes_of);
    "evaluate_reduction_shape":                         2 -> 1           => Composed(reduction_shape);
    "broadcast_dynamic_shape":                          2 -> 1           => OnHost(Composed(broadcast_shape));
    "broadcastgradientargs" | "BroadcastGradientArgs":  2 -> 2, in_place => OnHost(Composed(stretched_axes));
}

/// The shape that Java sees.
fn shown_shape(x: &Tensor) -> &[usize] {
    if x.shapeless { &[] } else { &x.shape }
}

fn rank(call: &Call) -> Result<Tensors> {
    Ok(vec![Tensor::scalar(DType::I32, shown_shape(call.input(0)?).len())?])
}

fn size(call: &Call) -> Result<Tensors> {
    Ok(vec![Tensor::scalar(DType::I64, call.input(0)?.len())?])
}

fn size_at(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    Ok(vec![Tensor::scalar(DType::I64, x.shape[call.axis_or(0, 0, x)?])?])
}

/// The integer argument is the result's type.
fn shape_of(call: &Call) -> Result<Tensors> {
    let shape = shown_shape(call.input(0)?);
    let dtype = if call.ints.is_empty() { DType::I64 } else { call.coded_dtype(0)? };
    Ok(vec![Tensor::from_values(dtype, &[shape.len()], shape)?])
}

fn shapes_of(call: &Call) -> Result<Tensors> {
    call.inputs.iter().map(|x| Tensor::vector(shown_shape(x))).collect()
}

fn shape_in(sizes: &Tensor) -> Result<Shape> {
    ensure!(sizes.len() <= MAX_RANK, "{sizes} is not a shape: ND4J's limit is {MAX_RANK} axes");
    shapes::from_sizes(&sizes.to_vec()?)
}

/// The inputs are a shape and axes. The first flag keeps the axes, and the second asks for at least a matrix.
fn reduction_shape(call: &Call) -> Result<Tensors> {
    let original = Layout::new(DType::I64, &shape_in(call.input(0)?)?);
    let axes = normalize_axes(&call.list(1)?, original.rank())?;
    let mut shape = original.reduced_shape(&axes, call.flag_or(0, false));
    while call.flag_or(1, false) && shape.len() < 2 {
        shape.insert(if axes.first() == Some(&0) { 0 } else { shape.len() }, 1);
    }
    Ok(vec![Tensor::vector(&shape)?])
}

fn broadcast_shape(call: &Call) -> Result<Tensors> {
    let [one, other] = call.take()?;
    let read = |shape: &Tensor| shape.dims::<1>("a shape").and_then(|_| shape_in(shape));
    let shape = broadcast_shapes(&read(one)?, &read(other)?)?;
    Ok(vec![Tensor::from_values(one.dtype, &[shape.len()], &shape)?])
}

/// For each of two shapes, the axes of their broadcast that it lacks or that stretch it.
fn stretched_axes(call: &Call) -> Result<Tensors> {
    let [left, right] = call.take()?;
    let shapes = [shape_in(left)?, shape_in(right)?];
    let full = broadcast_shapes(&shapes[0], &shapes[1])?;
    let axes_of = |shape: &Shape| {
        let added = full.len() - shape.len();
        let axes: Vec<_> = (0..full.len()).filter(|&axis| axis < added || shape[axis - added] != full[axis]).collect();
        Tensor::from_values(left.dtype, &[axes.len()], &axes)
    };
    shapes.iter().map(axes_of).collect()
}
