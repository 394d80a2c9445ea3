//! Factorisations through cuSOLVER, one matrix of a batch after another.

use super::orthogonal::polish;
use super::{
    Route, Triangle, Triangular, by_matrix, ensure_finite, first_where, flat_batch, no_convergence, sort_eigenvalues,
};
use crate::array::{DType, Tensor};
use crate::compute::Term;
use crate::compute::launch::Launch;
use crate::cuda::cusolver::{Cusolver, CusolverHandle, FILL_LOWER, cusolverEigMode_t::*};
use crate::cuda::driver::query;
use crate::device::Address;
use crate::error::Result;
use crate::queue;

pub(super) struct Vendor {
    library: &'static Cusolver,
    handle: CusolverHandle,
}

/// Calls the FLOAT or the DOUBLE form of a routine, by the type of a tensor.
macro_rules! call {
    ($vendor:ident, $tensor:ident, $single:ident | $double:ident($($argument:expr),*)) => {{
        let routine = if $tensor.dtype == DType::F64 { Cusolver::$double } else { Cusolver::$single };
        // SAFETY: the addresses and sizes are those of whole column-major matrices in checked tensors, and the
        // workspace has the size that the routine asked for.
        unsafe { routine($vendor.library, $vendor.handle, $($argument),*) }
    }};
}

/// The rows and columns. The route is not taken if they could overflow.
fn sides(a: &Tensor) -> Result<[i32; 2]> {
    Ok(a.matrices()?.1.map(|side| side as i32))
}

/// `info` alone is not relied on to report a matrix with NaN.
fn check_convergence(a: &Tensor, values: &Tensor, info: &Tensor) -> Result<()> {
    match first_where(Term::NonZero, info)? {
        Some(index) => Err(no_convergence(a, index)),
        None => ensure_finite(a, values),
    }
}

/// The first columns, which have a value each. cuSOLVER's are far from orthogonal for a matrix such as one of all ones.
fn polish_columns(vectors: &Tensor, values: &Tensor) -> Result<()> {
    let values = by_matrix(values)?;
    polish(&flat_batch(vectors)?.narrow(2, 0, values.shape[1])?, &values)
}

impl Vendor {
    pub fn new(library: &'static Cusolver) -> Result<Self> {
        Ok(Self { library, handle: queue::current()?.cusolver_handle(library)? })
    }

    /// Runs a routine on each matrix of `a`. It is also given the matching part of each other operand, or 0 for an
    /// absent one, then the workspace, its size, and a place for `info`. Returns those places, without waiting.
    fn for_each<const N: usize>(
        &self,
        a: &Tensor,
        others: [Option<&Tensor>; N],
        work_size: impl FnOnce(Address, [Address; N], *mut i32) -> Result<()>,
        routine: impl Fn(Address, [Address; N], Address, i32, Address) -> Result<()>,
    ) -> Result<Tensor> {
        let count: usize = a.matrices()?.0.iter().product();
        let info = Tensor::zeros(DType::I32, &[count])?;
        let launch = Launch::new()?;
        let parts = |tensor: &Tensor| -> Result<(Address, u64)> {
            Ok((launch.update(tensor)?, (tensor.len() / count * tensor.dtype.size()) as u64))
        };
        let (mut other_parts, a_parts, info_parts) = ([(0, 0); N], parts(a)?, parts(&info)?);
        for (slot, other) in other_parts.iter_mut().zip(others) {
            *slot = other.map_or(Ok((0, 0)), parts)?;
        }

        let size = query(|size| work_size(a_parts.0, other_parts.map(|(start, _)| start), size))?.max(1);
        let workspace = Tensor::empty(a.dtype, &[size as usize])?;
        let work = launch.overwrite(&workspace)?;
        let call = |_| {
            (0..count as u64).try_for_each(|index| {
                let part = |(start, step): (Address, u64)| start + index * step;
                routine(part(a_parts), other_parts.map(part), work, size, part(info_parts))
            })
        };
        // SAFETY: the routine is given only what the launch has declared.
        launch.record(|accesses| unsafe { launch.queue.call_now(accesses, call) })?;
        Ok(info)
    }
}

