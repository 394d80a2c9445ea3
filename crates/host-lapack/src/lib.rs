//! Singular values, eigenvalues and square roots on the host, in LAPACK's conventions. Matrices are column-major,
//! packed and not empty.
//!
//! faer is generic, so its code is compiled in the crate that calls it. No public function here is generic, which
//! confines that slow step to this crate, and out of each rebuild of the library.

mod schur;
mod spectra;
mod sqrtm;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{Mat, MatRef, Par};

pub use self::spectra::{geev, gesvd, syev};
pub use self::sqrtm::sqrtm;

/// From about this many multiplications on, a factorisation gains from all cores.
const MIN_PARALLEL_WORK: usize = 1 << 25;

/// Why a matrix has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    NotFinite,
    NoConvergence,
    NoRealRoot,
}

fn parallelism(rows: usize, columns: usize) -> Par {
    let work = (rows * columns).saturating_mul(rows.min(columns));
    if work < MIN_PARALLEL_WORK { Par::Seq } else { Par::rayon(0) }
}

fn with_scratch<R>(size: StackReq, body: impl FnOnce(&mut MemStack) -> R) -> R {
    body(MemStack::new(&mut MemBuffer::new(size)))
}

fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// The matrix divided by its largest magnitude, and that magnitude. Squares then neither overflow nor vanish.
fn normalised(values: &[f64], rows: usize, columns: usize) -> Result<(Mat<f64>, f64), Failure> {
    if !is_finite(values) {
        return Err(Failure::NotFinite);
    }
    let a = MatRef::from_column_major_slice(values, rows, columns);
    let scale = a.norm_max().max(f64::MIN_POSITIVE);
    Ok((Mat::from_fn(rows, columns, |row, column| a[(row, column)] / scale), scale))
}
