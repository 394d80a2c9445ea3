//! Masks made from indices or lengths.

use smallvec::smallvec;

use crate::array::{DType, Layout, MAX_RANK, Tensor, axis_index};
use crate::compute::{Map, Operand, counting_type, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops};
use crate::ops::index::gather::as_indices;
use crate::ops::reduce::histogram::greatest;

ops! {
    "onehot":        1 -> 1, floats -2, ints -2 => Direct(one_hot_shape, one_hot);
    "sequence_mask": 1 -> 1                     => Direct(sequence_mask_shape, sequence_mask);
}

/// Where the new axis goes, and its size: the second integer argument, or else the second input.
fn axis_and_depth(call: &Call) -> Result<(usize, usize)> {
    let depth = match call.optional(1) {
        Some(depth) if call.ints.len() < 2 => depth.item()?,
        _ => call.int(1)?,
    };
    ensure!(depth > 0, "the depth must be positive, but is {depth}");
    Ok((axis_index(call.int_or(0, -1), call.input(0)?.rank() + 1)?, depth as usize))
}

fn one_hot_shape(call: &Call) -> Result<Layouts> {
    let mut shape = call.input(0)?.shape.clone();
    let (axis, depth) = axis_and_depth(call)?;
    shape.insert(axis, depth);
    Ok(smallvec![Layout::new(call.dtype_or(0, DType::F32), &shape)])
}

/// Positions or lengths in a type that makes a formula compare them exactly with those below `count`. They would be
/// rounded to the output's type if that is FLOAT.
fn comparable(numbers: &Tensor, count: usize) -> Result<Tensor> {
    if counting_type(count) == DType::F32 { Ok(numbers.clone()) } else { numbers.cast(DType::F64) }
}

/// The values for on and off are the third and fourth inputs, or arguments. An index that is no class is all off.
fn one_hot(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (axis, depth) = axis_and_depth(call)?;
    let indices = comparable(&as_indices(call.input(0)?)?, depth)?.unsqueeze(axis)?;
    let value = |index: usize, default| -> Operand {
        call.optional(2 + index).map_or(call.float_or(index, default).into(), Operand::from)
    };
    Map::new(formula::OneHot).of(&indices).of(value(0, 1.0)).of(value(1, 0.0)).indexed_along(axis).write(&outputs[0])
}

/// The width is at least the greatest length. It is the second input, or else the first integer argument; the next
/// argument may be the code of a type.
fn sequence_mask_shape(call: &Call) -> Result<Layouts> {
    let lengths = call.input(0)?;
    let (width, code) = match call.inputs.get(1) {
        Some(width) => (width.item()?, 0),
        None => (call.int_or(0, 0), 1),
    };
    let dtype = if call.ints.len() > code { call.coded_dtype(code)? } else { call.dtype_or(0, DType::Bool) };
    let width = greatest(lengths)?.unwrap_or(0).max(width).max(0);
    ensure!(lengths.rank() < MAX_RANK, "the mask of {lengths} would have a rank above ND4J's limit of {MAX_RANK}");
    let shape = [&lengths.shape[..], &[width as usize]].concat();
    Ok(smallvec![Layout::ordered(dtype, &shape, lengths.order)])
}

fn sequence_mask(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let axis = call.input(0)?.rank();
    let lengths = comparable(call.input(0)?, outputs[0].shape[axis])?.unsqueeze(axis)?;
    Map::new(formula::IndexBelow).of(&lengths).indexed_along(axis).write(&outputs[0])
}
