//! Ops that read by index.

use smallvec::smallvec;

use crate::array::{DType, Layout, Shape, Tensor, axis_index};
use crate::bail;
use crate::compute::index::{self, flatten_indices, gathered_shape, split_by_coordinates};
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops};

ops! {
    "gather":    1 -> 1, ints -2 => Direct(gather_shape, gather);
    "gather_nd": 2 -> 1          => Direct(gather_nd_shape, gather_nd);
}

/// Several ops take floating-point numbers as indices, and cut them to integers.
pub fn as_indices(numbers: &Tensor) -> Result<Tensor> {
    if numbers.dtype.is_integer() { Ok(numbers.clone()) } else { numbers.cast(DType::I64) }
}

/// A gather whose output may have another type than its source.
pub fn gather_into(source: &Tensor, axis: usize, indices: &Tensor, output: &Tensor) -> Result<()> {
    if source.dtype == output.dtype {
        index::gather(source, axis, indices, output)
    } else {
        output.assign(&source.gather(axis, indices)?)
    }
}

/// The axis is the third input or the first integer argument. The indices are the second input or the other arguments.
fn axis_and_indices(call: &Call) -> Result<(usize, Tensor)> {
    let axis = call.optional(2).map_or(Ok(call.int_or(0, 0)), Tensor::item)?;
    let indices = match (call.inputs.get(1), call.ints) {
        (Some(indices), _) => indices.clone(),
        (None, [_, index]) => Tensor::scalar(DType::I64, *index)?,
        (None, [_, indices @ ..]) if !indices.is_empty() => Tensor::vector(indices)?,
        _ => bail!("needs indices, as an input or as integer arguments after the axis"),
    };
    Ok((axis_index(axis, call.input(0)?.rank())?, indices))
}

fn gather_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let (axis, indices) = axis_and_indices(call)?;
    Ok(smallvec![Layout::ordered(x.dtype, &gathered_shape(x, axis, &indices)?, x.order)])
}

fn gather(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (axis, indices) = axis_and_indices(call)?;
    gather_into(call.input(0)?, axis, &as_indices(&indices)?, &outputs[0])
}

fn gather_nd_shape(call: &Call) -> Result<Layouts> {
    let [x, coordinates] = call.take()?;
    let [list, _, row] = split_by_coordinates(x, coordinates)?;
    Ok(smallvec![Layout::new(x.dtype, &[list, row].concat())])
}

fn gather_nd(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, coordinates] = call.take()?;
    let [_, grid, row] = split_by_coordinates(x, coordinates)?;
    let indices = flatten_indices(coordinates, grid, DType::I64, &outputs[0])?;
    let rows = x.reshape(&[grid.iter().product()].iter().chain(row).copied().collect::<Shape>())?;
    gather_into(&rows, 0, &indices, &outputs[0])
}
