//! Singular values and symmetric eigenvalues on the GPU, by the block Jacobi method, in DOUBLE.
//!
//! Both multiply a matrix by rotations from the right, which an identity below it collects. For an SVD they make the
//! columns orthogonal. For eigenvalues they also act from the left, and make the matrix diagonal. A round takes three
//! launches for the whole batch, and a sweep ends with a wait. Every tensor has one leading axis, and is not empty.

use super::{Qr, Triangle, column_major, ensure_finite, precision, reordered, sort_eigenvalues};
use crate::abi::jacobi::{JACOBI_TILE, JACOBI_WIDTH, JacobiGramArgs, JacobiRotateArgs, JacobiSolveArgs, Round};
use crate::array::{DType, Tensor};
use crate::compute::gemm::block_gemm;
use crate::compute::launch::Launch;
use crate::compute::sort::{Sort, Sorted};
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::device::{self, Address, Grid, Kernel};
use crate::error::Result;
use crate::invalid;

const GRAM: Kernel<JacobiGramArgs> = Kernel::new("linalg/jacobi", "jacobi_gram");
const SOLVE: Kernel<JacobiSolveArgs> = Kernel::new("linalg/jacobi", "jacobi_solve");
const ROTATE: Kernel<JacobiRotateArgs> = Kernel::new("linalg/jacobi", "jacobi_rotate");

/// About ten are usual, and some dozens where many eigenvalues are nearly equal.
const MAX_SWEEPS: usize = 200;
/// In shared memory, for a matrix that is a single pair. Where there are more, one does as well as many.
const MAX_INNER_SWEEPS: u32 = 12;
/// Of a tall matrix. The last slice is padded with fewer rows than there are slices, so it still has more than columns.
const MIN_SLICE_ROWS: usize = 256;
const MIN_SLICES: usize = 4;
const MAX_SLICES: usize = 128;
const WARP: usize = 32;
const ROTATE_THREADS: usize = 128;
const GRAM_BLOCKS_PER_MULTIPROCESSOR: usize = 2;

/// The eigenvectors replace `a`, if they are wanted.
pub fn syevd(a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
    let (scaled, scales) = normalised(a)?;
    let jacobi = Jacobi::new(scaled, a.dtype, with_vectors)?;
    jacobi.iterate(Sides::Both)?;
    let vectors = with_vectors.then(|| jacobi.vectors()).transpose()?;
    let (sorted, vectors) = sort_eigenvalues(&jacobi.matrices.diagonal()?, vectors.as_ref())?;
    Map::new(formula::Multiply).of(&sorted).of(&scales).write(values)?;
    vectors.map_or(Ok(()), |vectors| a.assign(&polished(vectors, a.dtype)?))
}

/// `a` has at least as many rows as columns.
pub fn gesvd(a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
    let [count, m, n] = a.dims("a")?;
    let (scaled, scales) = normalised(a)?;
    let slices = (m / MIN_SLICE_ROWS.max(4 * n)).min(MAX_SLICES / count);
    let norms = if slices >= MIN_SLICES && u.is_none_or(|u| u.shape[2] == n) {
        by_slices(scaled, slices, a.dtype, u, vt)?
    } else {
        by_triangle(scaled, a.dtype, u, vt)?
    };
    Map::new(formula::Multiply).of(&norms).of(&scales).write(values)
}

