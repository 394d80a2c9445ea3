//! Ops that join arrays.

use smallvec::smallvec;

use crate::array::{Layout, Tensor, axis_index};
use crate::compute::rearrange::{join, joined_layout};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Layouts, Tensors, ops};
use crate::{ensure, invalid};

ops! {
    "concat" | "ParallelConcat" | "concat_v2" | "concatv2": -1 -> 1  => Join(concat);
    "concat_bp":                                            -1 -> -1 => Composed(concat_gradients);
    "stack" | "Pack" | "pack":                              -1 -> 1  => Join(|call| stack(call, call.int_or(0, 0)));
    "parallel_stack":                                       -1 -> 1  => Join(|call| stack(call, 0));
}

/// Gives the parts, and the axis along which to join them.
struct Join(fn(&Call) -> Result<(Tensors, usize)>);

impl Body for Join {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let (parts, axis) = self.0(call)?;
        let joined = joined_layout(&parts, axis)?;
        Ok(smallvec![if joined.shape[..] == [0] { Layout::new(joined.dtype, &[0]) } else { joined }])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (parts, axis) = self.0(call)?;
        if outputs[0].is_empty() { Ok(()) } else { join(&parts, axis, &outputs[0]) }
    }
}

/// The axis is the last input if the first flag says so.
fn arrays_and_axis<'a>(call: &Call<'a>) -> Result<(&'a [Tensor], i64)> {
    match call.inputs.split_last() {
        Some((axis, arrays)) if call.flag_or(0, false) => Ok((arrays, axis.item()?)),
        _ => Ok((call.inputs, call.int(0)?)),
    }
}

fn concat(call: &Call) -> Result<(Tensors, usize)> {
    let (arrays, axis) = arrays_and_axis(call)?;
    // Empty arrays of any shape are passed over, unless there is nothing else.
    let has_elements = arrays.iter().any(|array| !array.is_empty());
    let kept = arrays.iter().filter(|array| !has_elements || !array.is_empty());
    let parts = kept.map(|array| if array.rank() == 0 { array.unsqueeze(0) } else { Ok(array.clone()) });
    let parts = parts.collect::<Result<Tensors>>()?;
    let first = parts.first().ok_or_else(|| invalid!("there is no array to join"))?;
    for part in &parts {
        ensure!(part.dtype == first.dtype, "cannot join {first} and {part}: their types must be equal");
    }
    let axis = axis_index(axis, first.rank())?;
    Ok((parts, axis))
}

fn concat_gradients(call: &Call) -> Result<Tensors> {
    let (arrays, axis) = arrays_and_axis(call)?;
    let (gradient, parts) = arrays.split_last().ok_or_else(|| invalid!("there is no gradient to split"))?;
    let axis = axis_index(axis, gradient.rank())?;
    let mut start = 0;
    let share = |part: &Tensor| {
        if part.is_empty() {
            return Ok(part.clone());
        }
        let width = part.shape.get(axis).copied().unwrap_or(1);
        start += width;
        gradient.narrow(axis, start - width, width)?.reshape(&part.shape)?.with_order(part.order).cast(part.dtype)
    };
    parts.iter().map(share).collect()
}

fn stack(call: &Call, axis: i64) -> Result<(Tensors, usize)> {
    let first = call.input(0)?;
    if first.shapeless && call.inputs.len() == 1 {
        return Ok((vec![first.clone()], 0));
    }
    let axis = if first.shapeless { 0 } else { axis_index(axis, first.rank() + 1)? };
    let layer = |array: &Tensor| {
        ensure!(array.shape == first.shape, "cannot stack {first} and {array}: their shapes must be equal");
        array.unsqueeze(axis)
    };
    Ok((call.inputs.iter().map(layer).collect::<Result<_>>()?, axis))
}
