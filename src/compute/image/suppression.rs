//! Non-maximum suppression: takes boxes by falling score, and drops each that overlaps one already taken.

use crate::abi::common::Array;
use crate::abi::suppression::{SUPPRESSION_ROUND, SuppressionArgs};
use crate::array::{DType, Tensor};
use crate::compute::launch::Launch;
use crate::compute::sort::Sort;
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

const FIND_CONFLICTS: Kernel<SuppressionArgs> = Kernel::new("image/suppression", "find_conflicts");
const TAKE_BOXES: Kernel<SuppressionArgs> = Kernel::new("image/suppression", "take_boxes");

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
        let (scores, order) = (sorted.values.contiguous()?, sorted.positions.contiguous()?);
        let taken = Tensor::empty(DType::I32, &[max_taken])?;
        let (progress, fallen) = (Tensor::zeros(DType::I32, &[2])?, Tensor::zeros(DType::I32, &[count])?);
        let conflicts = Tensor::empty(DType::I32, &[SUPPRESSION_ROUND / Grid::WARP, count.min(SUPPRESSION_ROUND)])?;

        let run_round = |first: usize| {
            let (launch, candidates) = (Launch::new()?, SUPPRESSION_ROUND.min(count - first));
            let args = SuppressionArgs {
                geometry: Array::reading(geometry, &launch)?,
                strides: [0, 1].map(|axis| geometry.strides[axis] as i64),
                scores: Array::reading(&scores, &launch)?,
                order: launch.read(&order)?,
                taken: launch.update(&taken)?,
                progress: launch.update(&progress)?,
                fallen: launch.update(&fallen)?,
                conflicts: launch.update(&conflicts)?,
                first: first as u32,
                count: candidates as u32,
                max_taken: max_taken as u32,
                max_overlap: self.max_overlap as f32,
                min_score: self.min_score as f32,
                is_table: matches!(overlaps, Overlaps::Table(_)).into(),
                passes_ties: self.passes_ties.into(),
            };
            let words = candidates.div_ceil(Grid::WARP);
            let blocks = [words + first.min(max_taken).div_ceil(Grid::WARP), Grid::covering(candidates).blocks[0], 1];
            launch.submit(&FIND_CONFLICTS, Grid { blocks, threads: Grid::THREADS }, &args)?;
            launch.submit(&TAKE_BOXES, Grid { blocks: [1; 3], threads: (words * Grid::WARP) as u32 }, &args)
        };
        // Most searches end long before the last candidate. Twice as many are given before each look at the progress.
        let mut start = 0;
        loop {
            let end = count.min((2 * start).max(max_taken).next_multiple_of(SUPPRESSION_ROUND));
            (start..end).step_by(SUPPRESSION_ROUND).try_for_each(run_round)?;
            let found: Vec<i32> = progress.to_vec()?;
            if end == count || found[1] != 0 {
                return taken.narrow(0, 0, found[0] as usize);
            }
            start = end;
        }
    }
}
