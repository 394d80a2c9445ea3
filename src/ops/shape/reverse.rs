//! Ops that reverse or rotate the positions along axes.

use crate::array::{DType, Layout, Order, Shape, Tensor, axis_index, normalize_axes};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::rearrange::join;
use crate::compute::scatter::last_entries;
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Tensors, ops, shapes};
use crate::ops::index::gather::as_indices;

ops! {
    "reverse" | "reverse_v2":                   1 -> 1, in_place, ints -2 => Composed(reverse);
    "reverse_bp":                               2 -> 1,           ints -2 => Composed(reverse_gradient);
    "reverse_sequence":                         2 -> 1,           ints 2  => Composed(reverse_sequence);
    "roll":                                     1 -> 1, in_place          => Direct(shapes::like_input, roll);
    "invert_permutation" | "InvertPermutation": 1 -> 1 => Direct(shapes::like_input, invert_permutation);
}

/// An empty list reverses nothing.
fn reversed(x: &Tensor, axes: &[i64]) -> Result<Tensors> {
    if axes.is_empty() || x.is_empty() {
        return Ok(vec![x.clone()]);
    }
    Ok(vec![normalize_axes(axes, x.rank())?.iter().try_fold(x.clone(), |x, &axis| x.flip(axis))?])
}

fn reverse(call: &Call) -> Result<Tensors> {
    reversed(call.input(0)?, &call.list(1)?)
}

fn reverse_gradient(call: &Call) -> Result<Tensors> {
    let (x, gradient, axes) = match call.inputs {
        [x, axes, gradient] => (x, gradient, axes.to_vec()?),
        _ => (call.input(0)?, call.input(1)?, call.ints.to_vec()),
    };
    gradient.expect_shape("the gradient", &x.shape)?;
    reversed(&gradient.with_order(x.order).cast(x.dtype)?, &axes)
}

/// Reverses the start of each sequence of a batch, as far as its length.
fn reverse_sequence(call: &Call) -> Result<Tensors> {
    let [x, lengths] = call.take()?;
    let time = axis_index(call.int(0)?, x.rank())?;
    let batch = call.axis_or(1, 0, x)?;
    ensure!(time != batch, "the sequences of {x} and their batch cannot both lie along axis {time}");
    lengths.expect_shape("the lengths", &[x.shape[batch]])?;
    let steps = x.shape[time];
    for length in lengths.known_values().unwrap_or_default().into_iter().map(|length| length.to::<i64>()) {
        ensure!((0..=steps as i64).contains(&length), "a sequence along axis {time} of {x} cannot be {length} long");
    }
    let along = |vector: &Tensor, axis: usize| {
        vector.reshape(&(0..x.rank()).map(|other| if other == axis { vector.len() } else { 1 }).collect::<Shape>())
    };
    let step = along(&Tensor::sequence(DType::I64, steps, 0, 1)?, time)?;
    let mirrored = along(&lengths.cast(DType::I64)?, batch)?.sub(1)?.sub(&step)?;
    let sources = mirrored.less(0)?.choose(&step, &mirrored)?;
    Ok(vec![x.gather_along(time, &sources.broadcast_to(&x.shape)?)?.with_order(x.order)])
}

fn rotate(x: &Tensor, axis: usize, shift: i64, output: &Tensor) -> Result<()> {
    let size = x.shape[axis];
    let moved = shift.rem_euclid(size as i64) as usize;
    join(&[x.narrow(axis, size - moved, moved)?, x.narrow(axis, 0, size - moved)?], axis, output)
}

/// Rolls the elements in c order, without first putting them in that order. It is an addition with carries: the
/// positions that wrap round an axis move one further along the axis before it. Only the first `axes` still move.
fn roll_with_carries(x: &Tensor, axes: usize, shift: usize, output: &Tensor) -> Result<()> {
    let Some(axis) = axes.checked_sub(1).filter(|_| shift > 0) else { return output.assign(x) };
    let size = x.shape[axis];
    let (moved, carried) = (shift % size, shift / size);
    for (from, to, count, carry) in [(0, moved, size - moved, 0), (size - moved, 0, moved, 1)] {
        if count > 0 {
            roll_with_carries(&x.narrow(axis, from, count)?, axis, carried + carry, &output.narrow(axis, to, count)?)?;
        }
    }
    Ok(())
}

fn roll_as_vector(x: &Tensor, shift: i64, output: &Tensor) -> Result<()> {
    /// Each axis may double the number of copies.
    const MAX_CARRYING_AXES: usize = 4;
    if output.is_contiguous(Order::C) || x.long_axes().count() > MAX_CARRYING_AXES {
        return output.update_as(&[x.len()], |flat| rotate(&x.flatten()?, 0, shift, flat));
    }
    roll_with_carries(&*copy_if_overlapping(x, output)?, x.rank(), shift.rem_euclid(x.len() as i64) as usize, output)
}

/// The shifts and axes are inputs, or one shift and then the axes are integer arguments. With no axes, the array rolls
/// as one vector.
fn roll(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let output = &outputs[0];
    let (shifts, axes) = match call.inputs {
        [_, shifts, axes, ..] => (shifts.to_vec::<i64>()?, axes.to_vec::<i64>()?),
        [_, shift] => (vec![shift.item()?], Vec::new()),
        _ => (vec![call.int(0)?; (call.ints.len() - 1).max(1)], call.ints[1..].to_vec()),
    };
    ensure!(shifts.len() == axes.len().max(1), "needs a shift for each of the axes {axes:?}, but got {shifts:?}");
    if x.is_empty() {
        return Ok(());
    }
    if axes.is_empty() || x.rank() == 0 {
        return roll_as_vector(x, shifts[0], output);
    }
    let mut rolled = x.clone();
    for (step, (&axis, &shift)) in axes.iter().zip(&shifts).enumerate() {
        let is_last = step + 1 == axes.len();
        let next = if is_last { output.clone() } else { Tensor::allocate(Layout::like(x, x.dtype))? };
        rotate(&rolled, axis_index(axis, x.rank())?, shift, &next)?;
        rolled = next;
    }
    Ok(())
}

fn invert_permutation(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    ensure!(x.rank() > 0 && x.long_axes().count() <= 1, "a permutation must be a vector, but is {x}");
    if x.is_empty() {
        return Ok(());
    }
    let places = last_entries(&as_indices(x)?, x.len(), &outputs[0])?;
    let is_complete = places.min(&[0], false)?.item::<bool>()?;
    ensure!(is_complete, "{x} must hold each number from 0 to {} once", x.len() - 1);
    Map::new(formula::Subtract).of(&places.reshape(&x.shape)?).of(1).write(&outputs[0])
}
