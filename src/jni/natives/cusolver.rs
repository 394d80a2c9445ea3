//! The natives of bytedeco's `cusolver` that ND4J reaches. They need no cuSOLVER.

use super::cuda_runtime::Stream;
use crate::array::Tensor;
use crate::compute::linalg::Triangle;
use crate::error::Result;
use crate::jni::column_major::{Job, Target};
use crate::jni::declare::natives;
use crate::jni::marshal::Status;
use crate::jni::pointer::{Doubles, Floats, Ints, Unused, pointer_classes};
use crate::ops::linalg::blas::lapack::{geqrf, gesvd, getrf, orgqr, potrf, syevd};
use crate::ops::perform;

pointer_classes! {
    SolverContext = "org/bytedeco/cuda/cusolver/cusolverDnContext", ();
}

type Context = Unused<SolverContext>;
type Int = Target<Ints>;

natives! { NATIVES:
    Exception {
        fn cusolverDnSetStream(_: Context, _: Unused<Stream>) -> Status = Ok(Status);
    }
}

/// Declares the routines of one precision, each after the one that sizes its workspace.
macro_rules! routines {
    (
        $table:ident, $T:ty: $getrf_size:ident $getrf:ident $potrf_size:ident $potrf:ident $geqrf_size:ident
        $geqrf:ident $orgqr_size:ident $orgqr:ident $syevd_size:ident $syevd:ident $gesvd_size:ident $gesvd:ident
    ) => {
        natives! { $table:
            Exception {
                fn $getrf_size(_: Context, _: i32, _: i32, _: Unused<$T>, _: i32, size: Int) -> Status = token(size);
                fn $getrf(
                    _: Context, m: i32, n: i32, a: Target<$T>, lda: i32, _: Unused<$T>, pivots: Int, info: Int
                ) -> Status = routine("getrf", info, || getrf(&a.matrix(m, n, lda)?, &pivots.vector(m.min(n), 1)?));

                fn $potrf_size(_: Context, _: i32, _: i32, _: Unused<$T>, _: i32, size: Int) -> Status = token(size);
                fn $potrf(
                    _: Context, stored: Triangle, n: i32, a: Target<$T>, lda: i32, _: Unused<$T>, _: i32, info: Int
                ) -> Status = routine("potrf", info, || potrf(&a.matrix(n, n, lda)?, stored));

                fn $geqrf_size(_: Context, _: i32, _: i32, _: Unused<$T>, _: i32, size: Int) -> Status = token(size);
                fn $geqrf(
                    _: Context, m: i32, n: i32, a: Target<$T>, lda: i32, tau: Target<$T>, _: Unused<$T>, _: i32,
                    info: Int
                ) -> Status = routine("geqrf", info, || geqrf(&a.matrix(m, n, lda)?, &tau.vector(m.min(n), 1)?));

                fn $orgqr_size(
                    _: Context, _: i32, _: i32, _: i32, _: Unused<$T>, _: i32, _: Unused<$T>, size: Int
                ) -> Status = token(size);
                fn $orgqr(
                    _: Context, m: i32, n: i32, k: i32, a: Target<$T>, lda: i32, tau: Target<$T>, _: Unused<$T>, _: i32,
                    info: Int
                ) -> Status = routine("orgqr", info, || orgqr(&a.matrix(m, n, lda)?, &tau.vector(k, 1)?));

                fn $syevd_size(
                    _: Context, _: i32, _: i32, _: i32, _: Unused<$T>, _: i32, _: Unused<$T>, size: Int
                ) -> Status = token(size);
                fn $syevd(
                    _: Context, job: i32, stored: Triangle, n: i32, a: Target<$T>, lda: i32, values: Target<$T>,
                    _: Unused<$T>, _: i32, info: Int
                ) -> Status =
                    routine("syevd", info, || syevd(&a.matrix(n, n, lda)?, stored, job != 0, &values.vector(n, 1)?));

                fn $gesvd_size(_: Context, _: i32, _: i32, size: Int) -> Status = token(size);
                fn $gesvd(
                    _: Context, left: Job, right: Job, m: i32, n: i32, a: Target<$T>, lda: i32, values: Target<$T>,
                    u: Target<$T>, ldu: i32, vt: Target<$T>, ldvt: i32, _: Unused<$T>, _: i32, _: Unused<$T>, info: Int
                ) -> Status = routine("gesvd", info, || {
                    let u = left.vectors(m.min(n), m, |count| u.matrix(m, count, ldu))?;
                    let v = right.vectors(m.min(n), n, |count| vt.matrix(count, n, ldvt)?.t())?;
                    gesvd(&a.matrix(m, n, lda)?, &values.vector(m.min(n), 1)?, u, v)
                });
            }
        }
    };
}

routines! {
    SINGLE, Floats:
    cusolverDnSgetrf_bufferSize cusolverDnSgetrf cusolverDnSpotrf_bufferSize cusolverDnSpotrf
    cusolverDnSgeqrf_bufferSize cusolverDnSgeqrf cusolverDnSorgqr_bufferSize cusolverDnSorgqr
    cusolverDnSsyevd_bufferSize cusolverDnSsyevd cusolverDnSgesvd_bufferSize cusolverDnSgesvd
}
routines! {
    DOUBLE, Doubles:
    cusolverDnDgetrf_bufferSize cusolverDnDgetrf cusolverDnDpotrf_bufferSize cusolverDnDpotrf
    cusolverDnDgeqrf_bufferSize cusolverDnDgeqrf cusolverDnDorgqr_bufferSize cusolverDnDorgqr
    cusolverDnDsyevd_bufferSize cusolverDnDsyevd cusolverDnDgesvd_bufferSize cusolverDnDgesvd
}

/// Asks for a token workspace. Java's goes unused, since it is sized for the default dtype rather than the matrix's.
fn token(size: Int) -> Result<Status> {
    size.set(1).map(|()| Status)
}

fn routine(name: &'static str, info: Int, body: impl FnOnce() -> Result<i32>) -> Result<Status> {
    perform(name, || info.set(body()?)).map(|()| Status)
}

impl Job {
    fn vectors(self, some: i32, all: i32, target: impl FnOnce(i32) -> Result<Tensor>) -> Result<Option<Tensor>> {
        match self {
            Self::None => Ok(None),
            Self::Some => target(some).map(Some),
            Self::All => target(all).map(Some),
        }
    }
}