impl Route for Vendor {
    fn getrf(&self, a: &Tensor, pivots: &Tensor) -> Result<()> {
        let [m, n] = sides(a)?;
        self.for_each(
            a,
            [Some(pivots)],
            |at, _, size| call!(self, a, cusolverDnSgetrf_bufferSize | cusolverDnDgetrf_bufferSize(m, n, at, m, size)),
            |at, [pivots], work, _, info| {
                call!(self, a, cusolverDnSgetrf | cusolverDnDgetrf(m, n, at, m, work, pivots, info))
            },
        )
        .map(drop)
    }

    fn potrf(&self, a: &Tensor) -> Result<Triangular> {
        let [n, _] = sides(a)?;
        let info = self.for_each(
            a,
            [],
            |at, [], size| {
                call!(self, a, cusolverDnSpotrf_bufferSize | cusolverDnDpotrf_bufferSize(FILL_LOWER, n, at, n, size))
            },
            |at, [], work, size, info| {
                call!(self, a, cusolverDnSpotrf | cusolverDnDpotrf(FILL_LOWER, n, at, n, work, size, info))
            },
        )?;
        Ok(Triangular { lower: a.triangle(Triangle::Lower, 0)?, info })
    }

    fn geqrf(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        let [m, n] = sides(a)?;
        self.for_each(
            a,
            [Some(tau)],
            |at, _, size| call!(self, a, cusolverDnSgeqrf_bufferSize | cusolverDnDgeqrf_bufferSize(m, n, at, m, size)),
            |at, [tau], work, size, info| {
                call!(self, a, cusolverDnSgeqrf | cusolverDnDgeqrf(m, n, at, m, tau, work, size, info))
            },
        )
        .map(drop)
    }

    fn orgqr(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        let ([m, n], k) = (sides(a)?, tau.shape.last().map_or(0, |&count| count as i32));
        self.for_each(
            a,
            [Some(tau)],
            |at, [tau], size| {
                call!(self, a, cusolverDnSorgqr_bufferSize | cusolverDnDorgqr_bufferSize(m, n, k, at, m, tau, size))
            },
            |at, [tau], work, size, info| {
                call!(self, a, cusolverDnSorgqr | cusolverDnDorgqr(m, n, k, at, m, tau, work, size, info))
            },
        )
        .map(drop)
    }

    fn syevd(&self, a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
        let ([n, _], fill) = (sides(a)?, FILL_LOWER);
        let job = if with_vectors { CUSOLVER_EIG_MODE_VECTOR } else { CUSOLVER_EIG_MODE_NOVECTOR };
        let info = self.for_each(
            a,
            [Some(values)],
            |at, [w], size| {
                call!(self, a, cusolverDnSsyevd_bufferSize | cusolverDnDsyevd_bufferSize(job, fill, n, at, n, w, size))
            },
            |at, [w], work, size, info| {
                call!(self, a, cusolverDnSsyevd | cusolverDnDsyevd(job, fill, n, at, n, w, work, size, info))
            },
        )?;
        // Among eigenvalues that are equal but for rounding, cuSOLVER's can fall by a unit in the last place.
        let (sorted, vectors) = sort_eigenvalues(values, with_vectors.then_some(a))?;
        values.assign(&sorted)?;
        vectors.iter().try_for_each(|vectors| a.assign(vectors).and_then(|()| polish_columns(a, values)))?;
        check_convergence(a, values, &info)
    }

    fn gesvd(&self, a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
        let [m, n] = sides(a)?;
        let job = |vectors: Option<&Tensor>| match vectors.map(sides).transpose()? {
            None => Result::Ok(b'N' as i8),
            Some([rows, columns]) => Ok(if rows == columns { b'A' } else { b'S' } as i8),
        };
        let (job_u, job_vt) = (job(u)?, job(vt)?);
        let info = self.for_each(
            a,
            [Some(values), u, vt],
            |_, _, size| call!(self, a, cusolverDnSgesvd_bufferSize | cusolverDnDgesvd_bufferSize(m, n, size)),
            |at, [s, u, vt], work, size, info| {
                call!(
                    self,
                    a,
                    cusolverDnSgesvd
                        | cusolverDnDgesvd(job_u, job_vt, m, n, at, m, s, u, m, vt, n, work, size, 0, info)
                )
            },
        )?;
        let v = vt.map(Tensor::t).transpose()?;
        u.into_iter().chain(&v).try_for_each(|vectors| polish_columns(vectors, values))?;
        check_convergence(a, values, &info)
    }
}
