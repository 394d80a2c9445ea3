//! The CUDA driver API.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use cudarc::driver::sys::{self, CUresult::*};
pub use cudarc::driver::sys::{
    CUdevice_attribute, CUevent_flags, CUfunction_attribute, CUmemAccess_flags, CUmemAccessDesc,
    CUmemAllocationGranularity_flags, CUmemAllocationHandleType, CUmemAllocationProp,
    CUmemAllocationProp_st__bindgen_ty_1, CUmemAllocationType, CUmemLocation, CUmemLocationType, CUresult,
    CUstream_flags, CUstreamCaptureMode, CUstreamUpdateCaptureDependencies_flags,
};
use once_cell::sync::OnceCell;

use super::bind::{Handle, PassedAs, bind};
use super::search;
use crate::error::{Error, Library, Result};
use crate::settings;

/// An address in the unified address space of the host and all devices.
pub type Address = u64;

pub type CuContext = Handle<sys::CUctx_st>;
pub type CuStream = Handle<sys::CUstream_st>;
pub type CuEvent = Handle<sys::CUevent_st>;
pub type CuGraph = Handle<sys::CUgraph_st>;
pub type CuGraphNode = Handle<sys::CUgraphNode_st>;
pub type CuGraphExec = Handle<sys::CUgraphExec_st>;
pub type CuModule = Handle<sys::CUmod_st>;
pub type CuFunction = Handle<sys::CUfunc_st>;

/// Pinned for every context, and reachable from kernels.
pub const HOST_ALLOC_PORTABLE_MAPPED: u32 = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
pub const HOST_REGISTER_PORTABLE_MAPPED: u32 = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;

// These came with CUDA 12.8. cudarc's declarations are those of 12.0, so that we bind nothing that a driver may lack.
const CUDA_ERROR_CONTAINED: i32 = 226;
const CUDA_ERROR_TENSOR_MEMORY_LEAK: i32 = 721;

/// The errors of which `cuda.h` says that the process must be started again.
const STICKY_ERRORS: [i32; 14] = [
    CUDA_ERROR_ECC_UNCORRECTABLE as i32,
    CUDA_ERROR_CONTAINED,
    CUDA_ERROR_ILLEGAL_ADDRESS as i32,
    CUDA_ERROR_LAUNCH_TIMEOUT as i32,
    CUDA_ERROR_ASSERT as i32,
    CUDA_ERROR_HARDWARE_STACK_ERROR as i32,
    CUDA_ERROR_ILLEGAL_INSTRUCTION as i32,
    CUDA_ERROR_MISALIGNED_ADDRESS as i32,
    CUDA_ERROR_INVALID_ADDRESS_SPACE as i32,
    CUDA_ERROR_INVALID_PC as i32,
    CUDA_ERROR_LAUNCH_FAILED as i32,
    CUDA_ERROR_TENSOR_MEMORY_LEAK,
    CUDA_ERROR_MPS_CLIENT_TERMINATED as i32,
    CUDA_ERROR_EXTERNAL_DEVICE as i32,
];

/// What to know about a GPU whose kernels have a time limit.
pub const WATCHDOG: &str = "A GPU that drives a display has a watchdog, which ends a kernel after about two seconds. \
    Use smaller arrays or another GPU, or raise the limit: TdrDelay on Windows, the option Interactive under X";

/// CUDA 12.0, which came with driver 525. The kernels are compiled by CUDA 12.
const OLDEST_VERSION: i32 = 12_000;

// A newer driver has statuses that the enum lacks.
impl PassedAs<CUresult> for i32 {}
impl PassedAs<*mut sys::CUstreamCaptureStatus> for *mut u32 {}
impl PassedAs<CUdevice_attribute> for i32 {}

