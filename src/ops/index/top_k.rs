//! Ops that pick elements by their rank along the last axis.

use super::gather::as_indices;
use crate::array::axis_index;
use crate::compute::counting_type;
use crate::compute::sort::{Sort, Sorted};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "top_k":       1 -> 2,           ints -1 => Composed(top_k);
    "in_top_k":    2 -> 1, in_place, ints 1  => Composed(in_top_k);
    "nth_element": 2 -> 1                    => Composed(nth_element);
}

/// k is the second input or the first integer argument, and a flag says whether to sort the results. Java's `TopK`
/// class sends that switch and then k, both as integers.
fn k_and_sorting(call: &Call) -> Result<(i64, bool)> {
    Ok(match (call.optional(1), call.ints, call.flags) {
        (Some(k), ..) => (k.item()?, call.flag_or(0, true)),
        (None, &[sorts @ (0 | 1), k], []) if k > 0 => (k, sorts == 1),
        _ => (call.int_or(0, 1), call.flag_or(0, true)),
    })
}

/// Unsorted results are in the order of their positions.
fn top_k(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let (k, sorts) = k_and_sorting(call)?;
    ensure!(k > 0, "k must be positive, but is {k}");
    let axis = axis_index(-1, x.rank())?;
    let Sorted { mut values, mut positions } = Sort::Descending.first(x, axis, k as usize)?;
    if !sorts {
        positions = Sort::Ascending.values(&positions, axis)?;
        values = x.gather_along(axis, &positions)?;
    }
    Ok(vec![values.with_order(x.order), positions.with_order(x.order)])
}

/// Whether fewer than k classes score above each example's target. A target that is no class, or scores NaN, is not in.
fn in_top_k(call: &Call) -> Result<Tensors> {
    let [scores, targets] = call.take()?;
    let k = call.size(0, "k")?;
    let [examples, classes] = scores.dims("the predictions")?;
    targets.expect_shape("the targets", &[examples])?;
    let targets = as_indices(targets)?;
    let nearest_class = targets.maximum(0)?.minimum(classes.saturating_sub(1))?;
    let own = scores.gather_along(1, &nearest_class.unsqueeze(1)?)?;
    let better = scores.greater(&own)?.cast(counting_type(classes))?.sum(&[1], false)?;
    let k = k.min(classes);
    let own = own.squeeze(1)?;
    Ok(vec![targets.equal(&nearest_class)?.choose(&own.equal(&own)?.choose(&better, k)?, k)?.less(k)?])
}

/// n counts from the least element, or from the greatest if the integer argument is set.
fn nth_element(call: &Call) -> Result<Tensors> {
    let [x, n] = call.take()?;
    let axis = axis_index(-1, x.rank())?;
    let n = n.item::<i64>()?;
    ensure!((0..x.shape[axis] as i64).contains(&n), "the last axis of {x} has no element {n}");
    let order = if call.is_set(0)? { Sort::Descending } else { Sort::Ascending };
    Ok(vec![order.first(x, axis, n as usize + 1)?.values.select(axis, n as usize)?.with_order(x.order)])
}
