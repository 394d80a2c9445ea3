//! Singular values, eigenvalues and square roots, on the host: download, compute in double precision, upload.

use host_lapack::Failure;

use super::{batch_of, no_convergence, precision, working_copy};
use crate::array::Tensor;
use crate::compute::on_host;
use crate::error::Result;
use crate::invalid;
use crate::queue::dry_run;

/// Fills a tensor in c order.
fn upload(target: &Tensor, values: &[f64]) -> Result<()> {
    target.assign(&Tensor::from_values(target.dtype, &target.shape, values)?)
}

/// Runs a routine on each matrix of a batch that is not empty, given its elements in column-major order.
/// Returns all the elements as the routine left them, and what it gave for each matrix.
fn for_each<R: Send>(
    a: &Tensor,
    routine: impl Fn(&mut [f64]) -> Result<R, Failure> + Sync,
) -> Result<(Vec<f64>, Vec<R>)> {
    let [rows, columns] = a.matrices()?.1;
    let mut values = a.t()?.to_vec()?;
    let explain = |index, failure| match failure {
        Failure::NotFinite | Failure::NoConvergence => no_convergence(a, index),
        Failure::NoRealRoot => invalid!(
            "matrix {index} of {a} has no real principal square root: it has a negative eigenvalue, or a defective one \
             at zero"
        ),
    };
    let results = (on_host::for_each(values.chunks_mut(rows * columns), routine)?.into_iter().enumerate())
        .map(|(index, outcome)| outcome.map_err(|failure| explain(index, failure)))
        .collect::<Result<_>>()?;
    Ok((values, results))
}

/// [`for_each`], which then overwrites the matrices.
fn update<R: Send>(a: &Tensor, routine: impl Fn(&mut [f64]) -> Result<R, Failure> + Sync) -> Result<Vec<R>> {
    let (values, results) = for_each(a, routine)?;
    upload(&a.t()?, &values)?;
    Ok(results)
}

pub(super) fn syevd(a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
    let (_, n) = a.square_matrices()?;
    upload(values, &update(a, |a| host_lapack::syev(a, n, with_vectors))?.concat())
}

pub(super) fn gesvd(a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
    let [m, n] = a.matrices()?.1;
    let count = a.len() / (m * n);
    let lengths = [u, vt].map(|vectors| vectors.map_or(0, |vectors| vectors.len() / count));
    let (_, results) = for_each(a, |a| {
        let [mut left, mut right] = lengths.map(|length| vec![0.0; length]);
        Ok([host_lapack::gesvd(a, m, n, &mut left, &mut right)?, left, right])
    })?;
    let targets = [Some(values.clone()), u.map(Tensor::t).transpose()?, vt.cloned()];
    targets.iter().enumerate().try_for_each(|(part, target)| {
        let joined: Vec<_> = results.iter().flat_map(|result| &result[part]).copied().collect();
        target.iter().try_for_each(|target| upload(target, &joined))
    })
}

/// The eigenvalues of square matrices, and the unit eigenvectors as columns. A last axis of 2 holds the real and the
/// imaginary part. This has no other route.
pub fn eigen(a: &Tensor) -> Result<[Tensor; 2]> {
    let (batch, size) = a.square_matrices()?;
    let a = working_copy(a)?;
    let values = Tensor::empty(a.dtype, &batch_of(batch, &[size, 2]))?;
    let vectors = Tensor::empty(a.dtype, &batch_of(batch, &[size, size, 2]))?;
    if !a.is_empty() && !dry_run::is_active() {
        let (_, results) = for_each(&a, |a| host_lapack::geev(a, size))?;
        let (spectra, columns): (Vec<_>, Vec<_>) = results.into_iter().map(<(_, _)>::from).unzip();
        upload(&values, &spectra.concat())?;
        upload(&vectors.swap_axes(batch.len(), batch.len() + 1)?, &columns.concat())?;
    }
    Ok([values, vectors])
}

/// The principal square roots of square matrices. This has no other route.
pub fn square_root(a: &Tensor) -> Result<Tensor> {
    let (_, size) = a.square_matrices()?;
    let roots = working_copy(a)?;
    if !a.is_empty() && !dry_run::is_active() {
        let noise = precision(roots.dtype);
        update(&roots, |a| host_lapack::sqrtm(a, size, noise))?;
    }
    Ok(roots)
}