bind! {
    pub struct Driver -> CUresult {
        fn cuInit(flags: u32);
        fn cuDriverGetVersion(version: *mut i32);
        fn cuGetErrorName(code: i32, name: *mut *const c_char);
        fn cuGetErrorString(code: i32, text: *mut *const c_char);
        fn cuDeviceGetCount(count: *mut i32);
        fn cuDeviceGet(device: *mut i32, ordinal: i32);
        fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32);
        fn cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, device: i32);
        fn cuDeviceGetAttributeByNumber as cuDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32);
        fn cuDeviceCanAccessPeer(answer: *mut i32, device: i32, peer: i32);
        fn cuDeviceTotalMem as cuDeviceTotalMem_v2(bytes: *mut usize, device: i32);
        fn cuDevicePrimaryCtxRetain(context: *mut CuContext, device: i32);
        fn cuCtxSetCurrent(context: CuContext);
        fn cuCtxEnablePeerAccess(peer: CuContext, flags: u32);
        fn cuMemGetInfo as cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
        fn cuMemAlloc as cuMemAlloc_v2(address: *mut Address, bytes: usize);
        fn cuMemFree as cuMemFree_v2(address: Address);
        fn cuMemHostAlloc(address: *mut Address, bytes: usize, flags: u32);
        fn cuMemHostRegister as cuMemHostRegister_v2(address: Address, bytes: usize, flags: u32);
        fn cuMemHostUnregister(address: Address);
        fn cuMemHostGetDevicePointer as cuMemHostGetDevicePointer_v2(alias: *mut Address, host: Address, flags: u32);
        fn cuMemGetAllocationGranularity(
            bytes: *mut usize, properties: *const sys::CUmemAllocationProp, kind: sys::CUmemAllocationGranularity_flags,
        );
        fn cuMemAddressReserve(start: *mut Address, bytes: usize, alignment: usize, wish: Address, flags: u64);
        fn cuMemAddressFree(start: Address, bytes: usize);
        fn cuMemCreate(memory: *mut u64, bytes: usize, properties: *const sys::CUmemAllocationProp, flags: u64);
        fn cuMemRelease(memory: u64);
        fn cuMemMap(start: Address, bytes: usize, offset: usize, memory: u64, flags: u64);
        fn cuMemUnmap(start: Address, bytes: usize);
        fn cuMemSetAccess(start: Address, bytes: usize, access: *const sys::CUmemAccessDesc, count: usize);
        fn cuMemcpyAsync(target: Address, source: Address, bytes: usize, stream: CuStream);
        fn cuMemcpyPeerAsync(
            target: Address, into: CuContext, source: Address, out_of: CuContext, bytes: usize, stream: CuStream,
        );
        fn cuMemsetD8Async(target: Address, value: u8, bytes: usize, stream: CuStream);
        fn cuStreamCreate(stream: *mut CuStream, flags: u32);
        fn cuStreamCreateWithPriority(stream: *mut CuStream, flags: u32, priority: i32);
        fn cuStreamSynchronize(stream: CuStream);
        fn cuStreamBeginCapture as cuStreamBeginCapture_v2(stream: CuStream, mode: CUstreamCaptureMode);
        fn cuStreamEndCapture(stream: CuStream, graph: *mut CuGraph);
        fn cuStreamUpdateCaptureDependencies(stream: CuStream, nodes: *mut CuGraphNode, count: usize, flags: u32);
        fn cuStreamGetCaptureInfo as cuStreamGetCaptureInfo_v2(
            stream: CuStream, status: *mut u32, id: *mut u64, graph: *mut CuGraph, nodes: *mut *const CuGraphNode,
            count: *mut usize,
        );
        fn cuGraphInstantiate as cuGraphInstantiateWithFlags(executable: *mut CuGraphExec, graph: CuGraph, flags: u64);
        fn cuGraphLaunch(executable: CuGraphExec, stream: CuStream);
        fn cuGraphDestroy(graph: CuGraph);
        fn cuGraphExecDestroy(executable: CuGraphExec);
        fn cuStreamWaitEvent(stream: CuStream, event: CuEvent, flags: u32);
        fn cuEventCreate(event: *mut CuEvent, flags: u32);
        fn cuEventRecord(event: CuEvent, stream: CuStream);
        fn cuEventQuery(event: CuEvent);
        fn cuEventSynchronize(event: CuEvent);
        fn cuEventElapsedTime(milliseconds: *mut f32, start: CuEvent, end: CuEvent);
        fn cuModuleLoadData(module: *mut CuModule, image: *const c_void);
        fn cuModuleGetFunction(function: *mut CuFunction, module: CuModule, name: *const c_char);
        fn cuFuncSetAttribute(function: CuFunction, attribute: CUfunction_attribute, value: i32);
        fn cuModuleGetGlobal as cuModuleGetGlobal_v2(
            address: *mut Address, bytes: *mut usize, module: CuModule, name: *const c_char,
        );
        fn cuLaunchKernel(
            function: CuFunction, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
            shared_bytes: u32, stream: CuStream, parameters: *mut *mut c_void, extra: *mut *mut c_void,
        );
    }
}

/// The initialised driver, or the reason why there is none.
pub fn driver() -> Result<&'static Driver> {
    static DRIVER: OnceCell<Result<Driver>> = OnceCell::new();
    DRIVER.get_or_init(Driver::load).as_ref().map_err(Clone::clone)
}

/// Whether an error breaks the context for good: a failed memory chip, or a kernel that faulted or timed out.
pub fn is_fatal(error: &Error) -> bool {
    code_of(error).is_some_and(|code| STICKY_ERRORS.contains(&code))
}

/// Whether an error is this status of the driver's.
pub fn has_status(error: &Error, status: CUresult) -> bool {
    code_of(error) == Some(status as i32)
}

/// Whether the driver, or one of NVIDIA's libraries, found no memory for itself.
pub fn is_out_of_memory(error: &Error) -> bool {
    has_status(error, CUDA_ERROR_OUT_OF_MEMORY)
        || matches!(error.root(), Error::Driver { name, .. } if name.ends_with("_ALLOC_FAILED"))
}

