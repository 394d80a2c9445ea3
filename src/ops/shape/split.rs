//! Ops that cut arrays. Their results are views, so each output costs one copy.

use crate::array::{Tensor, axis_index, normalize_axes};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops, shapes};

ops! {
    "split":              1 -> -1, ints 1  => Composed(split);
    "split_v":            2 -> -1, ints -2 => Composed(split_by_sizes);
    "unstack" | "unpack": 1 -> -1, ints 1  => Composed(unstack);
    "tear":               1 -> -1, ints -1 => Composed(tear);
}

/// Every output becomes a Java object, so a larger count is a mistake, and would exhaust the host's memory.
const MAX_OUTPUTS: usize = 1 << 24;

/// The outputs numbered 0 to `count`.
pub fn outputs(count: usize, output: impl FnMut(usize) -> Result<Tensor>) -> Result<Tensors> {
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
    let count = call.size(0, "the number of parts")?;
    let axis = call.axis_or(1, axis, x)?;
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
    let sizes = shapes::from_sizes(&sizes)?;
    let mut start = 0;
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
