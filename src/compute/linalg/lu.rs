//! The LU factorisation, and what follows from it.

use super::{Diagonal, Triangle, batch_of, diagonal_values, matrices, run, solve_triangular, working_copy};
use crate::array::{DType, MAX_EMPTY_POSITIONS, Tensor};
use crate::ensure;
use crate::error::Result;
use crate::queue::dry_run;

/// `a`, with its rows permuted, is `l u`.
pub struct Lu {
    /// `u` on and above the diagonal, and `l` below it, without its diagonal of ones.
    pub packed: Tensor,
    /// The row that each row was swapped with in turn, counted from 1.
    pub swaps: Tensor,
    /// One for each matrix.
    pub outlines: Vec<Outline>,
}

/// What the host knows of one factorisation.
#[derive(Clone)]
pub struct Outline {
    /// Row `i` of `l u` is row `rows[i]` of `a`.
    pub rows: Vec<usize>,
    /// The diagonal of `u`.
    pub pivots: Vec<f64>,
    /// The determinant of the permutation.
    sign: f64,
}

impl Outline {
    fn new(rows: usize, swaps: &[usize], pivots: &[f64]) -> Self {
        let mut outline = Self { rows: (0..rows).collect(), pivots: pivots.to_vec(), sign: 1.0 };
        for (row, other) in swaps.iter().map(|swap| swap.clamp(&1, &rows) - 1).enumerate() {
            outline.rows.swap(row, other);
            outline.sign *= if row == other { 1.0 } else { -1.0 };
        }
        outline
    }

    pub fn first_zero_pivot(&self) -> Option<usize> {
        self.pivots.iter().position(|&pivot| pivot == 0.0)
    }

    pub fn determinant(&self) -> f64 {
        self.sign * self.pivots.iter().product::<f64>()
    }

    /// Of the determinant's magnitude. It is finite even where the determinant overflows.
    pub fn log_determinant(&self) -> f64 {
        self.pivots.iter().map(|pivot| pivot.abs().ln()).sum()
    }
}

impl Lu {
    /// With partial pivoting. A singular matrix gives a zero pivot, not an error.
    pub fn of(a: &Tensor) -> Result<Self> {
        let ((batch, [m, n]), packed) = (matrices(a)?, working_copy(a)?);
        let (count, steps) = (batch.iter().product::<usize>(), m.min(n));
        let rows = count * m.max(1);
        ensure!(!a.is_empty() || rows <= MAX_EMPTY_POSITIONS, "{a} is empty, but has over {MAX_EMPTY_POSITIONS} rows");
        let swaps = diagonal_values(DType::I32, a)?;
        run("getrf", &packed, |route| route.getrf(&packed, &swaps))?;
        let outlines = if a.is_empty() || dry_run::is_active() {
            vec![Outline::new(m, &[], &[]); count]
        } else {
            let (swaps, pivots) = (swaps.to_vec()?, packed.diagonal()?.contiguous()?.to_vec()?);
            let outline = |(swaps, pivots)| Outline::new(m, swaps, pivots);
            swaps.chunks(steps).zip(pivots.chunks(steps)).map(outline).collect()
        };
        Ok(Self { packed, swaps, outlines })
    }

    /// Each matrix's [`Outline::rows`].
    pub fn permutation(&self, dtype: DType) -> Result<Tensor> {
        let (batch, [m, _]) = matrices(&self.packed)?;
        let rows: Vec<_> = self.outlines.iter().flat_map(|outline| &outline.rows).copied().collect();
        Tensor::from_values(dtype, &batch_of(batch, &[m]), &rows)
    }

    /// The `x` with `a x = b`, for square matrices. `b` has the batch's leading axes.
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        let rows_axis = matrices(b)?.0.len();
        let rows = self.permutation(DType::I32)?.unsqueeze(rows_axis + 1)?.broadcast_to(&b.shape)?;
        let halfway =
            solve_triangular(&self.packed, Triangle::Lower, Diagonal::Unit, &b.gather_along(rows_axis, &rows)?)?;
        solve_triangular(&self.packed, Triangle::Upper, Diagonal::Stored, &halfway)
    }
}
