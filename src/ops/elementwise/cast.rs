//! Conversions between element types.

use half::{bf16, f16};
use smallvec::smallvec;

use crate::array::{DType, Layout, Scalar, Tensor};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Direct, Layouts, Tensors, ops};
use crate::{bail, ensure};

ops! {
    "cast" | "Cast":       1 -> 1, ints -2  => Convert(None);
    "to_double":           1 -> 1, in_place => Convert(Some(DType::F64));
    "to_float16":          1 -> 1, in_place => Convert(Some(DType::F16));
    "to_float32":          1 -> 1, in_place => Convert(Some(DType::F32));
    "to_int32":            1 -> 1, in_place => Convert(Some(DType::I32));
    "to_int64":            1 -> 1, in_place => Convert(Some(DType::I64));
    "to_uint32":           1 -> 1, in_place => Convert(Some(DType::U32));
    "to_uint64":           1 -> 1, in_place => Convert(Some(DType::U64));
    "bitcast" | "BitCast": 1 -> 1, ints 1   => Direct(bitcast_shape, bitcast);
    "min_max_datatype":   -2 -> 1, ints 2   => Composed(limit_of_type);
}

/// Converts to a fixed type, or to the one in the arguments.
struct Convert(Option<DType>);

impl Body for Convert {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let dtype = self.0.or(call.dtypes.first().copied()).map_or_else(|| call.coded_dtype(0), Ok)?;
        Ok(smallvec![call.input(0)?.like(dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        if outputs[0].is_empty() { Ok(()) } else { outputs[0].assign(call.input(0)?) }
    }
}

/// A narrower type adds a last axis for the pieces of each element, and a wider one consumes it.
fn bitcast_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let dtype = call.coded_dtype(0)?;
    ensure!(x.dtype != DType::Utf8 && dtype != DType::Utf8, "cannot read {x} as {dtype}: strings have no fixed size");
    let from = x.dtype.size();
    let to = dtype.size();
    let mut shape = x.shape.clone();
    if from == to || x.is_empty() {
        return Ok(smallvec![x.like(dtype)]);
    }
    if from > to {
        shape.push(from / to);
    } else {
        ensure!(shape.pop() == Some(to / from), "to be read as {dtype}, {x} needs a last axis of size {}", to / from);
    }
    Ok(smallvec![Layout::ordered(dtype, &shape, x.order)])
}

fn bitcast(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let dtype = call.coded_dtype(0)?;
    let output = &outputs[0];
    ensure!(output.dtype == dtype, "the output must be of type {dtype}, but is {output}");
    if output.is_empty() {
        return Ok(());
    }
    // Copies of floats may change the payload of a NaN, and those of integers change nothing.
    let source = x.reinterpret(x.dtype.bits())?;
    let target = output.reinterpret(dtype.bits())?;
    if source.dtype == target.dtype {
        return target.assign(&source);
    }
    let aligned = source.copy_as(Layout::new(source.dtype, &source.shape))?;
    target.assign(&aligned.view(0, Layout::new(target.dtype, &target.shape))?)
}

/// The integer arguments are a type, and whether its maximum is wanted. ND4J's minimum of a floating-point type is
/// its smallest positive normal number, except in BFLOAT16.
fn limit_of_type(call: &Call) -> Result<Tensors> {
    let dtype = call.coded_dtype(0)?;
    let spare_bits = 64 - 8 * dtype.size();
    let limits: [Scalar; 2] = match dtype {
        DType::Utf8 => bail!("{dtype} has no limits"),
        DType::Bool => [false, true].map(Scalar::from),
        DType::F16 => [f16::MIN_POSITIVE, f16::MAX].map(|limit| limit.to_f64().into()),
        DType::BF16 => [bf16::MIN, bf16::MAX].map(|limit| limit.to_f64().into()),
        DType::F32 => [f32::MIN_POSITIVE, f32::MAX].map(Scalar::from),
        DType::F64 => [f64::MIN_POSITIVE, f64::MAX].map(Scalar::from),
        _ if dtype.is_unsigned() => [0, u64::MAX >> spare_bits].map(Scalar::from),
        _ => [i64::MIN >> spare_bits, i64::MAX >> spare_bits].map(Scalar::from),
    };
    Ok(vec![Tensor::scalar(dtype, limits[usize::from(call.is_set(1)?)])?])
}
