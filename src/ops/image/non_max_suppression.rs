//! Non-maximum suppression: takes boxes by falling score, and drops each that overlaps one already taken. Every choice
//! depends on those before it, so this runs on the host.

use crate::array::{DType, Tensor};
use crate::compute::on_host;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, OnHost, Tensors, ops};

ops! {
    "non_max_suppression":          2 -> 1 => OnHost(Composed(|call| suppress_boxes(call, Threshold::Passes)));
    "non_max_suppression_v3":       2 -> 1 => OnHost(Composed(|call| suppress_boxes(call, Threshold::Fails)));
    "non_max_suppression_overlaps": 2 -> 1 => OnHost(Composed(suppress_by_table));
}

/// What happens to a box whose score or overlap is exactly at its threshold.
#[derive(Clone, Copy)]
enum Threshold {
    Passes,
    Fails,
}

impl Threshold {
    /// Compares in FLOAT, which is what thresholds written as decimals are meant for.
    fn allows(self, low: f64, high: f64) -> bool {
        match self {
            Self::Passes => low as f32 <= high as f32,
            Self::Fails => (low as f32) < high as f32,
        }
    }
}

/// The most overlap and the least score. Each is an input after the number of boxes, or a floating-point argument.
fn thresholds(call: &Call) -> Result<[f64; 2]> {
    let read = |index: usize, default| call.optional(3 + index).map_or(Ok(call.float_or(index, default)), Tensor::item);
    Ok([read(0, 0.5)?, read(1, f64::NEG_INFINITY)?])
}

fn max_boxes(call: &Call) -> Result<usize> {
    let count = call.optional(2).map_or_else(|| call.int(0), Tensor::item)?;
    ensure!(count >= 0, "the number of boxes to take cannot be negative, but is {count}");
    Ok(count as usize)
}

fn suppress(call: &Call, count: usize, rule: Threshold, overlap: impl Fn(usize, usize) -> f64) -> Result<Tensors> {
    let scores = call.input(1)?;
    let [max_overlap, min_score] = thresholds(call)?;
    scores.expect_shape("the scores", &[count])?;
    let scores = scores.to_vec::<f64>()?;
    let max_boxes = max_boxes(call)?;

    let taken = on_host::run(|| {
        let mut candidates: Vec<usize> = (0..count).filter(|&index| rule.allows(min_score, scores[index])).collect();
        candidates.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
        let mut taken = Vec::new();
        for candidate in candidates {
            let is_clear = |&earlier: &usize| rule.allows(overlap(candidate, earlier), max_overlap);
            if taken.len() < max_boxes && taken.iter().all(is_clear) {
                taken.push(candidate);
            }
        }
        taken
    })?;
    Ok(vec![Tensor::from_values(DType::I32, &[taken.len()], &taken)?])
}

/// A box is two opposite corners, in either order.
fn intersection_over_union(one: &[f64; 4], other: &[f64; 4]) -> f64 {
    let span = |corners: &[f64; 4], axis: usize| {
        let first = corners[axis];
        let second = corners[axis + 2];
        (first.min(second), first.max(second))
    };
    let shared_area = |one, other| -> f64 {
        let side = |axis| span(one, axis).1.min(span(other, axis).1) - span(one, axis).0.max(span(other, axis).0);
        side(0).max(0.0) * side(1).max(0.0)
    };
    let intersection = shared_area(one, other);
    if intersection > 0.0 {
        intersection / (shared_area(one, one) + shared_area(other, other) - intersection)
    } else {
        0.0
    }
}

fn suppress_boxes(call: &Call, rule: Threshold) -> Result<Tensors> {
    let boxes = call.input(0)?;
    let [max_overlap, _] = thresholds(call)?;
    ensure!(boxes.is_empty() || matches!(boxes.shape[..], [_, 4]), "the boxes must be rows of 4, but are {boxes}");
    let takes_none = boxes.is_empty() || max_boxes(call)? == 0;
    let is_valid = takes_none || (0.0..=1.0).contains(&max_overlap);
    ensure!(is_valid, "the overlap threshold must be from 0 to 1, but is {max_overlap}");
    let corners = boxes.to_vec::<f64>()?;
    let boxes = corners.as_chunks().0;
    suppress(call, boxes.len(), rule, |one, other| intersection_over_union(&boxes[one], &boxes[other]))
}

fn suppress_by_table(call: &Call) -> Result<Tensors> {
    let table = call.input(0)?;
    let [count, _] = table.dims("the overlaps")?;
    table.expect_shape("the overlaps", &[count, count])?;
    let table = table.to_vec::<f64>()?;
    suppress(call, count, Threshold::Fails, |one, other| table[one * count + other])
}
