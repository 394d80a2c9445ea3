//! The block Jacobi method, on a batch of square DOUBLE matrices whose largest elements are about 1.
//!
//! A round takes two or three launches for the whole batch, and a sweep ends with a wait. The `dtype` is that of the
//! user's matrices, and sets the tolerance.

use super::{column_major, precision, small};
use crate::abi::jacobi::{
    JACOBI_GROUP, JACOBI_MAX_GROUPS, JACOBI_MAX_PARTS, JACOBI_WIDTH, JacobiGramArgs, JacobiRotateArgs, JacobiSolveArgs,
    Round,
};
use crate::array::{DType, Tensor};
use crate::compute::launch::Launch;
use crate::device::{self, Address, Grid, Kernel};
use crate::error::Result;
use crate::invalid;

const GRAM: Kernel<JacobiGramArgs> = Kernel::new("linalg/jacobi", "jacobi_gram");
const SOLVE: Kernel<JacobiSolveArgs> = Kernel::new("linalg/jacobi", "jacobi_solve");
const ROTATE: Kernel<JacobiRotateArgs> = Kernel::new("linalg/jacobi", "jacobi_rotate");

/// About ten are usual, and some dozens where many eigenvalues are nearly equal.
const MAX_SWEEPS: usize = 200;
/// Within a launch, for a matrix that is a single pair. Where there are more, one does as well as many.
const MAX_INNER_SWEEPS: u32 = 12;
const GRAM_BLOCKS_PER_MULTIPROCESSOR: usize = 2;

/// The matrices after rotations from the right, which have made their columns orthogonal.
pub fn orthogonalise(a: &Tensor, dtype: DType) -> Result<Tensor> {
    let jacobi = Jacobi::new(a, dtype, false)?;
    if small::suits(a)? {
        until_settled(a, |unsettled| small::jacobi(&jacobi.stacked, jacobi.tolerance, MAX_INNER_SWEEPS, unsettled))?;
        return Ok(jacobi.stacked);
    }
    let [count, n, _] = a.dims("a")?;
    let blocks = GRAM_BLOCKS_PER_MULTIPROCESSOR * device::current()?.multiprocessors;
    let max_parts = n.div_ceil(JACOBI_MAX_GROUPS * JACOBI_WIDTH).min(JACOBI_MAX_PARTS);
    jacobi.iterate(Some(&jacobi.squares((blocks / (count * jacobi.pairs)).clamp(1, max_parts))?))?;
    Ok(jacobi.stacked)
}

/// The diagonals that rotations from both sides leave of symmetric matrices, and perhaps the product of the rotations.
pub fn diagonalise(a: &Tensor, dtype: DType, with_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (jacobi, n) = (Jacobi::new(a, dtype, with_vectors)?, a.shape[1]);
    jacobi.iterate(None)?;
    let vectors = with_vectors.then(|| jacobi.stacked.narrow(1, n, n)).transpose()?;
    Ok((jacobi.stacked.narrow(1, 0, n)?.diagonal()?, vectors))
}

/// Ends after a sweep that found every coupling within the tolerance, and so left its INT32 at 0. That sweep has still
/// made them smaller.
fn until_settled(a: &Tensor, sweep: impl Fn(&Tensor) -> Result<()>) -> Result<()> {
    for sweeps in 1..=MAX_SWEEPS {
        let unsettled = Tensor::zeros(DType::I32, &[])?;
        sweep(&unsettled)?;
        if unsettled.item::<i64>()? == 0 {
            tracing::debug!(sweeps, "Jacobi's method has converged");
            return Ok(());
        }
    }
    Err(invalid!("Jacobi's method did not converge on {a} in {MAX_SWEEPS} sweeps"))
}

struct Jacobi {
    /// Each matrix, and below it the product of its rotations, if that is wanted.
    stacked: Tensor,
    tolerance: f64,
    half: usize,
    pairs: usize,
}

