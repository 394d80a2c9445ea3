//! Small ops that imported TensorFlow graphs need, and that belong to no other family.

use crate::array::{DType, Tensor, broadcast_shapes};
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::custom::{Call, Composed, Direct, OnHost, Refused, Tensors, Unary, ops, shapes};
use crate::{bail, ensure};

ops! {
    "Floor" | "floor":                 1 -> 1,  in_place => Unary(formula::Floor);
    "rint":                            1 -> 1,  in_place => Unary(formula::RoundToEven);
    "square":                          1 -> 1,  in_place => Unary(formula::Square);
    "stop_gradient" | "StopGradient":  1 -> 1,  in_place => Unary(formula::Identity);
    "expose" | "Enter" | "enter":     -2 -> -2, in_place => Composed(|call| Ok(call.inputs.to_vec()));
    "Assert":                          1 -> 1            => Direct(shapes::like_input, assert);
    "check_numerics":                  2 -> 1,  in_place => Direct(shapes::like_input, check_numerics);
    "normalize_moments":               3 -> 2,  floats 1 => Composed(normalize_moments);
    "broadcast_dynamic_shape":         2 -> 1            => OnHost(Composed(broadcast_shape));
    "invoke":                          2 -> 2            => Refused;
}

fn assert(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let condition = call.input(0)?;
    ensure!(condition.flatten()?.select(0, 0)?.item()?, "the asserted condition {condition} is false");
    outputs[0].assign(condition)
}

fn check_numerics(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, message] = call.take()?;
    let is_faulty = Map::new(formula::IsNotFinite).of(x).run_as(DType::Bool)?.total()?.item::<bool>()?;
    if is_faulty {
        bail!("{x} holds NaN or infinity: {}", String::from_utf8_lossy(&message.to_strings()?.concat()));
    }
    outputs[0].assign(x)
}

/// The mean and the variance, from a count and the sums of the values and of their squares, less a shift.
fn normalize_moments(call: &Call) -> Result<Tensors> {
    let [count, sums, squares] = call.take()?;
    let (count, wide) = (count.reshape(&[])?, sums.dtype.floating().widened());
    let mean = sums.cast(wide)?.div(&count)?;
    let variance = squares.reshape(&sums.shape)?.cast(wide)?.div(&count)?.sub(&mean.square()?)?;
    [mean.add(call.float_or(0, 0.0))?, variance].iter().map(|moment| moment.cast(sums.dtype.floating())).collect()
}

fn broadcast_shape(call: &Call) -> Result<Tensors> {
    let [one, other] = call.take()?;
    let read = |shape: &Tensor| shape.dims::<1>("a shape").and_then(|_| shapes::from_sizes(&shape.to_vec()?));
    let shape = broadcast_shapes(&read(one)?, &read(other)?)?;
    Ok(vec![Tensor::from_values(one.dtype, &[shape.len()], &shape)?])
}
