//! Non-maximum suppression. The ops differ in where overlaps come from, and in what happens exactly at a threshold.

use crate::array::Tensor;
use crate::compute::image::{Overlaps, Suppression};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "non_max_suppression":          2 -> 1 => Composed(passing_ties);
    "non_max_suppression_v3":       2 -> 1 => Composed(|call| by_corners(call, rule(call)?));
    "non_max_suppression_overlaps": 2 -> 1 => Composed(by_table);
}

/// The number of boxes is an input or an integer argument. The most overlap and the least score are inputs after it, or
/// floating-point arguments.
fn rule(call: &Call) -> Result<Suppression> {
    let count = call.optional(2).map_or_else(|| call.int(0), Tensor::item)?;
    ensure!(count >= 0, "the number of boxes to take cannot be negative, but is {count}");
    let read = |index: usize, default| call.optional(3 + index).map_or(Ok(call.float_or(index, default)), Tensor::item);
    let (max_overlap, min_score) = (read(0, 0.5)?, read(1, f64::NEG_INFINITY)?);
    Ok(Suppression { max_boxes: count as usize, max_overlap, min_score, passes_ties: false })
}

fn passing_ties(call: &Call) -> Result<Tensors> {
    by_corners(call, Suppression { passes_ties: true, ..rule(call)? })
}

fn by_corners(call: &Call, rule: Suppression) -> Result<Tensors> {
    let [boxes, scores] = call.take()?;
    let Suppression { max_boxes, max_overlap, .. } = rule;
    ensure!(boxes.is_empty() || matches!(boxes.shape[..], [_, 4]), "the boxes must be rows of 4, but are {boxes}");
    let is_valid = boxes.is_empty() || max_boxes == 0 || (0.0..=1.0).contains(&max_overlap);
    ensure!(is_valid, "the overlap threshold must be from 0 to 1, but is {max_overlap}");
    scores.expect_shape("the scores", &[boxes.len() / 4])?;
    Ok(vec![rule.run(Overlaps::OfCorners(boxes), scores)?])
}

fn by_table(call: &Call) -> Result<Tensors> {
    let [table, scores] = call.take()?;
    let [count, _] = table.dims("the overlaps")?;
    table.expect_shape("the overlaps", &[count, count])?;
    scores.expect_shape("the scores", &[count])?;
    Ok(vec![rule(call)?.run(Overlaps::Table(table), scores)?])
}
