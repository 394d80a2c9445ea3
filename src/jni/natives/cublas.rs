//! The natives of bytedeco's `cublas` that ND4J reaches. They need no cuBLAS.

use super::cuda_runtime::Stream;
use crate::array::{Element, Tensor};
use crate::compute::linalg::{Diagonal, Triangle};
use crate::error::Result;
use crate::jni::column_major::{BlasPointer, Side, Target, Transpose};
use crate::jni::declare::natives;
use crate::jni::marshal::Status;
use crate::jni::pointer::{Doubles, Floats, Ints, PointerClass, Unused, pointer_classes};
use crate::ops::linalg::blas::level1::{dot, iamax, nrm2, scal, swap};
use crate::ops::linalg::blas::level3::{Triangular, symm, syr2k, syrk};
use crate::ops::perform;

pointer_classes! {
    CublasContext = "org/bytedeco/cuda/cublas/cublasContext", ();
}

type Context = Unused<CublasContext>;

natives! { NATIVES:
    Exception {
        fn cublasSetStream_v2(_: Context, _: Unused<Stream>) -> Status = Ok(Status);
    }
}

/// Declares the routines of one precision.
macro_rules! routines {
    (
        $table:ident, $T:ty: $dot:ident $nrm2:ident $iamax:ident $swap:ident $copy:ident $scal:ident
        $symm:ident $syrk:ident $syr2k:ident $trmm:ident $trsm:ident
    ) => {
        natives! { $table:
            Exception {
                fn $dot(
                    _: Context, n: i32, x: BlasPointer<$T>, x_step: i32, y: BlasPointer<$T>, y_step: i32,
                    result: Target<$T>
                ) -> Status = routine("dot", || result.set(dot(&x.vector(n, x_step)?, &y.vector(n, y_step)?)?));
                fn $nrm2(_: Context, n: i32, x: BlasPointer<$T>, step: i32, result: Target<$T>) -> Status =
                    routine("nrm2", || result.set(nrm2(&x.vector(n, step)?)?));
                fn $iamax(_: Context, n: i32, x: BlasPointer<$T>, step: i32, result: Target<Ints>) -> Status =
                    routine("iamax", || result.set(iamax(&x.vector(n, step)?)?));
                fn $swap(_: Context, n: i32, x: Target<$T>, x_step: i32, y: Target<$T>, y_step: i32) -> Status =
                    routine("swap", || swap(&x.vector(n, x_step)?, &y.vector(n, y_step)?));
                fn $copy(_: Context, n: i32, x: BlasPointer<$T>, x_step: i32, y: Target<$T>, y_step: i32) -> Status =
                    routine("copy", || y.vector(n, y_step)?.assign(&x.vector(n, x_step)?));
                fn $scal(_: Context, n: i32, alpha: BlasPointer<$T>, x: Target<$T>, step: i32) -> Status =
                    routine("scal", || scal(alpha.get()?, &x.vector(n, step)?));

                fn $symm(
                    _: Context, side: Side, stored: Triangle, m: i32, n: i32, alpha: BlasPointer<$T>,
                    a: BlasPointer<$T>, lda: i32, b: BlasPointer<$T>, ldb: i32, beta: BlasPointer<$T>, c: Target<$T>,
                    ldc: i32
                ) -> Status = routine("symm", || {
                    let [b, c] = [b.matrix(m, n, ldb)?, c.matrix(m, n, ldc)?].map(|other| side.facing(other));
                    symm(alpha.get()?, &side.square(&a, [m, n], lda)?, stored, &b, beta.get()?, &c)
                });
                fn $syrk(
                    _: Context, stored: Triangle, transpose: Transpose, n: i32, k: i32, alpha: BlasPointer<$T>,
                    a: BlasPointer<$T>, lda: i32, beta: BlasPointer<$T>, c: Target<$T>, ldc: i32
                ) -> Status = routine("syrk", || {
                    syrk(alpha.get()?, &transpose.of(&a, [n, k], lda)?, beta.get()?, &c.matrix(n, n, ldc)?, stored)
                });
                fn $syr2k(
                    _: Context, stored: Triangle, transpose: Transpose, n: i32, k: i32, alpha: BlasPointer<$T>,
                    a: BlasPointer<$T>, lda: i32, b: BlasPointer<$T>, ldb: i32, beta: BlasPointer<$T>, c: Target<$T>,
                    ldc: i32
                ) -> Status = routine("syr2k", || {
                    let (a, b) = (transpose.of(&a, [n, k], lda)?, transpose.of(&b, [n, k], ldb)?);
                    syr2k(alpha.get()?, &a, &b, beta.get()?, &c.matrix(n, n, ldc)?, stored)
                });
                fn $trmm(
                    _: Context, side: Side, stored: Triangle, transpose: Transpose, diagonal: Diagonal, m: i32, n: i32,
                    alpha: BlasPointer<$T>, a: BlasPointer<$T>, lda: i32, b: BlasPointer<$T>, ldb: i32, c: Target<$T>,
                    ldc: i32
                ) -> Status = routine("trmm", || {
                    let a = Triangular { matrix: side.square(&a, [m, n], lda)?, stored, diagonal };
                    let [b, c] = [b.matrix(m, n, ldb)?, c.matrix(m, n, ldc)?].map(|other| side.facing(other));
                    side.moved_left(a, transpose).trmm(alpha.get()?, &b, &c)
                });
                fn $trsm(
                    _: Context, side: Side, stored: Triangle, transpose: Transpose, diagonal: Diagonal, m: i32, n: i32,
                    alpha: BlasPointer<$T>, a: BlasPointer<$T>, lda: i32, b: Target<$T>, ldb: i32
                ) -> Status = routine("trsm", || {
                    let a = Triangular { matrix: side.square(&a, [m, n], lda)?, stored, diagonal };
                    side.moved_left(a, transpose).trsm(alpha.get()?, &side.facing(b.matrix(m, n, ldb)?))
                });
            }
        }
    };
}

