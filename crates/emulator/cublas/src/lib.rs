//! A stand-in for cuBLAS 12.9, which queues its matrix products on the CUDA emulator's streams.

mod gemm;
#[path = "../../src/vendor.rs"]
mod vendor;

use std::ffi::{CStr, c_void};

use gemm::{Gemm, Matrix, Precision};
use vendor::{Job, STREAM_MAGIC, StreamHead};

const VERSION: [i32; 3] = [12, 9, 0];

const SUCCESS: i32 = 0;
const NOT_INITIALIZED: i32 = 1;
const ALLOC_FAILED: i32 = 3;
const INVALID_VALUE: i32 = 7;
const EXECUTION_FAILED: i32 = 13;
const NOT_SUPPORTED: i32 = 15;

/// What a `cublasHandle_t` points to.
#[derive(Default)]
pub struct Context {
    stream: Option<&'static StreamHead>,
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasCreate_v2(handle: Option<&mut *mut Context>) -> i32 {
    let Some(handle) = handle else { return INVALID_VALUE };
    const DRIVER_OUT_OF_MEMORY: i32 = 2;
    match ask_driver_for_handle().unwrap_or(SUCCESS) {
        SUCCESS => {}
        DRIVER_OUT_OF_MEMORY => return ALLOC_FAILED,
        injected => return injected,
    }
    *handle = Box::into_raw(Box::default());
    SUCCESS
}

/// There is no stream yet through which to reach the emulator. `None` if the environment does not name its file.
fn ask_driver_for_handle() -> Option<i32> {
    // SAFETY: the process has loaded this library already, and the signature is the emulator's.
    unsafe {
        let driver = libloading::Library::new(std::env::var_os("ND4J_RS_DRIVER")?).ok()?;
        driver.get::<extern "C" fn() -> i32>("emulator_cublas_create").ok().map(|create| create())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasDestroy_v2(handle: Option<Box<Context>>) -> i32 {
    handle.map_or(NOT_INITIALIZED, |_| SUCCESS)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetVersion_v2(_handle: Option<&Context>, version: Option<&mut i32>) -> i32 {
    let Some(version) = version else { return INVALID_VALUE };
    *version = VERSION.iter().fold(0, |number, part| 100 * number + part);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetProperty(property: u32, value: Option<&mut i32>) -> i32 {
    let (Some(part), Some(value)) = (VERSION.get(property as usize), value) else { return INVALID_VALUE };
    *value = *part;
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasSetStream_v2(handle: Option<&mut Context>, stream: Option<&'static StreamHead>) -> i32 {
    let Some(context) = handle else { return NOT_INITIALIZED };
    if stream.is_some_and(|stream| stream.magic != STREAM_MAGIC) {
        return INVALID_VALUE;
    }
    context.stream = stream;
    SUCCESS
}

/// Every mode allows the full precision that is used here.
#[unsafe(no_mangle)]
pub extern "C" fn cublasSetMathMode(handle: Option<&mut Context>, _mode: i32) -> i32 {
    handle.map_or(NOT_INITIALIZED, |_| SUCCESS)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasSetWorkspace_v2(handle: Option<&mut Context>, workspace: u64, _size: usize) -> i32 {
    handle.map_or(NOT_INITIALIZED, |_| if workspace.is_multiple_of(256) { SUCCESS } else { INVALID_VALUE })
}

/// # Safety
/// `alpha` and `beta` must point to host values of the compute type.
#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn cublasGemmEx(
    handle: Option<&Context>, a_operation: i32, b_operation: i32, m: i32, n: i32, k: i32, alpha: *const c_void,
    a: u64, a_type: i32, lda: i32,
    b: u64, b_type: i32, ldb: i32, beta: *const c_void,
    c: u64, c_type: i32, ldc: i32,
    compute_type: i32, _algorithm: i32,
) -> i32 {
    submit(handle, c"cublasGemmEx", || {
        let precision = Precision::new([a_type, b_type, c_type], compute_type)?;
        let matrices = [
            Matrix::new(a, a_operation, [m, k], lda, 0)?,
            Matrix::new(b, b_operation, [k, n], ldb, 0)?,
            Matrix::new(c, 0, [m, n], ldc, 0)?,
        ];
        // SAFETY: passed on to the caller.
        unsafe { Gemm::new(precision, matrices, [alpha, beta], 1) }
    })
}

/// # Safety
/// `alpha` and `beta` must point to host values of the compute type.
#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn cublasGemmStridedBatchedEx(
    handle: Option<&Context>, a_operation: i32, b_operation: i32, m: i32, n: i32, k: i32, alpha: *const c_void,
    a: u64, a_type: i32, lda: i32, a_stride: i64,
    b: u64, b_type: i32, ldb: i32, b_stride: i64, beta: *const c_void,
    c: u64, c_type: i32, ldc: i32, c_stride: i64,
    batches: i32, compute_type: i32, _algorithm: i32,
) -> i32 {
    submit(handle, c"cublasGemmStridedBatchedEx", || {
        let precision = Precision::new([a_type, b_type, c_type], compute_type)?;
        let matrices = [
            Matrix::new(a, a_operation, [m, k], lda, a_stride)?,
            Matrix::new(b, b_operation, [k, n], ldb, b_stride)?,
            Matrix::new(c, 0, [m, n], ldc, c_stride)?,
        ];
        // SAFETY: passed on to the caller.
        unsafe { Gemm::new(precision, matrices, [alpha, beta], batches) }
    })
}

fn submit(handle: Option<&Context>, name: &'static CStr, describe: impl FnOnce() -> Result<Gemm, i32>) -> i32 {
    unsafe extern "C" fn run(gemm: *const u8) {
        // SAFETY: the emulator passes an aligned copy of the `Gemm`, once it has checked the spans.
        unsafe { (*gemm.cast::<Gemm>()).run() }
    }

    let Some(context) = handle else { return NOT_INITIALIZED };
    let Some(stream) = context.stream else {
        eprintln!("cuBLAS emulator: the default stream is not emulated: call cublasSetStream first");
        return NOT_SUPPORTED;
    };
    let gemm = match describe() {
        Ok(gemm) => gemm,
        Err(status) => return status,
    };
    let (args, args_size) = ((&raw const gemm).cast(), size_of::<Gemm>());
    let job = Job { name: name.as_ptr(), run, args, args_size, spans: gemm.spans() };
    // SAFETY: the job describes itself truly, and the stream is the emulator's.
    if unsafe { (stream.enqueue)(std::ptr::from_ref(stream) as usize, &job) } == 0 { SUCCESS } else { EXECUTION_FAILED }
}
