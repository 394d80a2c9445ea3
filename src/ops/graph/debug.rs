//! Ops that print, and the samples that ND4J ships for testing its own machinery.

use std::io::Write;

use smallvec::smallvec;

use crate::array::{DType, Layout, Scalar, Shape, Tensor};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, OnHost, Tensors, ops};
use crate::{ensure, invalid};

ops! {
    "print_variable":             1 -> 1, in_place => OnHost(Direct(status_shape, print_variable));
    "print_affinity":             1 -> 1, in_place => OnHost(Direct(status_shape, print_affinity));
    "test_output_reshape":        1 -> 1, in_place => Composed(|call| Ok(vec![call.input(0)?.clone()]));
    "test_scalar":                1 -> 1           => Composed(first_plus_two);
    "testop2i2o" | "TestOp2i2o":  2 -> 2, in_place => Composed(plus_one_and_two);
    "testcustom":                 1 -> 1, ints -1  => Composed(doubled_zeros);
    "testreduction":              1 -> 1, ints -1  => Composed(reduced_zeros);
    "firas_sparse":               1 -> 1, ints -1  => OnHost(Direct(sparse_shape, sparse));
}

fn status_shape(_: &Call) -> Result<Layouts> {
    Ok(smallvec![Layout::new(DType::I32, &[])])
}

/// Prints a line, and gives the status 0 unless the op was run in place.
fn print(line: &str, call: &Call, status: &Tensor) -> Result<()> {
    // Like Java's own printing, this ignores a closed standard output.
    let _ = writeln!(std::io::stdout(), "{line}");
    if status.overlaps(call.input(0)?) { Ok(()) } else { status.fill(0) }
}

fn texts(x: &Tensor) -> Result<Vec<String>> {
    if x.dtype == DType::Utf8 {
        return Ok(x.to_strings()?.iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect());
    }
    let text = |value| match value {
        Scalar::Real(value) if x.dtype == DType::F64 => value.to_string(),
        Scalar::Real(value) => (value as f32).to_string(),
        Scalar::Signed(value) => value.to_string(),
        Scalar::Unsigned(value) => value.to_string(),
    };
    Ok(x.to_scalars()?.into_iter().map(text).collect())
}

/// The second input is a label.
fn print_variable(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let label = call.optional(1).map_or(Ok(String::new()), |label| texts(label).map(|words| words.join(" ") + ": "))?;
    print(&format!("{label}{x} [{}]", texts(x)?.join(", ")), call, &outputs[0])
}

fn print_affinity(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let storage = x.storage();
    let device = storage.device().id;
    let bytes = storage.bytes();
    let host = storage.is_host_fresh();
    let line = format!("{x} is in a buffer of {bytes} bytes on device {device}; the host has a fresh copy: {host}");
    print(&line, call, &outputs[0])
}

fn first_plus_two(call: &Call) -> Result<Tensors> {
    Ok(vec![call.input(0)?.flatten()?.narrow(0, 0, 1)?.add(2)?.unsqueeze(0)?])
}

fn plus_one_and_two(call: &Call) -> Result<Tensors> {
    let [x, y] = call.take()?;
    Ok(vec![x.add(1)?, y.add(2)?])
}

/// This op and the next exist for their shapes: ND4J does not say what their outputs hold.
fn doubled_zeros(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    Ok(vec![Tensor::zeros(x.dtype, &x.shape.iter().map(|size| size.saturating_mul(2)).collect::<Shape>())?])
}

fn reduced_zeros(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    Ok(vec![Tensor::zeros(x.dtype, &x.reduced_shape(&call.axes(1, x)?, false))?])
}

fn sparse_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let [rows, _] = x.dims("the input")?;
    Ok(smallvec![Layout::new(x.dtype, &[rows, call.ints.len()])])
}

/// A row has a key in every other place, up to the first negative one. The integer arguments are the keys of the
/// output's columns. As in ND4J, each key adds itself to its column.
fn sparse(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let output = &outputs[0];
    ensure!(!call.ints.is_empty(), "needs the keys of the columns, as integer arguments");
    let mut sums = vec![0.0; output.len()];
    for (row, sums) in x.to_vec::<f64>()?.chunks(x.shape[1].max(1)).zip(sums.chunks_mut(call.ints.len())) {
        for &key in row.iter().step_by(2).take_while(|&&key| key as i64 >= 0) {
            let column = call.ints.iter().position(|&known| known == key as i64);
            sums[column.ok_or_else(|| invalid!("the key {key} is not among {:?}", call.ints))?] += key;
        }
    }
    output.assign(&Tensor::from_values(output.dtype, &output.shape, &sums)?)
}
