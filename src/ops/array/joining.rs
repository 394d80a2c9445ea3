//! Ops that join arrays.

use smallvec::smallvec;

use crate::array::{Layout, Tensor, axis_index};
use crate::error::Result;
use crate::ops::custom::{Call, Direct, Layouts, ops};
use crate::{ensure, invalid};

ops! {
    "concat" | "ParallelConcat" | "concat_v2" | "concatv2": -1 -> 1 => Direct(concat_shape, concat);
}

/// The arrays to join, with scalars as vectors, and the axis. That is the last input if the first flag says so.
fn concat_parts(call: &Call) -> Result<(Vec<Tensor>, usize)> {
    let (arrays, axis) = match call.inputs.split_last() {
        Some((axis, arrays)) if call.flag_or(0, false) => (arrays, axis.item()?),
        _ => (call.inputs, call.int(0)?),
    };
    // Empty arrays of any shape are passed over, unless there is nothing else.
    let has_elements = arrays.iter().any(|array| !array.is_empty());
    let kept = arrays.iter().filter(|array| !has_elements || !array.is_empty());
    let parts = kept.map(|array| if array.rank() == 0 { array.unsqueeze(0) } else { Ok(array.clone()) });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let first = parts.first().ok_or_else(|| invalid!("there is no array to join"))?;
    let axis = axis_index(axis, first.rank())?;
    for part in &parts {
        let fits = part.rank() == first.rank() && part.reduced_shape(&[axis], true) == first.reduced_shape(&[axis], true);
        ensure!(fits, "cannot join {first} and {part} along axis {axis}: their other sizes must be equal");
        ensure!(part.dtype == first.dtype, "cannot join {first} and {part}: their types must be equal");
    }
    Ok((parts, axis))
}

fn concat_shape(call: &Call) -> Result<Layouts> {
    let (parts, axis) = concat_parts(call)?;
    let mut joined = parts[0].layout().clone();
    joined.shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    Ok(smallvec![Layout::like(&joined, joined.dtype)])
}

fn concat(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let ((parts, axis), output) = (concat_parts(call)?, &outputs[0]);
    let apart = parts.into_iter().map(|part| if part.overlaps(output) { part.duplicate() } else { Ok(part) });
    let mut start = 0;
    for part in apart.collect::<Result<Vec<_>>>()? {
        output.narrow(axis, start, part.shape[axis])?.assign(&part)?;
        start += part.shape[axis];
    }
    Ok(())
}