/// A QR gives each matrix one block of the grid. So a tall matrix is cut into a batch of slices, and their triangles,
/// one above another, stand in for it. Returns the singular values.
fn by_slices(a: Tensor, slices: usize, dtype: DType, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<Tensor> {
    let [count, m, n] = a.dims("a")?;
    let rows = m.div_ceil(slices);
    let qr = {
        let (a, padded) = (a, Tensor::zeros(DType::F64, &[count, slices * rows, n])?);
        padded.narrow(1, 0, m)?.assign(&a)?;
        Qr::of(&padded.reshape(&[count * slices, rows, n])?)?
    };
    let triangles = qr.packed.narrow(1, 0, n)?.triangle(Triangle::Upper, 0)?.reshape(&[count, slices * n, n])?;
    let Some(u) = u else { return by_triangle(triangles, dtype, None, vt) };
    let short = Tensor::empty(DType::F64, &triangles.shape)?;
    let values = by_triangle(triangles, dtype, Some(&short), vt)?;
    let tall = Tensor::empty(DType::F64, &qr.packed.shape)?;
    block_gemm(1.0, &qr.q(n)?, &short.reshape(&[count * slices, n, n])?, 0.0, &tall)?;
    u.assign(&tall.reshape(&[count, slices * rows, n])?.narrow(1, 0, m)?)?;
    Ok(values)
}

/// With its longest columns first `a` is `q r`, and the method runs on `r'`, which is square. That takes a fraction of
/// the sweeps where the singular values span many orders of magnitude. Returns them.
fn by_triangle(a: Tensor, dtype: DType, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<Tensor> {
    let [count, m, n] = a.dims("a")?;
    let pivots = longest_first(&a)?.positions;
    let qr = Qr::of(&reordered(&a, &pivots)?)?;
    drop(a);
    let r = qr.packed.narrow(1, 0, n)?.triangle(Triangle::Upper, 0)?;
    let jacobi = Jacobi::new(r.t()?, dtype, u.is_some())?;
    jacobi.iterate(Sides::Right)?;
    let Sorted { values, positions: order } = longest_first(&jacobi.matrices)?;
    if let Some(vt) = vt {
        let places = Sort::Ascending.with_positions(&pivots, 1)?.positions;
        let v = polished(directions(&reordered(&jacobi.matrices, &order)?)?, dtype)?;
        vt.assign(&reordered(&v.t()?, &places)?)?;
    }
    if let Some(u) = u {
        let (q, thin) = (qr.q(u.shape[2])?, column_major(DType::F64, &[count], [m, n])?);
        block_gemm(1.0, &q.narrow(2, 0, n)?, &reordered(&jacobi.vectors()?, &order)?, 0.0, &thin)?;
        q.narrow(2, 0, n)?.assign(&polished(thin, dtype)?)?;
        u.assign(&q)?;
    }
    Ok(values)
}

/// Each matrix in DOUBLE, divided by a power of two so that squares neither overflow nor vanish, and those powers.
fn normalised(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let largest = Tensor::empty(DType::F64, &[a.shape[0], 1])?;
    Reduce::new(Fold::Max).of(Term::Abs).write(a, &[1, 2], &largest)?;
    ensure_finite(a, &largest)?;
    let bits = largest.maximum(f64::MIN_POSITIVE)?.reinterpret(DType::I64)?;
    let scales = bits.zip(formula::IntegerAnd, f64::INFINITY.to_bits() as i64)?.reinterpret(DType::F64)?;
    let scaled = Tensor::allocate(a.arranged_alike(DType::F64))?;
    Map::new(formula::Divide).of(a).of(&scales.unsqueeze(2)?).write(&scaled)?;
    Ok((scaled, scales))
}

/// The norms of the columns.
fn longest_first(matrices: &Tensor) -> Result<Sorted> {
    Sort::Descending.with_positions(&Reduce::new(Fold::Sum).of(Term::Square).root().run(matrices, &[1], false)?, 1)
}

/// Of orthogonal columns, the longest first. Dividing by their norms would fail for those that are only noise.
fn directions(columns: &Tensor) -> Result<Tensor> {
    let qr = Qr::of(columns)?;
    let q = qr.q(columns.shape[2])?;
    qr.packed.diagonal()?.less(0)?.unsqueeze(1)?.choose(&q.neg()?, &q)
}

/// Thousands of rotations, or reflections of a regular pattern, leave columns less orthogonal than a result in DOUBLE
/// should be. A step of Newton and Schulz mends that.
fn polished(vectors: Tensor, dtype: DType) -> Result<Tensor> {
    if dtype != DType::F64 {
        return Ok(vectors);
    }
    let [count, _, n] = vectors.dims("the vectors")?;
    let (error, mended) = (Tensor::empty(DType::F64, &[count, n, n])?, vectors.duplicate()?);
    error.set_identity()?;
    block_gemm(1.0, &vectors.t()?, &vectors, -1.0, &error)?;
    block_gemm(-0.5, &vectors, &error, 1.0, &mended)?;
    Ok(mended)
}

/// Where the rotations act.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sides {
    Right,
    Both,
}

struct Jacobi {
    /// Each matrix, and below it the product of its rotations, if that is wanted.
    stacked: Tensor,
    /// The upper part of `stacked`.
    matrices: Tensor,
    /// Of the input.
    dtype: DType,
    half: usize,
    pairs: usize,
}

impl Jacobi {
    fn new(squares: Tensor, dtype: DType, with_vectors: bool) -> Result<Self> {
        let [count, n, _] = squares.dims("a")?;
        let stacked = column_major(DType::F64, &[count], [if with_vectors { 2 * n } else { n }, n])?;
        let matrices = stacked.narrow(1, 0, n)?;
        matrices.assign(&squares)?;
        if with_vectors {
            stacked.narrow(1, n, n)?.set_identity()?;
        }
        let pairs = n.div_ceil(JACOBI_WIDTH);
        Ok(Self { stacked, matrices, dtype, half: n.div_ceil(2 * pairs), pairs })
    }

    /// Ends after a sweep that found every coupling within the tolerance. That sweep has still made them smaller.
    fn iterate(&self, sides: Sides) -> Result<()> {
        let [count, n, _] = self.matrices.dims("a")?;
        let rounding = f64::EPSILON * (32.0 + 2.0 * (n as f64).sqrt());
        let tolerance = rounding.max(precision(self.dtype) / 8.0);
        let squares = |parts| Tensor::empty(DType::F64, &[count * self.pairs, parts, 2 * self.half, 2 * self.half]);
        let blocks = GRAM_BLOCKS_PER_MULTIPROCESSOR * device::current()?.multiprocessors;
        let parts = (blocks / (count * self.pairs)).clamp(1, n.div_ceil(JACOBI_TILE));
        let (rotations, grams) = (squares(1)?, (sides == Sides::Right).then(|| squares(parts)).transpose()?);
        for sweep in 1..=MAX_SWEEPS {
            let unsettled = Tensor::zeros(DType::I32, &[])?;
            for round in 0..2 * self.pairs - 1 {
                grams.iter().try_for_each(|grams| self.multiply_columns(round, grams))?;
                self.solve(round, grams.as_ref(), tolerance, &rotations, &unsettled)?;
                self.rotate(round, &self.stacked, &rotations)?;
                if sides == Sides::Both {
                    self.rotate(round, &self.matrices.t()?, &rotations)?;
                }
            }
            if unsettled.item::<i64>()? == 0 {
                tracing::debug!(sweeps = sweep, "Jacobi's method has converged");
                return Ok(());
            }
        }
        Err(invalid!("Jacobi's method did not converge on {} in {MAX_SWEEPS} sweeps", self.matrices))
    }

    /// A round on these matrices, and a grid with `parts` blocks for each pair.
    fn round(&self, number: usize, a: &Tensor, address: Address, parts: usize, threads: usize) -> (Round, Grid) {
        let round = Round {
            matrices: address,
            strides: [0, 1, 2].map(|axis| a.strides[axis] as i64),
            rows: a.shape[1] as i64,
            columns: a.shape[2] as u32,
            half: self.half as u32,
            pairs: self.pairs as u32,
            number: number as u32,
            parts: parts as u32,
        };
        (
            round,
            Grid { blocks: [a.shape[0] * self.pairs * parts, 1, 1], threads: threads.next_multiple_of(WARP) as u32 },
        )
    }

    fn multiply_columns(&self, round: usize, grams: &Tensor) -> Result<()> {
        let (launch, a, parts) = (Launch::new()?, &self.matrices, grams.shape[1]);
        let (round, grid) = self.round(round, a, launch.read(a)?, parts, self.half.pow(2));
        let rows_per_part = a.shape[1].div_ceil(parts) as i64;
        launch.submit(&GRAM, grid, &JacobiGramArgs { round, grams: launch.overwrite(grams)?, rows_per_part })
    }

    fn solve(
        &self,
        round: usize,
        grams: Option<&Tensor>,
        tolerance: f64,
        rotations: &Tensor,
        unsettled: &Tensor,
    ) -> Result<()> {
        let (launch, a) = (Launch::new()?, &self.matrices);
        let (round, grid) = self.round(round, a, launch.read(a)?, 1, self.half.pow(2));
        let args = JacobiSolveArgs {
            round,
            grams: grams.map_or(Ok(0), |grams| launch.read(grams))?,
            gram_parts: grams.map_or(0, |grams| grams.shape[1] as u32),
            max_sweeps: if self.pairs == 1 { MAX_INNER_SWEEPS } else { 1 },
            rotations: launch.overwrite(rotations)?,
            unsettled: launch.update(unsettled)?,
            tolerance,
        };
        launch.submit(&SOLVE, grid, &args)
    }

    fn rotate(&self, round: usize, a: &Tensor, rotations: &Tensor) -> Result<()> {
        let (launch, rows) = (Launch::new()?, a.shape[1]);
        let (round, grid) =
            self.round(round, a, launch.update(a)?, rows.div_ceil(ROTATE_THREADS), rows.min(ROTATE_THREADS));
        launch.submit(&ROTATE, grid, &JacobiRotateArgs { round, rotations: launch.read(rotations)? })
    }

    fn vectors(&self) -> Result<Tensor> {
        let n = self.matrices.shape[1];
        self.stacked.narrow(1, n, n)
    }
}
