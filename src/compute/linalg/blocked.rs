//! LU, Cholesky and QR on the GPU. A kernel factorises a narrow panel of every matrix in the batch, and matrix products
//! bring the rest up to date. Matrices no wider than one panel take a single launch.
//!
//! Every tensor here is a [`column_major`] batch with one leading axis, and is not empty.

use std::ops::Range;

use super::triangular::solve_in_place;
use super::{Diagonal, Triangle, column_major};
use crate::abi::factorise::{
    CholeskyArgs, LuArgs, PANEL_WIDTH, Panel, QrArgs, STRIP_BYTES_OF_THREAD, STRIP_ROWS, STRIP_THREADS,
    TALL_PANEL_THREADS,
};
use crate::array::{DType, Tensor};
use crate::compute::gemm::block_gemm;
use crate::compute::launch::{Launch, PerReal};
use crate::compute::{Map, formula};
use crate::device::{Address, Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const CHOLESKY_PANEL: PerReal<Kernel<CholeskyArgs>> = kernels!("linalg/cholesky", "cholesky_panel", PerReal);
const LU_PANEL: PerReal<Kernel<LuArgs>> = kernels!("linalg/lu", "lu_panel", PerReal);
const TALL_LU_PANEL: PerReal<Kernel<LuArgs>> = kernels!("linalg/lu", "tall_lu_panel", PerReal);
const LU_SWAP_AND_SOLVE: PerReal<Kernel<LuArgs>> = kernels!("linalg/lu", "lu_swap_and_solve", PerReal);
const QR_PANEL: PerReal<Kernel<QrArgs>> = kernels!("linalg/qr", "qr_panel", PerReal);
const TALL_QR_PANEL: PerReal<Kernel<QrArgs>> = kernels!("linalg/qr", "tall_qr_panel", PerReal);

/// The rows of the tallest panel whose strips fit a block's registers.
pub fn max_strip_height(dtype: DType) -> usize {
    STRIP_THREADS * STRIP_BYTES_OF_THREAD / dtype.size()
}

/// The threads that hold the strips of the panel at `start`, unless it is too tall.
fn strip_threads(a: &Tensor, start: usize) -> Option<usize> {
    let height = a.shape[1] - start;
    let threads = height.div_ceil(STRIP_ROWS).next_multiple_of(PANEL_WIDTH);
    (height <= max_strip_height(a.dtype)).then_some(threads.min(STRIP_THREADS))
}

/// The same rows and columns of each matrix.
fn block(a: &Tensor, rows: Range<usize>, columns: Range<usize>) -> Result<Tensor> {
    a.narrow(1, rows.start, rows.len())?.narrow(2, columns.start, columns.len())
}

/// The panel at `start`, and a grid with so many blocks for each matrix.
fn panel(a: &Tensor, matrices: Address, start: usize, blocks: usize, threads: usize) -> (Panel, Grid) {
    let panel = Panel {
        matrices,
        rows: a.shape[1] as i64,
        columns: a.shape[2] as i64,
        start: start as i64,
        blocks_per_matrix: blocks as u32,
    };
    (panel, Grid { blocks: [a.shape[0] * blocks, 1, 1], threads: threads as u32 })
}

/// As LAPACK's `getrf`: the factors replace `a`.
pub fn lu(a: &Tensor, swaps: &Tensor) -> Result<()> {
    let [_, m, n] = a.dims("a")?;
    for start in (0..m.min(n)).step_by(PANEL_WIDTH) {
        let end = n.min(start + PANEL_WIDTH);
        let submit = |kernels: &PerReal<Kernel<LuArgs>>, blocks, threads| {
            let launch = Launch::new()?;
            let (panel, grid) = panel(a, launch.update(a)?, start, blocks, threads);
            launch.submit(kernels.get(a.dtype), grid, &LuArgs { panel, swaps: launch.update(swaps)? })
        };
        match strip_threads(a, start) {
            Some(threads) => submit(&LU_PANEL, 1, threads)?,
            None => submit(&TALL_LU_PANEL, 1, TALL_PANEL_THREADS)?,
        }
        let threads = Grid::THREADS as usize;
        submit(&LU_SWAP_AND_SOLVE, (n - (end - start)).div_ceil(threads / PANEL_WIDTH), threads)?;
        if end < m.min(n) {
            let lower = block(a, end..m, start..end)?;
            let upper = block(a, start..end, end..n)?;
            block_gemm(-1.0, &lower, &upper, 1.0, &block(a, end..m, end..n)?)?;
        }
    }
    Ok(())
}

/// The lower factors, with zeros above them. It spoils `a`. `failures` start as zeros, and become LAPACK's `info`.
pub fn cholesky(a: &Tensor, failures: &Tensor) -> Result<Tensor> {
    let [count, size, _] = a.dims("a")?;
    let factors = column_major(a.dtype, &[count], [size, size])?;
    factors.fill(0)?;
    cholesky_columns(a, 0..size, &factors, failures)?;
    Ok(factors)
}

/// Finishes columns that all earlier ones have been subtracted from. Halving them makes few and deep products.
fn cholesky_columns(a: &Tensor, columns: Range<usize>, factors: &Tensor, failures: &Tensor) -> Result<()> {
    if columns.len() <= PANEL_WIDTH {
        return cholesky_panel(a, columns.start, factors, failures);
    }
    let size = a.shape[1];
    let middle = columns.start + (columns.len() / 2).next_multiple_of(PANEL_WIDTH);
    cholesky_columns(a, columns.start..middle, factors, failures)?;
    let below = block(factors, middle..size, columns.start..middle)?;
    let beside = block(factors, middle..columns.end, columns.start..middle)?;
    block_gemm(-1.0, &below, &beside.t()?, 1.0, &block(a, middle..size, middle..columns.end)?)?;
    cholesky_columns(a, middle..columns.end, factors, failures)
}

fn cholesky_panel(a: &Tensor, start: usize, factors: &Tensor, failures: &Tensor) -> Result<()> {
    let height = a.shape[1] - start;
    let threads = height.next_multiple_of(PANEL_WIDTH).min(Grid::THREADS as usize);
    let blocks = if height <= threads { 1 } else { (height - PANEL_WIDTH).div_ceil(threads - PANEL_WIDTH) };
    let launch = Launch::new()?;
    let (panel, grid) = panel(a, launch.read(a)?, start, blocks, threads);
    let args = CholeskyArgs { panel, factors: launch.update(factors)?, failures: launch.update(failures)? };
    launch.submit(CHOLESKY_PANEL.get(a.dtype), grid, &args)
}

/// As LAPACK's `geqrf`: `r` and the reflections replace `a`. Returns their `tau`, in a row for each matrix.
pub fn qr(a: &Tensor) -> Result<Tensor> {
    let [count, m, n] = a.dims("a")?;
    let taus = Tensor::empty(a.dtype, &[count, m.min(n)])?;
    for start in (0..m.min(n)).step_by(PANEL_WIDTH) {
        let end = n.min(start + PANEL_WIDTH);
        let launch = Launch::new()?;
        let warp_for_each_column = (end - start) * PANEL_WIDTH;
        let (kernels, threads) = match strip_threads(a, start) {
            Some(threads) => (&QR_PANEL, threads),
            None => (&TALL_QR_PANEL, TALL_PANEL_THREADS / warp_for_each_column * warp_for_each_column),
        };
        let (panel, grid) = panel(a, launch.update(a)?, start, 1, threads);
        launch.submit(kernels.get(a.dtype), grid, &QrArgs { panel, taus: launch.update(&taus)? })?;
        if end < n {
            Reflections::of(a, &taus, start)?.apply(Triangle::Lower, &block(a, start..m, end..n)?)?;
        }
    }
    Ok(taus)
}

/// As LAPACK's `orgqr`: the first columns of the reflections' product replace them.
pub fn multiply_reflections(a: &Tensor, taus: &Tensor) -> Result<()> {
    let [_, m, n] = a.dims("a")?;
    let packed = a.duplicate()?;
    a.set_identity()?;
    for start in (0..taus.shape[1]).step_by(PANEL_WIDTH).rev() {
        Reflections::of(&packed, taus, start)?.apply(Triangle::Upper, &block(a, start..m, start..n)?)?;
    }
    Ok(())
}

/// The reflections of one panel. Their product is `1 - v inverse(t) v'`, where `t` is the upper triangle of `coupling`,
/// and its transpose has the lower triangle in that place.
struct Reflections {
    /// As columns.
    v: Tensor,
    /// `v' v`, with `1 / tau` on the diagonal. A `tau` of 0 gives infinity, which makes its reflection do nothing.
    coupling: Tensor,
}

impl Reflections {
    fn of(packed: &Tensor, taus: &Tensor, start: usize) -> Result<Self> {
        let [count, m, _] = packed.dims("a")?;
        let width = PANEL_WIDTH.min(taus.shape[1] - start);
        let v = block(packed, start..m, start..start + width)?.triangle(Triangle::Lower, -1)?;
        v.diagonal()?.fill(1)?;
        let coupling = Tensor::empty(v.dtype, &[count, width, width])?;
        block_gemm(1.0, &v.t()?, &v, 0.0, &coupling)?;
        Map::new(formula::Divide).of(1).of(&taus.narrow(1, start, width)?).write(&coupling.diagonal()?)?;
        Ok(Self { v, coupling })
    }

    /// Multiplies `c` from the left: by their product for the upper triangle, and by its transpose for the lower.
    fn apply(&self, triangle: Triangle, c: &Tensor) -> Result<()> {
        let weights = Tensor::empty(c.dtype, &[c.shape[0], self.v.shape[2], c.shape[2]])?;
        block_gemm(1.0, &self.v.t()?, c, 0.0, &weights)?;
        solve_in_place(&self.coupling, triangle, Diagonal::Stored, &weights)?;
        block_gemm(-1.0, &self.v, &weights, 1.0, c)
    }
}
