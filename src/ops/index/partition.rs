//! Ops that distribute an array's rows among several arrays, and that collect them again.

use std::iter;

use super::gather::as_indices;
use crate::array::{DType, Shape, Tensor};
use crate::compute::index::{gather, occurrences};
use crate::compute::scatter::{Routes, Scatter};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};
use crate::ops::reduce::histogram::length_to_hold;
use crate::ops::shape::split::outputs;

ops! {
    "dynamic_partition":    2 -> 1, ints 1 => Composed(partition);
    "dynamic_partition_bp": 3 -> 2, ints 1 => Composed(partition_gradient);
    "dynamic_stitch":       2 -> 1         => Composed(stitch);
}

/// `x` as a list with a row for each of the indices.
fn rows_of(x: &Tensor, indices: &Tensor) -> Result<Tensor> {
    ensure!(x.shape.starts_with(&indices.shape), "the shape of {x} must start with that of its indices {indices}");
    x.reshape(&[indices.len()].iter().chain(&x.shape[indices.rank()..]).copied().collect::<Shape>())
}

/// The numbers of the rows, with those of each of `count` partitions together.
fn rows_by_partition(partitions: &Tensor, count: usize, checked: &Tensor) -> Result<Tensor> {
    Routes::sorted(&as_indices(partitions)?, count, checked)?.order()
}

fn partition(call: &Call) -> Result<Tensors> {
    let ([x, partitions], count) = (call.take()?, call.size(0, "the number of partitions")?);
    let rows = rows_of(x, partitions)?;
    let partitions = as_indices(&partitions.flatten()?)?;
    let sizes = occurrences(&partitions, count)?.to_vec::<usize>()?;
    let mut start = 0;
    let dealt = Tensor::empty(rows.dtype, &rows.shape)?.with_order(x.order);
    gather(&rows, 0, &rows_by_partition(&partitions, count, &dealt)?, &dealt)?;
    outputs(count, |part| {
        start += sizes[part];
        dealt.narrow(0, start - sizes[part], sizes[part])
    })
}

fn partition_gradient(call: &Call) -> Result<Tensors> {
    let [x, partitions] = call.take()?;
    let result = Tensor::zeros(x.dtype, &x.shape)?;
    let gradients: Tensors = call.inputs[2..].iter().filter(|gradient| !gradient.is_empty()).cloned().collect();
    if !x.is_empty() {
        let rows = rows_of(&result, partitions)?;
        let dealt = Tensor::joined(&gradients, 0)?;
        dealt.expect_shape("the partitions' gradients together", &rows.shape)?;
        let order = rows_by_partition(partitions, call.size(0, "the number of partitions")?, &result)?;
        Scatter::Assign.along(&rows, 0, &order, &dealt)?;
    }
    Ok(vec![result.with_order(x.order), partitions.clone()])
}

/// The first half of the inputs say where the rows of the second half go. A row that none goes to is zero.
fn stitch(call: &Call) -> Result<Tensors> {
    let count = call.inputs.len();
    ensure!(count.is_multiple_of(2), "needs as many lists of indices as arrays, but got {count} inputs");
    let (indices, arrays) = call.inputs.split_at(count / 2);
    let rows = iter::zip(arrays, indices).map(|(array, indices)| rows_of(array, indices));
    let rows = Tensor::joined(&rows.collect::<Result<Tensors>>()?, 0)?;

    let mut shape = rows.shape.clone();
    shape[0] = 0;
    for list in indices {
        ensure!(list.dtype.is_integer(), "indices must be integers, but are {list}");
        shape[0] = shape[0].max(length_to_hold(list)?);
    }
    let result = Tensor::zeros(rows.dtype, &shape)?;
    let dtype = if indices.iter().all(|list| list.dtype == DType::I32) { DType::I32 } else { DType::I64 };
    let indices = indices.iter().map(|list| list.flatten()?.cast(dtype)).collect::<Result<Tensors>>()?;
    Scatter::Assign.along(&result, 0, &Tensor::joined(&indices, 0)?, &rows)?;
    Ok(vec![result])
}
