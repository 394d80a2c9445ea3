//! Random custom ops.
//!
//! Those that give the CPU backend's stream also leave the generator where it was, as that backend does.

use smallvec::smallvec;

use crate::array::{DType, Layout, Order, Scalar, Shape, Tensor, axis_index, broadcast_shapes};
use crate::compute::formula::{self, Formula};
use crate::compute::random::Generator;
use crate::compute::{Map, Operand};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};
use crate::ops::index::gather::gather_into;

ops! {
    "random_normal" | "randomnormal": 1 -> 1, in_place, floats 2 => Direct(distribution_shape, normal);
    "random_bernoulli":   1 -> 1, in_place, floats 1 => Distribution(formula::Bernoulli);
    "random_exponential": 1 -> 1, in_place, floats 1 => Distribution(formula::Exponential);
    "randomuniform":     -1 -> 1, in_place, ints -2  => Direct(uniform_shape, uniform);
    "random_gamma":       2 -> 1                     => Direct(samples_shape, gamma);
    "random_poisson":     2 -> 1                     => Direct(samples_shape, poisson);
    "random_multinomial": 2 -> 1                     => Direct(multinomial_shape, multinomial);
    "random_shuffle":     1 -> 1, in_place           => Direct(shapes::like_input, shuffle);
    "random_crop":        2 -> 1                     => Direct(crop_shape, crop);
    "get_seed":          -2 -> 1                     => Direct(|_| scalar(DType::I64), get_seed);
    "set_seed":          -2 -> 1, ints -2            => Direct(|_| scalar(DType::F32), set_seed);
}

fn scalar(dtype: DType) -> Result<Layouts> {
    Ok(smallvec![Layout::new(dtype, &[])])
}

fn shape_in(call: &Call, input: usize) -> Result<Shape> {
    shapes::from_sizes(&call.input(input)?.to_vec()?)
}

/// The caller's generator, with the first integer argument as its node state.
fn seeded(call: &Call) -> Generator {
    Generator { node: call.int_or(0, 0) as i32 as u64, ..call.generator.get() }
}

/// Like [`seeded`], except that with no seed each call draws anew.
fn seeded_or_next(call: &Call, draws: usize) -> Generator {
    if call.int_or(0, 0) != 0 {
        return seeded(call);
    }
    let mut advanced = call.generator.get();
    advanced.advance(draws as u64);
    call.generator.replace(advanced)
}

/// A formula with one setting, which is the floating-point argument. The input is the shape.
struct Distribution(Formula);

impl Body for Distribution {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        distribution_shape(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let setting = call.float(0)?;
        Map::new(self.0).of(setting).parameters([setting]).drawing_from(call.generator.get()).write(&outputs[0])
    }
}

fn distribution_shape(call: &Call) -> Result<Layouts> {
    Ok(smallvec![Layout::new(call.dtype_or(0, DType::F32), &shape_in(call, 0)?)])
}

fn normal(call: &Call, outputs: &[Tensor]) -> Result<()> {
    call.generator.get().fill_normal(call.float(0)?, call.float(1)?, Order::C, &outputs[0])
}

/// The integer arguments are the type and a seed.
fn uniform_shape(call: &Call) -> Result<Layouts> {
    let dtype = if call.ints.is_empty() { DType::F32 } else { call.coded_dtype(0)? };
    Ok(smallvec![Layout::new(dtype, &shape_in(call, 0)?)])
}

/// The bounds are the inputs after the shape, or the floating-point arguments, or 0 and the type's largest value.
fn uniform(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let dtype = outputs[0].dtype;
    let largest: Scalar = match dtype {
        DType::F64 => f64::MAX.into(),
        DType::F32 | DType::BF16 => f32::MAX.into(),
        DType::F16 => half::f16::MAX.to_f64().into(),
        _ => (u64::MAX >> (64 - 8 * dtype.size() + usize::from(!dtype.is_unsigned()))).into(),
    };
    let bound = |index: usize, default: Scalar| match (call.optional(index + 1), call.floats.get(index)) {
        (Some(array), _) => Operand::Tensor(array),
        (None, Some(&value)) => Operand::Value(if dtype.is_float() { value } else { value.trunc() }.into()),
        (None, None) => Operand::Value(default),
    };
    let generator = call.ints.get(1).map_or(call.generator.get(), |&seed| Generator::new(seed, seed ^ 0xDEAD_BEEF));
    Map::new(formula::Between).of(bound(0, 0.into())).of(bound(1, largest)).drawing_from(generator).write(&outputs[0])
}