fn code_of(error: &Error) -> Option<i32> {
    match error.root() {
        Error::Driver { library: Library::Driver, code, .. } => Some(*code),
        _ => None,
    }
}

/// Calls a driver function that returns its result through a pointer.
pub fn query<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

impl Driver {
    fn load() -> Result<Self> {
        let cure = "Install NVIDIA's driver, version 525 or later. In a container, pass the GPU in (--gpus all).";
        let settings = settings::get().map_err(|error| Error::Unavailable(error.to_string()))?;
        let library = search::open_driver(settings.driver.as_deref())
            .map_err(|reason| Error::Unavailable(format!("No NVIDIA driver was found: {reason}. {cure}")))?;
        let driver = Self::bind(library).map_err(|symbol| {
            Error::Unavailable(format!("The NVIDIA driver is too old or damaged: it lacks {symbol}. {cure}"))
        })?;
        let version = driver.version().map_err(with_cure)?;
        if version < OLDEST_VERSION {
            let cuda = cuda_version(version);
            return Err(Error::Unavailable(format!("The NVIDIA driver is too old: it supports CUDA {cuda}. {cure}")));
        }
        // SAFETY: 0 is the only valid value of the flags.
        match unsafe { driver.cuInit(0) } {
            Err(error) if has_status(&error, CUDA_ERROR_NO_DEVICE) => Err(no_device()),
            other => other.map(|()| driver).map_err(with_cure),
        }
    }

    /// The newest CUDA that the driver supports, as 1000 * major + 10 * minor.
    pub fn version(&self) -> Result<i32> {
        // SAFETY: the pointer is to a live integer.
        query(|version| unsafe { self.cuDriverGetVersion(version) })
    }

    /// A status's name and explanation, if the driver knows it.
    pub fn describe(&self, code: i32) -> Option<(String, String)> {
        let text = |lookup: unsafe extern "system" fn(i32, *mut *const c_char) -> i32| {
            let mut text = null();
            // SAFETY: on success the driver points `text` at a static C string.
            unsafe { (lookup(code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy().into_owned()) }
        };
        text(self.cuGetErrorName).zip(text(self.cuGetErrorString))
    }

    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        let (name, mut explanation) = self.describe(code).unwrap_or(("an unknown error".into(), String::new()));
        if code == CUDA_ERROR_LAUNCH_TIMEOUT as i32 {
            explanation = format!("{explanation}. {WATCHDOG}");
        }
        Error::Driver { library: Library::Driver, call, code, name, explanation }
    }
}

pub fn no_device() -> Error {
    Error::Unavailable("The NVIDIA driver reports no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.".into())
}

/// A driver's version as NVIDIA writes it: 12.9.
pub fn cuda_version(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// What to do about the errors that the driver gives during start-up.
const CURES: &[(&[CUresult], &str)] = &[
    (&[CUDA_ERROR_OUT_OF_MEMORY], "Other programs hold the GPU's memory: nvidia-smi lists them"),
    (
        &[CUDA_ERROR_STUB_LIBRARY],
        "This is the toolkit's stub and not the driver. Take its stubs folder off the library path",
    ),
    (&[CUDA_ERROR_DEVICE_UNAVAILABLE], "Another program holds the GPU in exclusive mode: nvidia-smi lists it"),
    (
        &[
            CUDA_ERROR_INVALID_IMAGE,
            CUDA_ERROR_NO_BINARY_FOR_GPU,
            CUDA_ERROR_INVALID_PTX,
            CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            CUDA_ERROR_NOT_FOUND,
        ],
        "The driver does not accept this library's kernels. Update it, and unset CUDA_FORCE_PTX_JIT and \
         CUDA_DISABLE_PTX_JIT",
    ),
    (&[CUDA_ERROR_SYSTEM_NOT_READY], "On a machine with NVSwitch, start nvidia-fabricmanager"),
    (
        &[CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE],
        "The driver's parts are of different versions. Reboot, and take cuda-compat off the library path",
    ),
];

/// Adds what to do about an error that the driver gave during start-up.
pub fn with_cure(error: Error) -> Error {
    if code_of(&error).is_none() {
        return error;
    }
    let known = CURES.iter().find(|(statuses, _)| statuses.iter().any(|&status| has_status(&error, status)));
    let cure = known.map_or("Check that nvidia-smi works; if it does not, reboot or reinstall the driver", |row| row.1);
    Error::Unavailable(format!("{error}. {cure}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(library: Library, code: i32) -> Error {
        Error::Driver { library, call: "call", code, name: String::new(), explanation: String::new() }.within("op")
    }

    #[test]
    fn only_the_drivers_sticky_errors_are_fatal() {
        let fatal: Vec<_> = (0..1000).filter(|&code| is_fatal(&failure(Library::Driver, code))).collect();
        assert_eq!(fatal, [214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911]);
        assert!(!is_fatal(&failure(Library::Cudnn, 700)));
    }
}
