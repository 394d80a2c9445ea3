//! Dropout. The seed alone decides the mask, so that the backward op can make it again.

use crate::array::Tensor;
use crate::compute::random::Generator;
use crate::compute::{Formula, Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};

/// ND4J's root state for these ops.
const ROOT: i64 = 3019;

ops! {
    "dropout":          1 -> 1, in_place, floats 1, ints 1 => Direct(shapes::like_input, dropout);
    "dropout_bp":       2 -> 1, floats 1, ints 1           => Direct(shapes::like_input, dropout_gradient);
    "alpha_dropout_bp": 2 -> 1, floats 4, ints 1           => Direct(shapes::like_input, alpha_dropout_gradient);
    "rs_dropout":       1 -> 1, in_place, floats 1, ints 1 => Direct(shapes::like_input, helper_dropout);
}

fn dropout(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(call, formula::InvertedDropout, 0, &outputs[0])
}

fn dropout_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(call, formula::InvertedDropout, 1, &outputs[0])
}

/// The forward op scales what it keeps by its second floating-point argument.
fn alpha_dropout_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(call, formula::Dropout, 1, &outputs[0])?;
    Map::new(formula::Multiply).of(&outputs[0]).of(call.float(1)?).write(&outputs[0])
}

/// Masks one input. The input after it, if any, is the shape of a smaller mask, which is broadcast.
fn apply(call: &Call, dropout: Formula, input: usize, output: &Tensor) -> Result<()> {
    let x = call.input(input)?;
    let kept = call.float(0)?;
    ensure!(kept > 0.0 && kept <= 1.0, "the probability of keeping an element must be in (0, 1], but is {kept}");
    ensure!(x.dtype.is_float(), "needs floating-point numbers, but got {x}");
    let generator = Generator::new(ROOT, (call.int(0)? as i32).into());
    let draws = || Map::new(dropout).parameters([kept]).drawing_from(generator);

    let Some(mask_shape) = call.optional(input + 1) else { return draws().of(x).write(output) };
    let mask = Tensor::empty(x.dtype.widened(), &shapes::from_sizes(&mask_shape.to_vec()?)?)?;
    draws().of(1).write(&mask)?;
    Map::new(formula::Multiply).of(x).of(&mask).write(output)
}

/// For DL4J's layer helper. Keeps each element with the given probability, and divides it by that. The first integer
/// argument is the order in which elements draw. If a generator's two states follow, the op repeats that generator's
/// draws instead of making new ones, and so is its own gradient.
fn helper_dropout(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let mut generator = call.generator.get();
    let draws = if call.ints.len() > 1 {
        let [root, node] = call.ints_from(1)?.map(|state| state as u64);
        Generator { root, node }
    } else {
        generator.advance(outputs[0].len() as u64);
        call.generator.replace(generator)
    };
    let map = Map::new(formula::InvertedDropout).of(call.input(0)?).parameters([call.float(0)?]);
    map.indexed(call.order(0)?).drawing_from(draws).write(&outputs[0])
}
