//! Batch normalisation, with given statistics or with those of the batch.

use smallvec::smallvec;

use crate::array::{Axes, Layout, Shape, Tensor, normalize_axes};
use crate::compute::batch_norm::BatchNorm;
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops, shapes};

ops! {
    "batchnorm":        3 -> 1, floats 1, ints 2 => Direct(given_shape, given);
    "batchnorm_bp":     4 -> 3, floats 1, ints 2 => Direct(given_gradient_shapes, given_gradient);
    "fused_batch_norm": 3 -> 3, ints 2 => Direct(fused_shapes, fused);
    "rs_batch_norm":    3 -> 3, floats 1, ints 1 => Direct(training_shapes, training);
    "rs_batch_norm_bp": 5 -> 3, floats 1, ints 1 => Direct(training_gradient_shapes, training_gradient);
}

/// An input with a value for each channel, as a vector that no output overlaps.
fn vector(call: &Call, index: usize) -> Result<Tensor> {
    let values = call.input(index)?.flatten()?;
    if call.outputs.iter().any(|output| output.overlaps(&values)) { values.duplicate() } else { Ok(values) }
}

/// Runs `body` on the outputs as vectors that overlap no input: views where that is possible, and else copies.
fn with_vectors(call: &Call, outputs: &[Tensor], body: impl FnOnce(&[Tensor]) -> Result<()>) -> Result<()> {
    let vector = |output: &Tensor| {
        let is_apart = !call.inputs.iter().any(|input| input.overlaps(output));
        let view = output.reshaped_view(&[output.len()])?.filter(|_| is_apart);
        view.map_or_else(|| Tensor::empty(output.dtype, &[output.len()]), Ok)
    };
    let vectors = outputs.iter().map(vector).collect::<Result<Vec<_>>>()?;
    body(&vectors)?;
    outputs.iter().zip(&vectors).try_for_each(|(output, vector)| output.assign(&vector.reshape(&output.shape)?))
}

fn floating<'a>(call: &Call<'a>) -> Result<&'a Tensor> {
    let x = call.input(0)?;
    ensure!(x.dtype.is_float(), "the input must be floating-point, but is {x}");
    Ok(x)
}

/// The inputs of `batchnorm` are x, the mean, the variance, and perhaps the gain and the offset. The integer arguments
/// say whether those two are there, and then name the axes of the channels: the last one by default.
struct Given {
    axes: Axes,
    mean: Tensor,
    variance: Tensor,
    gain: Option<Tensor>,
    offset: Option<Tensor>,
}

impl Given {
    /// The axes, and the number of inputs that have a value for each channel.
    fn check(call: &Call) -> Result<(Axes, usize)> {
        let x = floating(call)?;
        let [has_gain, has_offset] = call.ints_from(0)?.map(|flag| flag != 0);
        let axes = normalize_axes(if call.ints.len() > 2 { &call.ints[2..] } else { &[-1] }, x.rank())?;
        let shape: Shape =
            if axes.len() == 1 { x.pick(&axes).shape } else { x.reduced_shape(&x.other_axes(&axes), true) };
        let roles = [("the mean", true), ("the variance", true), ("the gain", has_gain), ("the offset", has_offset)];
        for (index, (role, _)) in roles.into_iter().filter(|&(_, is_given)| is_given).enumerate() {
            call.input(1 + index)?.expect_shape(role, &shape)?;
        }
        Ok((axes, 2 + usize::from(has_gain) + usize::from(has_offset)))
    }

    fn of(call: &Call) -> Result<Self> {
        let (axes, count) = Self::check(call)?;
        let gain = call.is_set(0)?.then(|| vector(call, 3)).transpose()?;
        let offset = call.is_set(1)?.then(|| vector(call, count)).transpose()?;
        Ok(Self { axes, mean: vector(call, 1)?, variance: vector(call, 2)?, gain, offset })
    }

    fn norm<'a>(&'a self, call: &Call<'a>) -> Result<BatchNorm<'a>> {
        let Self { axes, mean, variance, gain, .. } = self;
        Ok(BatchNorm { input: call.input(0)?, axes, mean, variance, gain: gain.as_ref(), epsilon: call.float(0)? })
    }
}

fn given_shape(call: &Call) -> Result<Layouts> {
    Given::check(call)?;
    shapes::like_input(call)
}

fn given(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let given = Given::of(call)?;
    given.norm(call)?.apply(given.offset.as_ref(), &outputs[0])
}

fn given_gradient_shapes(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let (_, count) = Given::check(call)?;
    call.input(count + 1)?.expect_shape("the gradient", &x.shape)?;
    Ok(call.inputs[..=count].iter().map(|input| input.like(x.dtype)).collect())
}

