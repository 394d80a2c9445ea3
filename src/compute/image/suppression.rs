//! Non-maximum suppression: takes boxes by falling score, and drops each that overlaps one already taken.

use crate::abi::common::Array;
use crate::abi::suppression::{SUPPRESSION_THREADS, SuppressionArgs};
use crate::array::{DType, Tensor};
use crate::compute::launch::Launch;
use crate::compute::sort::Sort;
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

const SUPPRESS: Kernel<SuppressionArgs> = Kernel::new("image/suppression", "suppress");
const WARP: usize = 32;

/// Where the overlap of two boxes comes from.
#[derive(Clone, Copy)]
pub enum Overlaps<'a> {
    /// A row for each box, with two opposite corners in either order. The overlap is the intersection over the union.
    OfCorners(&'a Tensor),
    /// A row for each candidate, and a column for each box that may have been taken.
    Table(&'a Tensor),
}

pub struct Suppression {
    pub max_boxes: usize,
    pub max_overlap: f64,
    pub min_score: f64,
    /// Whether a score or an overlap passes if it is exactly at its threshold.
    pub passes_ties: bool,
}

impl Suppression {
    /// The INT32 indices of the boxes that are taken, in that order. It waits for their number.
    pub fn run(&self, overlaps: Overlaps, scores: &Tensor) -> Result<Tensor> {
        let [count] = scores.dims("the scores")?;
        ensure!(count <= i32::MAX as usize, "{count} boxes are too many for indices of INT32");
        let max_taken = self.max_boxes.min(count);
        if max_taken == 0 {
            return Tensor::empty(DType::I32, &[0]);
        }
        let (geometry, width) = match overlaps {
            Overlaps::OfCorners(corners) => (corners, 4),
            Overlaps::Table(table) => (table, count),
        };
        geometry.expect_shape("the boxes or their overlaps", &[count, width])?;
        let sorted = Sort::Descending.with_positions(scores, 0)?;
        let taken = Tensor::empty(DType::I32, &[max_taken + 1])?;

        let launch = Launch::new()?;
        let args = SuppressionArgs {
            geometry: Array::reading(geometry, &launch)?,
            strides: [0, 1].map(|axis| geometry.strides[axis] as i64),
            scores: Array::reading(&sorted.values.contiguous()?, &launch)?,
            order: launch.read(&sorted.positions.contiguous()?)?,
            taken: launch.update(&taken)?,
            count: count as i64,
            max_taken: max_taken as i64,
            max_overlap: self.max_overlap as f32,
            min_score: self.min_score as f32,
            is_table: matches!(overlaps, Overlaps::Table(_)).into(),
            passes_ties: self.passes_ties.into(),
        };
        let threads = count.next_multiple_of(WARP).min(SUPPRESSION_THREADS) as u32;
        launch.submit(&SUPPRESS, Grid { blocks: [1; 3], threads }, &args)?;
        taken.narrow(0, 1, taken.select(0, 0)?.item::<i64>()? as usize)
    }
}