impl Jacobi {
    fn new(a: &Tensor, dtype: DType, with_vectors: bool) -> Result<Self> {
        let [count, n, _] = a.dims("a")?;
        let stacked = column_major(DType::F64, &[count], [if with_vectors { 2 * n } else { n }, n])?;
        stacked.narrow(1, 0, n)?.assign(a)?;
        if with_vectors {
            stacked.narrow(1, n, n)?.set_identity()?;
        }
        let rounding = f64::EPSILON * (32.0 + 2.0 * (n as f64).sqrt());
        let pairs = n.div_ceil(JACOBI_WIDTH);
        Ok(Self { stacked, tolerance: rounding.max(precision(dtype) / 8.0), half: n.div_ceil(2 * pairs), pairs })
    }

    /// Room for so many of each pair's small matrices.
    fn squares(&self, each: usize) -> Result<Tensor> {
        Tensor::empty(DType::F64, &[self.stacked.shape[0] * self.pairs, each, 2 * self.half, 2 * self.half])
    }

    /// With room for `grams` the rotations act from the right alone.
    fn iterate(&self, grams: Option<&Tensor>) -> Result<()> {
        let rotations = self.squares(1)?;
        until_settled(&self.stacked, |unsettled| {
            (0..2 * self.pairs - 1).try_for_each(|round| {
                grams.iter().try_for_each(|grams| self.multiply_columns(round, grams))?;
                self.solve(round, grams, &rotations, unsettled)?;
                self.rotate(round, &rotations, grams.is_none())
            })
        })
    }

    /// A round, and a grid with `parts` blocks for each pair.
    fn round(&self, number: usize, matrices: Address, parts: usize, threads: usize) -> (Round, Grid) {
        let shape = &self.stacked.shape;
        let round = Round {
            matrices,
            rows: shape[1] as u32,
            columns: shape[2] as u32,
            half: self.half as u32,
            pairs: self.pairs as u32,
            number: number as u32,
            parts: parts as u32,
        };
        (
            round,
            Grid {
                blocks: [shape[0] * self.pairs * parts, 1, 1],
                threads: threads.next_multiple_of(Grid::WARP) as u32,
            },
        )
    }

    fn multiply_columns(&self, round: usize, grams: &Tensor) -> Result<()> {
        let (launch, parts) = (Launch::new()?, grams.shape[1]);
        let tiles = self.stacked.shape[1].div_ceil(parts * JACOBI_WIDTH);
        let threads = tiles.min(JACOBI_MAX_GROUPS) * JACOBI_GROUP;
        let (round, grid) = self.round(round, launch.read(&self.stacked)?, parts, threads);
        let rows_per_part = (tiles * JACOBI_WIDTH) as u32;
        launch.submit(&GRAM, grid, &JacobiGramArgs { round, grams: launch.overwrite(grams)?, rows_per_part })
    }

    fn solve(&self, round: usize, grams: Option<&Tensor>, rotations: &Tensor, unsettled: &Tensor) -> Result<()> {
        let launch = Launch::new()?;
        let (round, grid) = self.round(round, launch.read(&self.stacked)?, 1, self.half.pow(2));
        let args = JacobiSolveArgs {
            round,
            grams: grams.map_or(Ok(0), |grams| launch.read(grams))?,
            gram_parts: grams.map_or(0, |grams| grams.shape[1] as u32),
            max_sweeps: if self.pairs == 1 { MAX_INNER_SWEEPS } else { 1 },
            rotations: launch.overwrite(rotations)?,
            unsettled: launch.update(unsettled)?,
            tolerance: self.tolerance,
        };
        launch.submit(&SOLVE, grid, &args)
    }

    fn rotate(&self, round: usize, rotations: &Tensor, is_symmetric: bool) -> Result<()> {
        let (launch, [_, rows, n]) = (Launch::new()?, self.stacked.dims("a")?);
        let (round, grid) = self.round(round, launch.update(&self.stacked)?, rows / n * self.pairs, JACOBI_GROUP);
        let args = JacobiRotateArgs { round, rotations: launch.read(rotations)?, is_symmetric: is_symmetric.into() };
        launch.submit(&ROTATE, grid, &args)
    }
}
