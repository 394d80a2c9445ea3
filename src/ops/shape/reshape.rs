//! Ops that give the same elements another shape. Each is a view, which is then copied to the output.

use smallvec::smallvec;

use crate::array::{Axes, Layout, Order, Shape, Tensor, axis_index, normalize_axes};
use crate::compute::launch::copy_if_overlapping;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "reshape":                  1 -> 1, ints -2           => Composed(reshape);
    "reshapeas" | "reshape_as": 2 -> 1                    => Composed(reshape_as);
    "set_shape":                2 -> 1, in_place          => Composed(set_shape);
    "flatten_2d":               1 -> 1, ints -2           => Composed(flatten_2d);
    "expand_dims":              1 -> 1, ints -2           => Composed(expand_dims);
    "squeeze":                  1 -> 1, ints -2           => Composed(squeeze);
    "permute":                  1 -> 1, in_place, ints -2 => Composed(permute);
    "transpose":                1 -> 1                    => Composed(permute);
    "order":                    1 -> 1, ints 1            => Composed(order);
    "broadcast_to":             2 -> 1                    => Composed(broadcast);
    "tile_to_shape":            1 -> 1, ints -1           => Composed(broadcast);
    "tile_to_shape_bp":         2 -> 1, in_place, ints -1 => Composed(broadcast_gradient);
    "meshgrid":                -1 -> -1                   => Composed(meshgrid);
    "flatten":                 -1 -> 1, ints 1            => Direct(flatten_shape, flatten);
}

/// Splits off the negated letter of an order, with which a list of sizes may start.
fn split_order(list: &[i64]) -> (Option<Order>, &[i64]) {
    match [Order::C, Order::F].into_iter().find(|order| list.first() == Some(&-order.code())) {
        Some(order) => (Some(order), &list[1..]),
        None => (None, list),
    }
}

/// Resolves the one size that may be given as -1.
fn complete_shape(x: &Tensor, sizes: &[i64]) -> Result<Shape> {
    let unknown: Axes = (0..sizes.len()).filter(|&axis| sizes[axis] == -1).collect();
    ensure!(unknown.len() <= 1, "only one size can be -1, but the shape is {sizes:?}");
    let mut shape =
        shapes::from_sizes(&sizes.iter().map(|&size| if size == -1 { 1 } else { size }).collect::<Vec<_>>())?;
    if let [axis] = unknown[..] {
        // When both shapes have a zero, the other sizes still determine the unknown one.
        let nonzero = |shape: &[usize]| shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
        shape[axis] = if shape.contains(&0) { nonzero(&x.shape) } else { x.len() } / nonzero(&shape);
    }
    let fits = Layout::new(x.dtype, &shape).len() == x.len();
    ensure!(fits, "cannot reshape {x} to {sizes:?}: the numbers of elements differ");
    Ok(shape)
}

/// Elements are always taken in c order. The order that is asked for only lays out the result.
fn reshape(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let list = call.list(1)?;
    let (listed_order, sizes) = split_order(&list);
    let order = split_order(call.ints).0.or(listed_order).unwrap_or(Order::C);
    Ok(vec![x.reshape(&complete_shape(x, sizes)?)?.with_order(order)])
}

fn reshape_as(call: &Call) -> Result<Tensors> {
    let [x, model] = call.take()?;
    Ok(vec![x.reshape(&model.shape)?.with_order(model.order)])
}

fn set_shape(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    Ok(vec![x.reshape(&complete_shape(x, &call.list(1)?)?)?.with_order(x.order)])
}

/// The axes before the given one become the rows, and the rest the columns.
fn flatten_2d(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let axis = call.int(0)?;
    let (rows, columns) =
        x.shape.split_at(if axis == x.rank() as i64 { x.rank() } else { axis_index(axis, x.rank())? });
    Ok(vec![x.reshape(&[rows.iter().product(), columns.iter().product()])?.with_order(x.order)])
}

fn expand_dims(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    if x.shapeless {
        return Ok(vec![x.reshape(&[0])?]);
    }
    let axis = match x.rank() {
        0 => 0,
        rank => axis_index(if call.ints.is_empty() { call.input(1)?.item()? } else { call.int(0)? }, rank + 1)?,
    };
    Ok(vec![x.unsqueeze(axis)?])
}

/// Drops those of the listed axes that have size 1. With no list, all are candidates.
fn squeeze(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let listed = if call.ints.is_empty() { call.axes(1, x)? } else { normalize_axes(call.ints, x.rank())? };
    let mut dropped = listed.into_iter().rev().filter(|&axis| x.shape[axis] == 1);
    Ok(vec![dropped.try_fold(x.clone(), |rest, axis| rest.squeeze(axis))?])
}

/// With no list of axes, reverses them.
fn permute(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let list = call.list(1)?;
    Ok(vec![match list[..] {
        _ if x.shapeless => x.clone(),
        [] => x.transpose(),
        _ => x.permute(&list.iter().map(|&axis| axis_index(axis, x.rank())).collect::<Result<Axes>>()?)?,
    }])
}

fn order(call: &Call) -> Result<Tensors> {
    Ok(vec![call.input(0)?.with_order(if call.is_set(0)? { Order::F } else { Order::C })])
}

fn broadcast(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let shape = shapes::from_sizes(&call.list(1)?)?;
    ensure!(x.rank() <= shape.len(), "cannot broadcast {x} to shape {shape:?}, which has fewer axes");
    Ok(vec![x.broadcast_to(&shape)?])
}

fn broadcast_gradient(call: &Call) -> Result<Tensors> {
    let [x, gradient] = call.take()?;
    Ok(vec![gradient.sum_to(&x.shape)?.with_order(x.order)])
}

/// Input i varies along axis i of its output. The first two axes swap, unless the integer argument is 0.
fn meshgrid(call: &Call) -> Result<Tensors> {
    let shape: Shape = call.inputs.iter().map(|x| x.len()).collect();
    let is_cartesian = shape.len() > 1 && (call.ints.is_empty() || call.is_set(0)?);
    let grid = |(axis, x): (usize, &Tensor)| {
        let line: Shape = (0..shape.len()).map(|other| if other == axis { x.len() } else { 1 }).collect();
        let grid = x.reshape(&line)?.broadcast_to(&shape)?;
        if is_cartesian { grid.swap_axes(0, 1) } else { Ok(grid) }
    };
    call.inputs.iter().enumerate().map(grid).collect()
}

fn flatten_shape(call: &Call) -> Result<Layouts> {
    let first = call.input(0)?;
    match call.inputs.iter().find(|x| x.dtype != first.dtype) {
        Some(other) => Err(invalid!("cannot join {first} and {other}: their types must be equal")),
        None => Ok(smallvec![Layout::new(first.dtype, &[call.inputs.iter().map(|x| x.len()).sum()])]),
    }
}

/// All inputs end to end, each in the order whose letter is the integer argument.
fn flatten(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let order = call.order(0)?;
    let output = &outputs[0];
    let parts = call.inputs.iter().map(|x| copy_if_overlapping(x, output)).collect::<Result<Vec<_>>>()?;
    let mut start = 0;
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let part = if order == Order::F { part.transpose() } else { Tensor::clone(part) };
        // Any shape is a view of a vector.
        output.narrow(0, start, part.len())?.reshape(&part.shape)?.assign(&part)?;
        start += part.len();
    }
    Ok(())
}
