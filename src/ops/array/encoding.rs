//! Ops that turn numbers into masks, bits, levels or a hash.

use smallvec::smallvec;

use super::counting::greatest;
use super::gathering::as_indices;
use crate::array::{DType, Layout, Shape, Tensor, axis_index};
use crate::compute::scan::Scan;
use crate::compute::{Map, Operand, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::custom::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};

ops! {
    "onehot":              1 -> 1, floats -2, ints -2 => Direct(one_hot_shape, one_hot);
    "sequence_mask":       1 -> 1 => Composed(sequence_mask);
    "compare_and_bitpack": 2 -> 1 => Composed(compare_and_bitpack);
    "hashcode":            1 -> 1 => Composed(hash);
    "fake_quant_with_min_max_vars" | "fake_quant_with_min_max_args":
                           1 -> 1, in_place => Direct(shapes::like_input, quantise_whole);
    "fake_quant_with_min_max_vars_per_channel" | "fake_quant_with_min_max_args_per_channel":
                           3 -> 1, in_place => Direct(shapes::like_input, quantise_channels);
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
    let (mut shape, (axis, depth)) = (call.input(0)?.shape.clone(), axis_and_depth(call)?);
    shape.insert(axis, depth);
    Ok(smallvec![Layout::new(call.dtype_or(0, DType::F32), &shape)])
}

/// The values for on and off are the third and fourth inputs, or arguments. An index that is no class is all off.
fn one_hot(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (indices, (axis, depth)) = (as_indices(call.input(0)?)?, axis_and_depth(call)?);
    let classes = Tensor::sequence(DType::I64, depth, 0, 1)?;
    let classes = (axis..indices.rank()).try_fold(classes, |classes, _| classes.unsqueeze(1))?;
    let value = |index: usize, default| -> Operand {
        call.optional(2 + index).map_or(call.float_or(index, default).into(), Operand::from)
    };
    let is_hot = indices.unsqueeze(axis)?.equal(&classes)?;
    Map::new(formula::Select).of(&is_hot).of(value(0, 1.0)).of(value(1, 0.0)).write(&outputs[0])
}

/// The width is at least the greatest length. It is the second input, or else the first integer argument; the next
/// argument may be the code of a type.
fn sequence_mask(call: &Call) -> Result<Tensors> {
    let lengths = call.input(0)?;
    let (width, code) = match call.inputs.get(1) {
        Some(width) => (width.item()?, 0),
        None => (call.int_or(0, 0), 1),
    };
    let dtype = if call.ints.len() > code { call.coded_dtype(code)? } else { call.dtype_or(0, DType::Bool) };
    let width = greatest(lengths)?.unwrap_or(0).max(width).max(0);
    let steps = Tensor::sequence(DType::I64, width as usize, 0, 1)?;
    let mask = Map::new(formula::Less).of(&steps).of(&lengths.unsqueeze(lengths.rank())?).run_as(dtype)?;
    Ok(vec![mask.with_order(lengths.order)])
}

/// Each eight elements along the last axis become a byte, the first as its top bit. BOOL needs no threshold.
fn compare_and_bitpack(call: &Call) -> Result<Tensors> {
    let [x, threshold] = call.take()?;
    let last = axis_index(-1, x.rank())?;
    ensure!(x.shape[last] % 8 == 0, "the last axis of {x} must be a multiple of 8 long");
    let bits = if x.dtype == DType::Bool { x.clone() } else { x.greater(&threshold.reshape(&[])?)? };
    let octets: Shape = x.shape[..last].iter().copied().chain([x.shape[last] / 8, 8]).collect();
    let weights = Tensor::vector::<u8>(&[128, 64, 32, 16, 8, 4, 2, 1])?;
    Ok(vec![weights.mul(&bits.reshape(&octets)?)?.sum(&[last + 1], false)?.with_order(x.order)])
}

/// Java's polynomial in 31, with 64 bits, of the elements in c order. Floats count by their bits.
fn hash(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?.flatten()?;
    let words = match x.dtype.widened() {
        DType::F32 => x.cast(DType::F32)?.reinterpret(DType::I32)?,
        _ if x.dtype.size() == 8 => x.reinterpret(DType::I64)?,
        _ => x,
    };
    let factors = Tensor::scalar(DType::I64, 31)?.broadcast_to(&[words.len() + 1])?;
    let powers = Scan::PRODUCT.exclusive(true).reverse(true).run(&factors, 0)?;
    let terms = powers.narrow(0, 1, words.len())?.mul(&words)?;
    Ok(vec![terms.total()?.add(&powers.select(0, 0)?)?])
}

/// The integer argument is the number of bits, and the flag leaves out the lowest level.
fn quantise<'a>(call: &Call<'a>, [low, high]: [Operand<'a>; 2], output: &Tensor) -> Result<()> {
    let bits = call.int_or(0, 8);
    ensure!((2..=16).contains(&bits), "the number of bits must be from 2 to 16, but is {bits}");
    let levels = [i64::from(call.flag_or(0, false)), (1 << bits) - 1];
    Map::new(formula::Quantise).of(call.input(0)?).of(low).of(high).parameters(levels).write(output)
}

fn quantise_whole(call: &Call, outputs: &[Tensor]) -> Result<()> {
    match call.inputs {
        [_, low, high] => quantise(call, [low.into(), high.into()], &outputs[0]),
        _ => quantise(call, call.floats_from(0)?.map(Operand::from), &outputs[0]),
    }
}

fn quantise_channels(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, low, high] = call.take()?;
    let channels = [x.shape[axis_index(-1, x.rank())?]];
    low.expect_shape("the lower bounds", &channels)?;
    high.expect_shape("the upper bounds", &channels)?;
    quantise(call, [low.into(), high.into()], &outputs[0])
}
