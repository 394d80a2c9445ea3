//! Singular values, eigenvalues and square roots, on the host: download, compute in double precision, upload.

use host_lapack::Failure;

use super::{batch_of, matrices, no_convergence, precision, square_matrices, working_copy};
use crate::array::Tensor;
use crate::error::Result;
use crate::invalid;
use crate::queue::dry_run;

/// Fills a tensor in c order.
fn upload(target: &Tensor, values: &[f64]) -> Result<()> {
    target.assign(&Tensor::from_values(target.dtype, &target.shape, values)?)
}

/// Runs a routine on each matrix of a batch that is not empty, given its index and its elements in column-major order.
/// Returns all the elements as the routine left them, and what it gave for each matrix.
fn for_each<R>(
    a: &Tensor,
    mut routine: impl FnMut(usize, &mut [f64]) -> Result<R, Failure>,
) -> Result<(Vec<f64>, Vec<R>)> {
    let [rows, columns] = matrices(a)?.1;
    let mut values = a.t()?.to_vec()?;
    let explain = |index, failure| match failure {
        Failure::NotFinite | Failure::NoConvergence => no_convergence(a, index),
        Failure::NoRealRoot => invalid!(
            "matrix {index} of {a} has no real principal square root: it has a negative eigenvalue, or a defective one \
             at zero"
        ),
    };
    let results = (values.chunks_mut(rows * columns).enumerate())
        .map(|(index, matrix)| routine(index, matrix).map_err(|failure| explain(index, failure)))
        .collect::<Result<_>>()?;
    Ok((values, results))
}

/// [`for_each`], which then overwrites the matrices.
fn update<R>(a: &Tensor, routine: impl FnMut(usize, &mut [f64]) -> Result<R, Failure>) -> Result<Vec<R>> {
    let (values, results) = for_each(a, routine)?;
    upload(&a.t()?, &values)?;
    Ok(results)
}

/// The share of one of `count` matrices.
fn part(values: &mut [f64], index: usize, count: usize) -> &mut [f64] {
    let length = values.len() / count;
    &mut values[index * length..][..length]
}

pub(super) fn syevd(a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
    let (_, n) = square_matrices(a)?;
    upload(values, &update(a, |_, a| host_lapack::syev(a, n, with_vectors))?.concat())
}

pub(super) fn gesvd(a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
    let [m, n] = matrices(a)?.1;
    let count = a.len() / (m * n);
    let [mut left, mut right] = [u, vt].map(|vectors| vec![0.0; vectors.map_or(0, |vectors| vectors.len())]);
    let (_, spectra) = for_each(a, |index, a| {
        host_lapack::gesvd(a, m, n, part(&mut left, index, count), part(&mut right, index, count))
    })?;
    if let Some(u) = u {
        upload(&u.t()?, &left)?;
    }
    if let Some(vt) = vt {
        upload(vt, &right)?;
    }
    upload(values, &spectra.concat())
}

/// The eigenvalues of square matrices, and the unit eigenvectors as columns. A last axis of 2 holds the real and the
/// imaginary part. This has no other route.
pub fn eigen(a: &Tensor) -> Result<[Tensor; 2]> {
    let (batch, size) = square_matrices(a)?;
    let a = working_copy(a)?;
    let values = Tensor::empty(a.dtype, &batch_of(batch, &[size, 2]))?;
    let vectors = Tensor::empty(a.dtype, &batch_of(batch, &[size, size, 2]))?;
    if !a.is_empty() && !dry_run::is_active() {
        let (_, results) = for_each(&a, |_, a| host_lapack::geev(a, size))?;
        let (spectra, columns): (Vec<_>, Vec<_>) = results.into_iter().map(<(_, _)>::from).unzip();
        upload(&values, &spectra.concat())?;
        upload(&vectors.swap_axes(batch.len(), batch.len() + 1)?, &columns.concat())?;
    }
    Ok([values, vectors])
}

/// The principal square roots of square matrices. This has no other route.
pub fn square_root(a: &Tensor) -> Result<Tensor> {
    let (_, size) = square_matrices(a)?;
    let roots = working_copy(a)?;
    if !a.is_empty() && !dry_run::is_active() {
        update(&roots, |_, a| host_lapack::sqrtm(a, size, precision(roots.dtype)))?;
    }
    Ok(roots)
}
