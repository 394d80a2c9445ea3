//! The stand-in multiplies in stream order, and refuses what cuBLAS refuses.

#[path = "../../tests/support/mod.rs"]
mod support;

use std::ptr::null_mut;

use cublas_emulator::*;
use half::{bf16, f16};
use support::{Gpu, isolated, query};

/// The data type and the compute type.
const FLOAT: (i32, i32) = (0, 68);

/// A is 2 x 3 and B is 3 x 2, both stored as 3 x 2 by columns, so A is transposed. B has two batches.
const A: [f32; 6] = [1., 2., 3., 4., 5., 6.];
const B: [f32; 12] = [1., 0., 1., 0., 1., 0., 2., 0., 0., 0., 0., 2.];
const PRODUCTS: [f32; 8] = [4., 10., 2., 5., 2., 8., 6., 12.];

fn multiply<Scale>(gpu: &Gpu, (data, compute): (i32, i32), scales: [Scale; 2], [a, b, c]: [u64; 3], lda: i32) -> i32 {
    let mut handle = null_mut();
    let [alpha, beta] = scales.each_ref().map(|scale| std::ptr::from_ref(scale).cast());
    assert_eq!(cublasCreate_v2(Some(&mut handle)), 0);
    // SAFETY: the handle is live until it is destroyed, the stream is the emulator's, and the scales suit the type.
    unsafe {
        assert_eq!(cublasSetStream_v2(handle.as_mut(), Some(&*(gpu.stream as *const _))), 0);
        #[rustfmt::skip]
        let status = cublasGemmStridedBatchedEx(
            handle.as_ref(), 1, 0, 2, 2, 3, alpha, a, data, lda, 0, b, data, 3, 6, beta, c, data, 2, 4, 2, compute, -1,
        );
        assert_eq!(cublasDestroy_v2(Some(Box::from_raw(handle))), 0);
        status
    }
}

fn check<T: Copy + Default + Into<f64>, Scale: From<f32>>(types: (i32, i32), narrow: fn(f32) -> T) {
    let gpu = Gpu::open(0);
    // C starts as poison, which a beta of 0 must not read.
    let matrices = [gpu.upload(&A.map(narrow)), gpu.upload(&B.map(narrow)), gpu.allocate(8 * size_of::<T>())];
    assert_eq!(multiply(&gpu, types, [1., 0.].map(Scale::from), matrices, 3), 0);
    assert_eq!(multiply(&gpu, types, [2., 3.].map(Scale::from), matrices, 3), 0);
    let found: Vec<f64> = gpu.download::<T>(matrices[2], 8).into_iter().map(Into::into).collect();
    assert_eq!(found, PRODUCTS.map(|product| 5. * f64::from(product)));
}

#[test]
fn products_are_right_in_every_precision() {
    check::<f32, f32>(FLOAT, |x| x);
    check::<f64, f64>((1, 70), f64::from);
    check::<f16, f32>((2, 68), f16::from_f32);
    check::<bf16, f32>((14, 68), bf16::from_f32);
}

#[test]
fn bad_arguments_are_refused() {
    let gpu = Gpu::open(0);
    let matrices = [(); 3].map(|()| gpu.allocate(64));
    assert_eq!(multiply(&gpu, FLOAT, [1f32, 0.], matrices, 2), 7);
    assert_eq!(multiply(&gpu, (0, 70), [1f64, 0.], matrices, 3), 15);
}

#[test]
fn a_matrix_that_leaves_its_allocation_is_a_fault() {
    isolated(&[], "in cublasGemmStridedBatchedEx", || {
        let gpu = Gpu::open(0);
        assert_eq!(multiply(&gpu, FLOAT, [1f32, 0.], [gpu.upload(&A), gpu.upload(&B), gpu.allocate(28)], 3), 0);
        assert_eq!(gpu.wait(), 700);
    });
}

#[test]
fn the_version_is_12_9() {
    assert_eq!(query(|version| cublasGetVersion_v2(None, version)), Ok(120900));
    assert_eq!(query(|minor| cublasGetProperty(1, minor)), Ok(9));
}
