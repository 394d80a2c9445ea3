//! Matrices with a row for each example or token, as the kernels of `kernels/rows` take them, and their column sums.

use super::launch::{Launch, copy_if_overlapping, copy_if_partially_overlapping};
use super::{Fold, Map, Reduce, formula};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::rows::*;
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;

const SUMS: Kernel<ColumnSumsArgs> = Kernel::new("rows/sums", "column_sums");
const TOTALS: Kernel<ColumnTotalsArgs> = Kernel::new("rows/sums", "column_totals");

/// The kernels count with 32 bits.
const MAX_SIDE: usize = 1 << 30;
/// A block takes so many rows at a time.
const ROWS_ABREAST: usize = Grid::THREADS as usize / (SUMMED_COLUMNS / VEC_SIZE) * ROW_VECS;
/// A general reduction sums fewer rows in one launch, and narrower ones with fewer idle threads.
const MIN_SUMMED: [usize; 2] = [2 * ROWS_ABREAST, SUMMED_COLUMNS / 2];
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

impl Rows {
    /// Whether the kernels can take the array, with its elements in c order, as rows of this width.
    pub(super) fn suit(array: &Tensor, width: usize) -> bool {
        let is_aligned = |matrix: Tensor| matrix.has_aligned_runs(1, VEC_SIZE * array.dtype.size());
        matches!(array.dtype, DType::F32 | DType::F16 | DType::BF16)
            && !array.is_empty()
            && width.is_multiple_of(VEC_SIZE)
            && width.max(array.len() / width) < MAX_SIDE
            && Self::matrix(array, width).is_some_and(is_aligned)
    }

    fn matrix(array: &Tensor, width: usize) -> Option<Tensor> {
        array.reshaped_view(&[array.len() / width, width]).ok().flatten()
    }

    /// For an array that [suits](Rows::suit), or none. A single row stands for every row.
    pub(super) fn of(
        array: Option<&Tensor>,
        width: usize,
        access: fn(&Tensor, &Launch) -> Result<Array>,
        launch: &Launch,
    ) -> Result<Self> {
        let Some(matrix) = array.and_then(|array| Self::matrix(array, width)) else { return Ok(Self::default()) };
        let pitch = if matrix.shape[0] == 1 { 0 } else { matrix.strides[0] as i64 };
        Ok(Self { array: access(&matrix, launch)?, pitch })
    }
}

/// Adds up `[totals, parts, width]` floats. The totals must suit the kernels.
pub(super) fn add_partials(partials: &Tensor, totals: &[Option<&Tensor>]) -> Result<()> {
    let ([_, parts, width], launch) = (partials.dims("the partial sums")?, Launch::new()?);
    let mut args = ColumnTotalsArgs { parts: parts as u32, width: width as u32, ..ColumnTotalsArgs::default() };
    args.partials = launch.read(partials)?;
    for (place, &total) in args.totals.iter_mut().zip(totals) {
        *place = Rows::of(total, width, Array::writing, &launch)?;
    }
    let blocks = [width.div_ceil(TOTALLED_COLUMNS), totals.len(), 1];
    launch.submit(&TOTALS, Grid { blocks, threads: Grid::THREADS }, &args)
}

/// The gradient of a ReLU, on the way to that of the bias before it.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    /// The ReLU's input or its output.
    pub activations: &'a Tensor,
    /// Gets the gradient of that input.
    pub gated: &'a Tensor,
}

/// Sums the rows of a matrix, after they have passed the gate.
pub fn column_sums(x: &Tensor, gate: Option<Gate>, sums: &Tensor) -> Result<()> {
    let [rows, width] = x.dims("the gradient")?;
    let mut arrays = [x, sums].into_iter().chain(gate.iter().flat_map(|gate| [gate.activations, gate.gated]));
    if rows < MIN_SUMMED[0] || width < MIN_SUMMED[1] || !arrays.all(|array| Rows::suit(array, width)) {
        let Some(Gate { activations, gated }) = gate else { return Reduce::new(Fold::Sum).write(x, &[0], sums) };
        Map::new(formula::ReluGradient).of(activations).of(x).parameters([0.0]).write(gated)?;
        return Reduce::new(Fold::Sum).keeping_input().write(gated, &[0], sums);
    }
    let x =
        gate.map_or_else(|| Ok(x.clone()), |gate| Ok(copy_if_partially_overlapping(x, gate.gated)?.into_owned()))?;
    let activations = gate.map(|gate| copy_if_overlapping(gate.activations, gate.gated)).transpose()?;

    let (launch, across) = (Launch::new()?, width.div_ceil(SUMMED_COLUMNS));
    let enough_blocks = BLOCKS_PER_MULTIPROCESSOR * launch.queue.device.multiprocessors;
    let parts = even_parts(rows.div_ceil(ROWS_ABREAST), enough_blocks / across);
    let partials = Tensor::empty(DType::F32, &[1, parts, width])?;
    let args = ColumnSumsArgs {
        x: Rows::of(Some(&x), width, Array::reading, &launch)?,
        gate: Rows::of(activations.as_deref(), width, Array::reading, &launch)?,
        gated: Rows::of(gate.map(|gate| gate.gated), width, Array::writing, &launch)?,
        partials: launch.overwrite(&partials)?,
        rows: rows as u32,
        width: width as u32,
    };
    launch.submit(&SUMS, Grid { blocks: [across, parts, 1], threads: Grid::THREADS }, &args)?;
    add_partials(&partials, &[Some(sums)])
}

/// The fewest blocks that take all the pieces in as few turns as `max_blocks` would.
pub(super) fn even_parts(pieces: usize, max_blocks: usize) -> usize {
    pieces.div_ceil(pieces.div_ceil(max_blocks.max(1)))
}