routines! {
    SINGLE, Floats: cublasSdot_v2 cublasSnrm2_v2 cublasIsamax_v2 cublasSswap_v2 cublasScopy_v2 cublasSscal_v2
    cublasSsymm_v2 cublasSsyrk_v2 cublasSsyr2k_v2 cublasStrmm_v2 cublasStrsm_v2
}
routines! {
    DOUBLE, Doubles: cublasDdot_v2 cublasDnrm2_v2 cublasIdamax_v2 cublasDswap_v2 cublasDcopy_v2 cublasDscal_v2
    cublasDsymm_v2 cublasDsyrk_v2 cublasDsyr2k_v2 cublasDtrmm_v2 cublasDtrsm_v2
}

fn routine(name: &'static str, body: impl FnOnce() -> Result<()>) -> Result<Status> {
    perform(name, body).map(|()| Status)
}

/// A product with the special matrix on the right is taken as the transpose of one with it on the left.
impl Side {
    fn square<K: PointerClass<Element: Element>>(
        self,
        a: &BlasPointer<K>,
        [m, n]: [i32; 2],
        leading: i32,
    ) -> Result<Tensor> {
        let size = if self == Self::Left { m } else { n };
        a.matrix(size, size, leading)
    }

    fn facing(self, other: Tensor) -> Tensor {
        if self == Self::Left { other } else { other.transpose() }
    }

    fn moved_left(self, a: Triangular, transpose: Transpose) -> Triangular {
        if (self == Self::Left) == (transpose == Transpose::No) { a } else { a.transposed() }
    }
}

impl Transpose {
    /// The matrix that has these sides once it is transposed, or not.
    fn of<K: PointerClass<Element: Element>>(
        self,
        a: &BlasPointer<K>,
        [rows, columns]: [i32; 2],
        leading: i32,
    ) -> Result<Tensor> {
        if self == Self::No { a.matrix(rows, columns, leading) } else { a.matrix(columns, rows, leading)?.t() }
    }
}
