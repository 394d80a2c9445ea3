//! Ops that update a copy of an array by index.

use smallvec::smallvec;

use crate::array::{Layout, Tensor, normalize_axes};
use crate::compute::index::{gathered_shape, split_by_coordinates};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::scatter::Scatter;
use crate::error::Result;
use crate::invalid;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};
use crate::ops::utilities::indexing::SubArrays;

ops! {
    "scatter_upd" | "ScatterUpdate":    3 -> 1, in_place          => ByRow(Scatter::Assign);
    "scatter_add" | "ScatterAdd":       3 -> 1, in_place          => ByRow(Scatter::Add);
    "scatter_sub" | "ScatterSub":       3 -> 1, in_place          => ByRow(Scatter::Subtract);
    "scatter_mul" | "ScatterMul":       3 -> 1, in_place          => ByRow(Scatter::Multiply);
    "scatter_div" | "ScatterDiv":       3 -> 1, in_place          => ByRow(Scatter::Divide);
    "scatter_min" | "ScatterMin":       3 -> 1, in_place          => ByRow(Scatter::Minimum);
    "scatter_max" | "ScatterMax":       3 -> 1, in_place          => ByRow(Scatter::Maximum);
    "scatter_nd_update":                3 -> 1, in_place          => ByCoordinates(Scatter::Assign);
    "scatter_nd_add":                   3 -> 1, in_place          => ByCoordinates(Scatter::Add);
    "scatter_nd_sub":                   3 -> 1, in_place          => ByCoordinates(Scatter::Subtract);
    "scatter_nd":                       3 -> 1                    => Direct(scatter_nd_shape, scatter_nd);
    "scatter_update" | "scatterupdate": 2 -> 1, in_place, ints -1 => Direct(shapes::like_input, scatter_update);
}

/// Copies `x` to the output, and gives the indices and updates as they were before that.
fn start_from(x: &Tensor, output: &Tensor, operands: [&Tensor; 2]) -> Result<[Tensor; 2]> {
    let [indices, updates] = operands.map(|operand| copy_if_overlapping(operand, output));
    let operands = [indices?.into_owned(), updates?.into_owned()];
    output.assign(x)?;
    Ok(operands)
}

/// The indices count along the first axis.
struct ByRow(Scatter);

impl Body for ByRow {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, indices, updates] = call.take()?;
        if indices.is_empty() && updates.is_empty() {
            return outputs[0].assign(x);
        }
        // A row or a column of indices counts as a vector.
        let is_vector = updates.rank() == x.rank() && indices.long_axes().count() <= 1;
        let indices = if is_vector { indices.flatten()? } else { indices.clone() };
        updates.expect_shape("the updates", &gathered_shape(x, 0, &indices)?)?;
        let [indices, updates] = start_from(x, &outputs[0], [&indices, updates])?;
        self.0.along(&outputs[0], 0, &indices, &updates)
    }
}

/// The last axis of the indices holds positions along the first axes.
struct ByCoordinates(Scatter);

impl ByCoordinates {
    fn update(&self, x: &Tensor, coordinates: &Tensor, updates: &Tensor, output: &Tensor) -> Result<()> {
        let [list, _, row] = split_by_coordinates(output, coordinates)?;
        updates.expect_shape("the updates", &[list, row].concat())?;
        let [coordinates, updates] = start_from(x, output, [coordinates, updates])?;
        self.0.at(output, &coordinates, &updates)
    }
}

impl Body for ByCoordinates {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, coordinates, updates] = call.take()?;
        self.update(x, coordinates, updates, &outputs[0])
    }
}

fn scatter_nd_shape(call: &Call) -> Result<Layouts> {
    let [_, updates, shape] = call.take()?;
    shape.dims::<1>("the shape")?;
    Ok(smallvec![Layout::ordered(updates.dtype, &shapes::from_sizes(&shape.to_vec()?)?, updates.order)])
}

fn scatter_nd(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [coordinates, updates] = call.take()?;
    ByCoordinates(Scatter::Add).update(&Tensor::scalar(outputs[0].dtype, 0)?, coordinates, updates, &outputs[0])
}

/// The integer arguments are the kind of update, then the axes that a sub-array keeps and the indices, each list after
/// its length. Java's class for this op sends none of them, and means `scatter_upd`.
fn scatter_update(call: &Call, outputs: &[Tensor]) -> Result<()> {
    if call.inputs.len() > 2 {
        return ByRow(Scatter::Assign).write(call, outputs);
    }
    let [x, updates] = call.take()?;
    let code = call.int(0)?;
    let count = call.size(1, "the number of axes")?;
    let lists = call.ints[2..].split_at_checked(count).and_then(|(axes, rest)| Some((axes, rest.get(1..)?)));
    let (axes, indices) = lists.ok_or_else(|| invalid!("{:?} does not list {count} axes and indices", call.ints))?;
    let sub_arrays = |array: &Tensor| -> Result<SubArrays> {
        let axes = normalize_axes(axes, array.rank())?;
        Ok(SubArrays(array.grouped(&axes)?.0, array.rank() - axes.len()))
    };
    let [indices, updates] = start_from(x, &outputs[0], [&Tensor::vector(indices)?, updates])?;
    sub_arrays(&outputs[0])?.update(code, &indices, &sub_arrays(&updates)?)
}