/// The inputs after the shape are arrays of settings. Each element of the shape has a sample for each of those.
fn samples_shape(call: &Call) -> Result<Layouts> {
    let mut shape = shape_in(call, 0)?;
    let first = call.input(1)?;
    ensure!(first.dtype.is_float(), "needs floating-point settings, but got {first}");
    shape.extend(broadcast_shapes(&first.shape, &call.optional(2).unwrap_or(first).shape)?);
    Ok(smallvec![Layout::new(call.dtype_or(0, first.dtype), &shape)])
}

fn gamma(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let rate = call.optional(2).map_or(1.into(), Operand::Tensor);
    let generator = seeded_or_next(call, outputs[0].len());
    Map::new(formula::GammaSample).of(call.input(1)?).of(rate).drawing_from(generator).write(&outputs[0])
}

fn poisson(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Map::new(formula::PoissonSample).of(call.input(1)?).drawing_from(seeded(call)).write(&outputs[0])
}

/// The first integer argument is the axis of the logits that counts distributions, not classes.
fn batch_axis(call: &Call) -> Result<usize> {
    axis_index(call.int_or(0, 1), 2)
}

fn multinomial_shape(call: &Call) -> Result<Layouts> {
    let [logits, samples] = call.take()?;
    let mut shape = logits.dims::<2>("the logits")?;
    let samples = samples.item::<i64>()?;
    ensure!(samples > 0 && !logits.is_empty(), "cannot draw {samples} samples from the logits {logits}");
    shape[1 - batch_axis(call)?] = samples as usize;
    let dtype = if call.int_or(1, -1) < 0 { DType::I64 } else { call.coded_dtype(1)? };
    Ok(smallvec![Layout::ordered(dtype, &shape, logits.order)])
}

fn multinomial(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let batch_first = |array: &Tensor| array.move_axis(batch_axis(call)?, 0);
    let logits = batch_first(call.input(0)?)?;
    let picks = batch_first(&outputs[0])?;
    picks.assign(&call.generator.get().multinomial(&logits, picks.shape[1])?)
}

/// Along the first axis.
fn shuffle(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let generator = call.generator.get();
    if x.len() <= 1 {
        return outputs[0].assign(x);
    }
    let order = generator.permutation(x.shape[0])?;
    gather_into(x, 0, &order, &outputs[0])
}

fn crop_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let shape = shape_in(call, 1)?;
    let fits = shape.len() == x.rank() && shape.iter().zip(&x.shape).all(|(part, whole)| part <= whole);
    ensure!(fits, "{x} has no part of shape {shape:?}");
    Ok(smallvec![Layout::new(x.dtype, &shape)])
}

fn crop(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let mut part = call.input(0)?.clone();
    let output = &outputs[0];
    let generator = seeded_or_next(call, part.rank());
    for (axis, &size) in output.shape.iter().enumerate() {
        let starts = (part.shape[axis] - size + 1) as f64;
        part = part.narrow(axis, (f64::from(generator.float(axis as u64)) * starts) as usize, size)?;
    }
    output.assign(&part)
}

fn get_seed(call: &Call, outputs: &[Tensor]) -> Result<()> {
    outputs[0].fill(call.generator.get().root as i64)
}

fn set_seed(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let seed = call.ints.first().map_or_else(|| call.input(0)?.item(), |&seed| Ok(seed))?;
    call.generator.set(Generator::from_seed(seed));
    outputs[0].fill(0)
}
