//! Ops that cut arrays. Their results are views, so each output costs one copy.

use crate::array::{Order, Tensor, axis_index, normalize_axes};
use crate::compute::launch::copy_if_overlapping;
use crate::error::Result;
use crate::ops::custom::{Call, Composed, Direct, Tensors, ops, shapes};
use crate::{bail, ensure};

ops! {
    "split":              1 -> -1, ints 1  => Composed(split);
    "split_v":            2 -> -1, ints -2 => Composed(split_by_sizes);
    "unstack" | "unpack": 1 -> -1, ints 1  => Composed(unstack);
    "tear":               1 -> -1, ints -1 => Composed(tear);
    "slice":              1 -> 1,  ints -2 => Composed(slice);
    "slice_bp":           2 -> 1,  ints -2 => Direct(shapes::like_input, slice_gradient);
}

/// Every output becomes a Java object, so a larger count is a mistake, and would exhaust the host's memory.
const MAX_OUTPUTS: usize = 1 << 24;

/// The outputs numbered 0 to `count`.
pub(super) fn outputs(count: usize, output: impl FnMut(usize) -> Result<Tensor>) -> Result<Tensors> {
    ensure!(count <= MAX_OUTPUTS, "cannot make {count} outputs: the limit is {MAX_OUTPUTS}");
    (0..count).map(output).collect()
}

/// The axis is the second integer argument, or whichever of two inputs is a single value.
fn split(call: &Call) -> Result<Tensors> {
    let (x, axis) = match call.inputs {
        [axis, x] if axis.len() == 1 && axis.rank() <= x.rank() => (x, axis.item()?),
        [x, axis] => (x, axis.item()?),
        _ => (call.input(0)?, 0),
    };
    let (count, axis) = (call.size(0, "the number of parts")?, call.axis_or(1, axis, x)?);
    ensure!(count > 0 && x.shape[axis] % count == 0, "cannot split axis {axis} of {x} into {count} equal parts");
    let width = x.shape[axis] / count;
    outputs(count, |part| x.narrow(axis, part * width, width))
}

/// One of the sizes may be -1, for what the others leave.
fn split_by_sizes(call: &Call) -> Result<Tensors> {
    let [x, sizes] = call.take()?;
    let axis = call.axis_or(0, call.optional(2).map_or(Ok(0), Tensor::item)?, x)?;
    let mut sizes = sizes.to_vec::<i64>()?;
    if let Some(open) = sizes.iter().position(|&size| size == -1) {
        sizes[open] = sizes.iter().fold(x.shape[axis] as i64 - 1, |rest, &size| rest.saturating_sub(size));
    }
    let (sizes, mut start) = (shapes::from_sizes(&sizes)?, 0);
    outputs(sizes.len(), |part| {
        let view = x.narrow(axis, start, sizes[part])?;
        start += sizes[part];
        Ok(view)
    })
}

fn unstack(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let axis = axis_index(call.int(0)?, x.rank())?;
    outputs(x.shape[axis], |position| x.select(axis, position))
}

/// Every sub-array that keeps the listed axes.
fn tear(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    ensure!(!call.ints.is_empty(), "needs the axes that the parts of {x} are to keep");
    let kept = normalize_axes(call.ints, x.rank())?;
    let starts = x.pick(&x.other_axes(&kept));
    let mut offsets = starts.offsets();
    outputs(starts.len(), |_| x.view(offsets.next().unwrap_or(0), x.pick(&kept)))
}

/// The part of `x` that a start and a size for each axis give. A size of -1 reaches to the end. Both lists are inputs
/// if there are at least three of those, and otherwise integer arguments.
fn region(call: &Call, x: &Tensor) -> Result<Tensor> {
    let rank = x.rank();
    let (starts, sizes) = match (call.inputs, call.ints.get(..2 * rank)) {
        ([_, starts, sizes, ..], _) => (starts.to_vec::<i64>()?, sizes.to_vec::<i64>()?),
        (_, Some(ints)) => (ints[..rank].to_vec(), ints[rank..].to_vec()),
        _ => bail!("needs a start and a size for each axis of {x}, but got {:?}", call.ints),
    };
    let misfit = || format!("cannot slice {x} from {starts:?} with sizes {sizes:?}");
    ensure!(starts.len() == rank && sizes.len() == rank, "{}", misfit());
    (0..rank).try_fold(x.clone(), |part, axis| {
        let (start, room) = (starts[axis], (x.shape[axis] as i64).saturating_sub(starts[axis]));
        let size = if sizes[axis] == -1 { room } else { sizes[axis] };
        ensure!(start >= 0 && (0..=room).contains(&size), "{}", misfit());
        part.narrow(axis, start as usize, size as usize)
    })
}

fn slice(call: &Call) -> Result<Tensors> {
    Ok(vec![region(call, call.input(0)?)?.with_order(Order::C)])
}

fn slice_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let gradient = copy_if_overlapping(call.input(if call.inputs.len() > 2 { 3 } else { 1 })?, &outputs[0])?;
    let part = region(call, &outputs[0])?;
    let gradient = gradient.broadcast_to(&part.shape)?;
    outputs[0].fill(0)?;
    part.assign(&gradient)
}
