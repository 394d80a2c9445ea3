//! Factorisations on the host: download, compute in double precision, upload.

mod direct;
mod matrix;
mod schur;
mod spectra;
#[cfg(test)]
mod tests;

use self::matrix::Matrix;
use self::schur::Schur;
use super::{Route, batch_of, expect_convergence, matrices, precision, square_matrices, working_copy};
use crate::array::{DType, Element, Tensor};
use crate::device::dry_run;
use crate::error::Result;
use crate::invalid;

pub(super) struct Host;

/// The matrices of a batch that is not empty.
fn download<T: Element>(batch: &Tensor) -> Result<Vec<Matrix<T>>> {
    let [rows, columns] = matrices(batch)?.1;
    let values = batch.t()?.to_vec()?;
    Ok(values.chunks(rows * columns).map(|values| Matrix { rows, columns, values: values.to_vec() }).collect())
}

/// Fills a tensor in c order.
fn upload<T: Element>(target: &Tensor, values: impl IntoIterator<Item = T>) -> Result<()> {
    target.assign(&Tensor::from_values(target.dtype, &target.shape, &values.into_iter().collect::<Vec<_>>())?)
}

fn upload_matrices<T: Element>(target: &Tensor, batch: impl IntoIterator<Item = Matrix<T>>) -> Result<()> {
    upload(&target.t()?, batch.into_iter().flat_map(|matrix| matrix.values))
}

/// Overwrites each matrix, and returns what the routine gives for each.
fn update<T: Element, R>(a: &Tensor, routine: impl FnMut(&mut Matrix<T>) -> R) -> Result<Vec<R>> {
    let mut batch = download(a)?;
    let results = batch.iter_mut().map(routine).collect();
    upload_matrices(a, batch)?;
    Ok(results)
}

/// The results of an iteration on each matrix, or an error if one did not converge.
fn iterate<R>(a: &Tensor, routine: impl Fn(Matrix) -> Option<R>) -> Result<Vec<R>> {
    let results: Vec<_> = download(a)?.into_iter().map(routine).collect();
    expect_convergence(a, results.iter().map(Option::is_some))?;
    Ok(results.into_iter().flatten().collect())
}

impl Route for Host {
    fn getrf(&self, a: &Tensor, pivots: &Tensor) -> Result<()> {
        upload(pivots, update(a, direct::getrf)?.concat())
    }

    /// In the matrix's own precision: near a singular matrix, that decides the result and whether there is one.
    fn potrf(&self, a: &Tensor) -> Result<Vec<i32>> {
        if a.dtype == DType::F32 { update(a, direct::potrf::<f32>) } else { update(a, direct::potrf::<f64>) }
    }

    fn geqrf(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        upload(tau, update(a, direct::geqrf)?.concat())
    }

    fn orgqr(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        let (batch, tau) = (download(a)?, tau.to_vec()?);
        let count = tau.len() / batch.len();
        upload_matrices(
            a,
            batch.iter().enumerate().map(|(k, packed)| direct::orgqr(packed, &tau[k * count..][..count])),
        )
    }

    fn syevd(&self, a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
        let (spectra, vectors): (Vec<_>, Vec<_>) = iterate(a, |a| spectra::syev(a, with_vectors))?.into_iter().unzip();
        if with_vectors {
            upload_matrices(a, vectors.into_iter().flatten())?;
        }
        upload(values, spectra.concat())
    }

    fn gesvd(&self, a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
        let u_columns = u.and_then(|u| u.shape.last().copied());
        let (spectra, mut vectors): (Vec<_>, Vec<_>) =
            iterate(a, |a| spectra::gesvd(a, u_columns, vt.is_some()))?.into_iter().unzip();
        if let Some(u) = u {
            upload_matrices(u, vectors.iter_mut().filter_map(|[u, _]| u.take()))?;
        }
        if let Some(vt) = vt {
            upload_matrices(vt, vectors.iter().filter_map(|[_, v]| v.as_ref().map(Matrix::transposed)))?;
        }
        upload(values, spectra.concat())
    }
}

/// The eigenvalues of square matrices, and the unit eigenvectors as columns. A last axis of 2 holds the real and the
/// imaginary part. This has no other route.
pub fn eigen(a: &Tensor) -> Result<[Tensor; 2]> {
    let ((batch, size), a) = (square_matrices(a)?, working_copy(a)?);
    let values = Tensor::empty(a.dtype, &batch_of(batch, &[size, 2]))?;
    let vectors = Tensor::empty(a.dtype, &batch_of(batch, &[size, size, 2]))?;
    if !a.is_empty() && !dry_run::is_active() {
        let forms = iterate(&a, Schur::of)?;
        upload(&values, forms.iter().flat_map(Schur::eigenvalues).flat_map(|value| [value.re, value.im]))?;
        let columns = forms.iter().flat_map(|form| (0..size).flat_map(|k| form.eigenvector(k)));
        upload(&vectors.swap_axes(batch.len(), batch.len() + 1)?, columns.flat_map(|value| [value.re, value.im]))?;
    }
    Ok([values, vectors])
}

/// The principal square roots of square matrices. This has no other route.
pub fn square_root(a: &Tensor) -> Result<Tensor> {
    square_matrices(a)?;
    let roots = working_copy(a)?;
    if !a.is_empty() && !dry_run::is_active() {
        let root = |(index, form): (usize, &Schur)| {
            let why = "it has a negative eigenvalue, or a defective one at zero";
            let root = form.square_root(precision(roots.dtype));
            root.ok_or_else(|| invalid!("matrix {index} of {a} has no real principal square root: {why}"))
        };
        let results = iterate(&roots, Schur::of)?.iter().enumerate().map(root).collect::<Result<Vec<_>>>()?;
        upload_matrices(&roots, results)?;
    }
    Ok(roots)
}
