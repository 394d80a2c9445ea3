//! The LU factorisation, and what follows from it. Nothing here waits for the GPU.

use super::triangular::solve_in_place;
use super::{Diagonal, Triangle, diagonal_values, flat_batch, run, working_copy};
use crate::abi::common::Array;
use crate::abi::substitute::PermutationArgs;
use crate::array::{DType, MAX_EMPTY_POSITIONS, Tensor};
use crate::compute::index::gather_along;
use crate::compute::launch::{Launch, common_type, count_multiplications};
use crate::compute::{Fold, Reduce};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

const PERMUTATION: Kernel<PermutationArgs> = Kernel::new("linalg/substitute", "permutation_of_swaps");

/// `a`, with its rows permuted, is `l u`.
pub struct Lu {
    /// `u` on and above the diagonal, and `l` below it, without its diagonal of ones.
    pub packed: Tensor,
    /// The row that each row was swapped with in turn, counted from 1.
    pub swaps: Tensor,
}

impl Lu {
    /// With partial pivoting. A singular matrix gives a zero pivot, not an error.
    pub fn of(a: &Tensor) -> Result<Self> {
        let ((batch, [m, _]), packed) = (a.matrices()?, working_copy(a)?);
        let rows = batch.iter().product::<usize>() * m.max(1);
        ensure!(!a.is_empty() || rows <= MAX_EMPTY_POSITIONS, "{a} is empty, but has over {MAX_EMPTY_POSITIONS} rows");
        let swaps = diagonal_values(DType::I32, a)?;
        run("getrf", &packed, |route| route.getrf(&packed, &swaps))?;
        Ok(Self { packed, swaps })
    }

    /// The diagonal of each `u`.
    pub fn pivots(&self) -> Result<Tensor> {
        self.packed.diagonal()
    }

    /// In DOUBLE.
    pub fn determinants(&self) -> Result<Tensor> {
        let ((batch, size), pivots) = (self.packed.square_matrices()?, self.pivots()?);
        let stayed = self.swaps.equal(&Tensor::sequence(DType::I32, size, 1, 1)?)?;
        let determinants = Tensor::empty(DType::F64, batch)?;
        Reduce::new(Fold::Product).write(&stayed.choose(&pivots, &pivots.neg()?)?, &[batch.len()], &determinants)?;
        Ok(determinants)
    }

    /// Of the determinants' magnitudes, in DOUBLE. They are finite even where a determinant overflows.
    pub fn log_determinants(&self) -> Result<Tensor> {
        let (batch, _) = self.packed.square_matrices()?;
        self.pivots()?.cast(DType::F64)?.abs()?.log()?.sum(&[batch.len()], false)
    }

    /// For square matrices: row `i` of each `l u` is row `permutation[i]` of its `a`.
    pub fn permutation(&self, dtype: DType) -> Result<Tensor> {
        let (_, size) = self.packed.square_matrices()?;
        let (launch, sources) = (Launch::new()?, Tensor::empty(dtype, &self.swaps.shape)?);
        let args = PermutationArgs {
            swaps: launch.read(&self.swaps)?,
            sources: Array::writing(&sources, &launch)?,
            count: sources.len() as i64,
            rows: size as i64,
        };
        launch.submit(&PERMUTATION, Grid::covering(sources.len()), &args)?;
        Ok(sources)
    }

    /// The `x` with `a x = b`, for square matrices. `b` has the batch's leading axes.
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        let rows_axis = b.matrices()?.0.len();
        let x = Tensor::empty(common_type(self.packed.dtype, b.dtype), &b.shape)?;
        if x.is_empty() {
            return Ok(x);
        }
        count_multiplications(&x, x.shape[rows_axis]);
        let rows = self.permutation(DType::I32)?.unsqueeze(rows_axis + 1)?.broadcast_to(&b.shape)?;
        gather_along(&b.cast(x.dtype)?, rows_axis, &rows, &x)?;
        let (factors, sides) = (flat_batch(&self.packed.cast(x.dtype)?)?, flat_batch(&x)?);
        solve_in_place(&factors, Triangle::Lower, Diagonal::Unit, &sides)?;
        solve_in_place(&factors, Triangle::Upper, Diagonal::Stored, &sides)?;
        Ok(x)
    }
}