/// The statistics are taken to be the batch's. Their effect is part of the gradient of x, and their own are zero.
fn given_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let given = Given::of(call)?;
    let (_, count) = Given::check(call)?;
    with_vectors(call, &outputs[3..=count], |sums| {
        let results = [sums.first().filter(|_| given.gain.is_some()), sums.last().filter(|_| given.offset.is_some())];
        given.norm(call)?.backward(call.input(count + 1)?, &outputs[0], results)
    })?;
    outputs[1..3].iter().try_for_each(|statistic| statistic.fill(0))
}

/// As in TensorFlow, the inputs are x, the gain and the offset, and outside training the mean and the variance. The
/// integer arguments are 1 for channels first and 1 for training.
fn fused_axis(call: &Call) -> Result<usize> {
    let shape = floating(call)?.dims::<4>("the input")?;
    let axis = if call.is_set(0)? { 1 } else { 3 };
    let roles = &["the gain", "the offset", "the mean", "the variance"][..if call.is_set(1)? { 2 } else { 4 }];
    for (index, role) in roles.iter().enumerate() {
        call.input(1 + index)?.expect_shape(role, &[shape[axis]])?;
    }
    Ok(axis)
}

fn fused_shapes(call: &Call) -> Result<Layouts> {
    fused_axis(call)?;
    let [x, gain] = call.take()?;
    Ok([x, gain, gain].into_iter().map(shapes::like).collect())
}

/// The other outputs are the batch's mean and its unbiased variance, or zeros outside training.
fn fused(call: &Call, outputs: &[Tensor]) -> Result<()> {
    const DEFAULT_EPSILON: f64 = 0.001;
    const MIN_EPSILON: f64 = 1.001e-5;
    let input = call.input(0)?;
    let axis = fused_axis(call)?;
    let is_training = call.is_set(1)?;
    let gain = vector(call, 1)?;
    let channels = input.shape[axis];
    let statistic =
        |index| if is_training { Tensor::empty(input.dtype.widened(), &[channels]) } else { vector(call, index) };
    let mean = &statistic(3)?;
    let variance = &statistic(4)?;
    let epsilon = call.float_or(0, DEFAULT_EPSILON).max(MIN_EPSILON);
    let norm = BatchNorm { input, axes: &[axis], mean, variance, gain: Some(&gain), epsilon };
    if !is_training {
        norm.apply(Some(&vector(call, 2)?), &outputs[0])?;
        return outputs[1..3].iter().try_for_each(|statistic| statistic.fill(0));
    }
    norm.train(Some(&vector(call, 2)?), &outputs[0])?;
    let count = (input.len() / channels.max(1)) as f64;
    outputs[1].assign(mean)?;
    Map::new(formula::Multiply).of(variance).of(count / (count - 1.0).max(1.0)).write(&outputs[2])
}

/// The shape of the statistics of `rs_batch_norm`, which are at least float32. The integer argument is their axis.
fn statistic(call: &Call) -> Result<(usize, Layout)> {
    let x = floating(call)?;
    let axis = call.axis_or(0, 1, x)?;
    Ok((axis, Layout::new(x.dtype.widened(), &[x.shape[axis]])))
}

fn training_shapes(call: &Call) -> Result<Layouts> {
    let (_, statistic) = statistic(call)?;
    Ok(smallvec![shapes::like(call.input(0)?), statistic.clone(), statistic])
}

/// From x, the gain and the offset to the normalised x, and the mean and biased variance of the batch.
fn training(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let input = call.input(0)?;
    let (axis, _) = statistic(call)?;
    let gain = vector(call, 1)?;
    let epsilon = call.float(0)?;
    with_vectors(call, &outputs[1..3], |statistics| {
        let mean = &statistics[0];
        let variance = &statistics[1];
        let norm = BatchNorm { input, axes: &[axis], mean, variance, gain: Some(&gain), epsilon };
        norm.train(Some(&vector(call, 2)?), &outputs[0])
    })
}

fn training_gradient_shapes(call: &Call) -> Result<Layouts> {
    let [x, gain] = call.take()?;
    Ok([x, gain, gain].into_iter().map(shapes::like).collect())
}

/// From x, the gain, the batch's mean and variance, and the gradient to the gradients of x, the gain and the offset.
fn training_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let input = call.input(0)?;
    let (axis, _) = statistic(call)?;
    let epsilon = call.float(0)?;
    let gain = &vector(call, 1)?;
    let mean = &vector(call, 2)?;
    let variance = &vector(call, 3)?;
    let norm = BatchNorm { input, axes: &[axis], mean, variance, gain: Some(gain), epsilon };
    with_vectors(call, &outputs[1..3], |sums| norm.backward(call.input(4)?, &outputs[0], [sums.first(), sums.last()]))
}
