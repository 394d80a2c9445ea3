//! Fake quantisation: rounds to the levels of an integer type, but keeps the floating-point one.

use crate::array::{Tensor, axis_index};
use crate::compute::{Map, Operand, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};

ops! {
    "fake_quant_with_min_max_vars" | "fake_quant_with_min_max_args":
                           1 -> 1, in_place => Direct(shapes::like_input, quantise_whole);
    "fake_quant_with_min_max_vars_per_channel" | "fake_quant_with_min_max_args_per_channel":
                           3 -> 1, in_place => Direct(shapes::like_input, quantise_channels);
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
