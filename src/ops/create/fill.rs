//! Ops that make an array from a few numbers.

use smallvec::smallvec;

use crate::array::{DType, Layout, Order, Scalar, Tensor};
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops, shapes};
use crate::{bail, invalid};

ops! {
    "create":                                1 -> 1, ints 1             => Direct(create_shape, constant::<0>);
    "zeros_as" | "zeros_like" | "zeroslike": 1 -> 1                     => Direct(retyped_shape, constant::<0>);
    "ones_as":                               1 -> 1                     => Direct(retyped_shape, constant::<1>);
    "fill":                                  1 -> 1, floats -2          => Direct(fill_shape, fill);
    "fill_as" | "fill_like" | "filllike":    1 -> 1, in_place           => Direct(shapes::like_input, fill);
    "lin_space":                             0 -> 1                     => Direct(lin_space_shape, lin_space);
    "range":                                -2 -> 1, floats -2, ints -2 => Direct(range_shape, range);
}

/// The integer arguments are the letter of the order, and the type.
fn create_shape(call: &Call) -> Result<Layouts> {
    let order = call.order(0)?;
    let shape = shapes::from_sizes(&call.input(0)?.to_vec()?)?;
    Ok(smallvec![Layout::ordered(call.coded_dtype(1)?, &shape, order)])
}

fn retyped_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    Ok(smallvec![x.like(call.dtype_or(0, x.dtype))])
}

fn constant<const VALUE: i32>(_: &Call, outputs: &[Tensor]) -> Result<()> {
    outputs[0].fill(VALUE)
}

/// The value to fill with when it is not an input, and the type that it implies.
fn fill_argument(call: &Call) -> Result<(Scalar, DType)> {
    match (call.floats, call.ints, call.flags) {
        ([value, ..], _, _) => Ok(((*value).into(), DType::F32)),
        (_, [value, ..], _) => Ok(((*value).into(), DType::I32)),
        (_, _, [value, ..]) => Ok(((*value).into(), DType::Bool)),
        _ => bail!("needs a value to fill with, as the second input or as an argument"),
    }
}

fn fill_shape(call: &Call) -> Result<Layouts> {
    let dtype =
        call.inputs.get(1).map_or_else(|| fill_argument(call).map(|(_, dtype)| dtype), |value| Ok(value.dtype))?;
    Ok(smallvec![Layout::new(dtype, &shapes::from_sizes(&call.input(0)?.to_vec()?)?)])
}

fn fill(call: &Call, outputs: &[Tensor]) -> Result<()> {
    match call.inputs.get(1) {
        _ if outputs[0].is_empty() => Ok(()),
        Some(value) => outputs[0].assign(value),
        None => outputs[0].fill(fill_argument(call)?.0),
    }
}

fn lin_space_shape(call: &Call) -> Result<Layouts> {
    let (dtype, count) = match call.inputs.first() {
        Some(start) => (start.dtype, call.input(2)?.item()?),
        None => (call.dtype_or(0, DType::F32), call.int(0)?),
    };
    Ok(smallvec![Layout::new(dtype, &shapes::from_sizes(&[count])?)])
}

/// The first and last values and their number are three inputs, or two floating-point arguments and an integer.
fn lin_space(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [first, last] = match call.inputs {
        [first, last, ..] => [first.item()?, last.item()?],
        _ => call.floats_from(0)?,
    };
    let count = outputs[0].len();
    let step = if count > 1 { (last - first) / (count - 1) as f64 } else { 0.0 };
    write_sequence(DType::F64, [first, step].map(Scalar::from), &outputs[0])
}

/// From a start and a step. The steps are taken in `exact`, whatever the output's type.
fn write_sequence(exact: DType, parameters: [Scalar; 2], output: &Tensor) -> Result<()> {
    Map::new(formula::Sequence).of(&Tensor::scalar(exact, 0)?).parameters(parameters).indexed(Order::C).write(output)
}

/// The operands of `range`: a limit, a start and a limit, or those and a step.
struct Range {
    start: Scalar,
    limit: Scalar,
    step: Scalar,
    dtype: DType,
}

impl Range {
    /// From the inputs, or else the integer arguments, or else the floating-point ones.
    fn of(call: &Call) -> Result<Self> {
        let (values, dtype): (Vec<Scalar>, _) = match (call.inputs, call.ints) {
            ([first, ..], _) => {
                let read = |x: &Tensor| match first.dtype.is_float() {
                    true => x.item::<f64>().map(Scalar::from),
                    false => x.item::<i64>().map(Scalar::from),
                };
                (call.inputs.iter().map(read).collect::<Result<_>>()?, first.dtype)
            }
            (_, []) => (call.floats.iter().map(|&value| value.into()).collect(), DType::F32),
            (_, ints) => {
                let dtype =
                    if ints.iter().all(|&value| i32::try_from(value).is_ok()) { DType::I32 } else { DType::I64 };
                (ints.iter().map(|&value| value.into()).collect(), dtype)
            }
        };
        let (start, limit, step) = match values[..] {
            [] => bail!("needs a limit, as an input or as an argument"),
            [limit] => (0.into(), limit, 1.into()),
            [start, limit] => (start, limit, 1.into()),
            [start, limit, step, ..] => (start, limit, step),
        };
        Ok(Self { start, limit, step, dtype: call.dtype_or(0, dtype) })
    }

    fn is_real(&self) -> bool {
        matches!(self.limit, Scalar::Real(_))
    }

    fn len(&self) -> Result<usize> {
        let [start, limit, step] = [self.start, self.limit, self.step].map(Scalar::to::<f64>);
        let count = if self.is_real() {
            // The quotient may round to just above a whole number, so the last value itself is compared with the limit.
            let whole = ((limit - start) / step).floor();
            let falls_short = (limit - (start + whole * step)) * step > 0.0;
            let count = if start == limit { 0.0 } else { whole + f64::from(u8::from(falls_short)) };
            (whole >= 0.0 && whole.is_finite() || start == limit).then_some(count as usize)
        } else {
            let distance = i128::from(self.limit.to::<i64>()) - i128::from(self.start.to::<i64>());
            let step = self.step.to::<i64>();
            let count = distance.unsigned_abs().div_ceil(step.unsigned_abs().max(1).into());
            (distance == 0 || distance.signum() == step.signum().into()).then_some(count as usize)
        };
        count.ok_or_else(|| invalid!("steps of {step} do not lead from {start} to {limit}"))
    }
}

fn range_shape(call: &Call) -> Result<Layouts> {
    let range = Range::of(call)?;
    Ok(smallvec![Layout::new(range.dtype, &[range.len()?])])
}

fn range(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let range = Range::of(call)?;
    let output = &outputs[0];
    let exact = if range.is_real() || output.dtype.is_float() { DType::F64 } else { DType::I64 };
    write_sequence(exact, [range.start, range.step], output)
}
