//! Biases, dense layers and embeddings.

use smallvec::smallvec;

use crate::array::{Layout, Order, Tensor};
use crate::compute::gemm::{Activation, Epilogue, linear, product_shape};
use crate::compute::index::{gather, gathered_shape};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Fold, Map, Reduce, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};

ops! {
    "biasadd" | "bias_add":       2 -> 1, in_place => Direct(biased_shape, add_bias);
    "biasadd_bp" | "BiasAddGrad": 3 -> 2 => Direct(shapes::like_inputs::<2>, bias_gradients);
    "xw_plus_b":                  3 -> 1 => Direct(dense_shape, dense);
    "xw_plus_b_bp":               4 -> 3 => Composed(dense_gradients);
    "relu_layer":                 3 -> 1 => Direct(dense_shape, rectified_dense);
    "embedding_lookup":           2 -> 1, ints 1 => Direct(embedded_shape, embed);
}

/// The axis that the bias runs along: 1 if the flag says that channels come first, and otherwise the last.
fn channel_axis(call: &Call) -> Result<usize> {
    let [x, bias] = call.take()?;
    let axis = if call.flag_or(0, false) { 1 } else { x.rank().saturating_sub(1) };
    ensure!(axis < x.rank(), "the input {x} has no axis {axis} for its channels");
    bias.expect_shape("the bias", &[x.shape[axis]])?;
    Ok(axis)
}

fn biased_shape(call: &Call) -> Result<Layouts> {
    let [x, bias] = call.take()?;
    Ok(smallvec![x.like(bias.dtype)])
}

fn add_bias(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, bias] = call.take()?;
    let shape = x.reduced_shape(&x.other_axes(&[channel_axis(call)?]), true);
    Map::new(formula::Add).of(x).of(&bias.reshape(&shape)?).write(&outputs[0])
}

fn bias_gradients(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, _, gradient] = call.take()?;
    let others = x.other_axes(&[channel_axis(call)?]);
    let gradient = copy_if_overlapping(gradient, &outputs[1])?.broadcast_to(&x.shape)?;
    Reduce::new(Fold::Sum).write(&gradient, &others, &outputs[1])?;
    outputs[0].assign(&gradient)
}

/// The weights as inputs by outputs, or their gradient as it is stored. An integer argument of 1 says "transposed".
fn oriented(call: &Call, weights: &Tensor) -> Result<Tensor> {
    Ok(if call.is_set(0)? { weights.transpose() } else { weights.clone() })
}

fn dense_shape(call: &Call) -> Result<Layouts> {
    let [x, weights, bias] = call.take()?;
    x.dims::<2>("the input")?;
    weights.dims::<2>("the weights")?;
    let weights = oriented(call, weights)?;
    let shape = product_shape(x, &weights)?;
    bias.expect_shape("the bias", &shape[1..])?;
    Ok(smallvec![Layout::ordered(x.dtype, &shape, Order::F)])
}

fn activated(call: &Call, activation: Option<Activation>, output: &Tensor) -> Result<()> {
    let [x, weights, bias] = call.take()?;
    linear(x, &oriented(call, weights)?, &Epilogue { bias: Some(bias.clone()), activation, residual: None }, output)
}

fn dense(call: &Call, outputs: &[Tensor]) -> Result<()> {
    activated(call, None, &outputs[0])
}

/// The floating-point argument is the least result.
fn rectified_dense(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let cutoff = call.float_or(0, 0.0);
    if cutoff == 0.0 {
        return activated(call, Some(Activation::Relu), &outputs[0]);
    }
    dense(call, outputs)?;
    Map::new(formula::Maximum).of(&outputs[0]).of(cutoff).write(&outputs[0])
}

fn dense_gradients(call: &Call) -> Result<Tensors> {
    let [x, weights, bias, gradient] = call.take()?;
    gradient.expect_shape("the gradient", &dense_shape(call)?[0].shape)?;
    Ok(vec![
        gradient.matmul(&oriented(call, weights)?.transpose())?.cast(x.dtype)?,
        oriented(call, &x.transpose().matmul(gradient)?)?.cast(weights.dtype)?,
        gradient.sum(&[0], false)?.cast(bias.dtype)?,
    ])
}

/// The indices are the last input. Before them comes one table, or else each row as an input of its own.
fn embedded_shape(call: &Call) -> Result<Layouts> {
    let [first, indices] = [call.input(0)?, call.input(call.inputs.len() - 1)?];
    let shape = if call.inputs.len() == 2 {
        ensure!(indices.rank() > 0, "the indices must have an axis, but are {indices}");
        gathered_shape(first, 0, indices)?
    } else {
        [indices.len()].into_iter().chain(first.shape.iter().copied()).collect()
    };
    Ok(smallvec![Layout::ordered(first.dtype, &shape, first.order)])
}

fn embed(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (rows, indices) = call.inputs.split_at(call.inputs.len() - 1);
    if let [table] = rows {
        return gather(&table.cast(outputs[0].dtype)?, 0, &indices[0], &outputs[0]);
    }
    let table = Tensor::empty(outputs[0].dtype, &[&[rows.len()], &rows[0].shape[..]].concat())?;
    for (index, row) in rows.iter().enumerate() {
        row.expect_shape("each row of the table", &rows[0].shape)?;
        table.select(0, index)?.assign(row)?;
    }
    gather(&table, 0, &indices[0].flatten()?, &outputs[0])
}
