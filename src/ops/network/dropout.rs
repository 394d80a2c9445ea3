//! Dropout without a stored mask, for DL4J's layer helper.

use crate::array::{Order, Tensor};
use crate::compute::random::Generator;
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::custom::{Call, Direct, ops, shapes};

ops! {
    "rs_dropout": 1 -> 1, in_place, floats 1, ints 1 => Direct(shapes::like_input, dropout);
}

/// Keeps each element with the given probability, and divides it by that. The first integer argument is the order in
/// which elements draw. If a generator's two states follow, the op repeats that generator's draws instead of making
/// new ones, and so is its own gradient.
fn dropout(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let mut generator = call.generator.get();
    let draws = if call.ints.len() > 1 {
        let [root, node] = call.ints_from(1)?.map(|state| state as u64);
        Generator { root, node }
    } else {
        generator.advance(outputs[0].len() as u64);
        call.generator.replace(generator)
    };
    let map = Map::new(formula::InvertedDropout).of(call.input(0)?).parameters([call.float(0)?]);
    map.indexed(Order::from_code(call.int(0)?)).drawing_from(draws).write(&outputs[0])
}
