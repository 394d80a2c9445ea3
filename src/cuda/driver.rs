//! The CUDA driver API.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use once_cell::sync::OnceCell;

use super::bind::bind;
use super::search;
use crate::error::{Error, Result};
use crate::settings;

/// An address in the unified address space of the host and all devices.
pub type Address = u64;

/// One of the driver's opaque handles: a context, stream, event, module or function.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handle(pub usize);

pub const ERROR_OUT_OF_MEMORY: i32 = 2;
pub const ERROR_NO_DEVICE: i32 = 100;
pub const ERROR_NOT_READY: i32 = 600;

pub const ATTRIBUTE_MULTIPROCESSORS: i32 = 16;
pub const ATTRIBUTE_CAPABILITY_MAJOR: i32 = 75;
pub const ATTRIBUTE_CAPABILITY_MINOR: i32 = 76;

pub const FUNCTION_MOST_SHARED_BYTES: i32 = 8;

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_DISABLE_TIMING: u32 = 2;
/// Pinned for every context, and reachable from kernels.
pub const HOST_PORTABLE_MAPPED: u32 = 3;

/// CUDA 12.0, which came with driver 525. The kernels are compiled by CUDA 12.
const OLDEST_VERSION: i32 = 12_000;

bind! {
    pub struct Driver {
        fn cuInit(flags: u32);
        fn cuDriverGetVersion(version: *mut i32);
        fn cuGetErrorName(code: i32, name: *mut *const c_char);
        fn cuGetErrorString(code: i32, text: *mut *const c_char);
        fn cuDeviceGetCount(count: *mut i32);
        fn cuDeviceGet(device: *mut i32, ordinal: i32);
        fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32);
        fn cuDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32);
        fn cuDeviceTotalMem as "cuDeviceTotalMem_v2"(bytes: *mut usize, device: i32);
        fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
        fn cuCtxSetCurrent(context: Handle);
        fn cuMemGetInfo as "cuMemGetInfo_v2"(free: *mut usize, total: *mut usize);
        fn cuMemAlloc as "cuMemAlloc_v2"(address: *mut Address, bytes: usize);
        fn cuMemFree as "cuMemFree_v2"(address: Address);
        fn cuMemHostAlloc(address: *mut Address, bytes: usize, flags: u32);
        fn cuMemHostRegister as "cuMemHostRegister_v2"(address: Address, bytes: usize, flags: u32);
        fn cuMemHostUnregister(address: Address);
        fn cuMemcpyAsync(target: Address, source: Address, bytes: usize, stream: Handle);
        fn cuMemsetD8Async(target: Address, value: u8, bytes: usize, stream: Handle);
        fn cuStreamCreate(stream: *mut Handle, flags: u32);
        fn cuStreamSynchronize(stream: Handle);
        fn cuEventCreate(event: *mut Handle, flags: u32);
        fn cuEventRecord(event: Handle, stream: Handle);
        fn cuEventSynchronize(event: Handle);
        fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
        fn cuModuleLoadData(module: *mut Handle, image: *const c_void);
        fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
        fn cuFuncSetAttribute(function: Handle, attribute: i32, value: i32);
        fn cuModuleGetGlobal as "cuModuleGetGlobal_v2"(
            address: *mut Address, bytes: *mut usize, module: Handle, name: *const c_char,
        );
        fn cuLaunchKernel(
            function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
            shared_bytes: u32, stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void,
        );
    }
}

/// The initialised driver, or the reason why there is none.
pub fn driver() -> Result<&'static Driver> {
    static DRIVER: OnceCell<Result<Driver>> = OnceCell::new();
    DRIVER.get_or_init(Driver::load).as_ref().map_err(Clone::clone)
}

/// Whether an error breaks the context for good: a failed memory chip, or a kernel that faulted or timed out.
pub fn is_fatal(code: i32) -> bool {
    matches!(code, 214 | 700 | 702 | 710 | 714..=719)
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
            Err(Error::Driver { code: ERROR_NO_DEVICE, .. }) => Err(no_device()),
            other => other.map(|()| driver).map_err(with_cure),
        }
    }

    /// The newest CUDA that the driver supports, as 1000 * major + 10 * minor.
    pub fn version(&self) -> Result<i32> {
        // SAFETY: the pointer is to a live integer.
        query(|version| unsafe { self.cuDriverGetVersion(version) })
    }

    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        let text = |lookup: unsafe extern "system" fn(i32, *mut *const c_char) -> i32| {
            let mut text = null();
            // SAFETY: on success the driver points `text` at a static C string.
            unsafe { (lookup(code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy().into_owned()) }
        };
        Error::Driver {
            call,
            code,
            name: text(self.cuGetErrorName).unwrap_or_else(|| "an unknown error".into()),
            explanation: text(self.cuGetErrorString).unwrap_or_default(),
        }
    }
}

pub fn no_device() -> Error {
    Error::Unavailable("The NVIDIA driver reports no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.".into())
}

/// A driver's version as NVIDIA writes it: 12.9.
pub fn cuda_version(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// Adds what to do about an error that the driver gave during start-up.
pub fn with_cure(error: Error) -> Error {
    let Error::Driver { code, .. } = error.root() else { return error };
    let cure = match code {
        2 => "Other programs hold the GPU's memory: nvidia-smi lists them",
        34 => "This is the toolkit's stub and not the driver. Take its stubs folder off the library path",
        46 => "Another program holds the GPU in exclusive mode: nvidia-smi lists it",
        200 | 209 | 218 | 221 | 222 | 500 => {
            "The driver does not accept this library's kernels. Update it, and unset CUDA_FORCE_PTX_JIT and \
             CUDA_DISABLE_PTX_JIT"
        }
        802 => "On a machine with NVSwitch, start nvidia-fabricmanager",
        803 | 804 => "The driver's parts are of different versions. Reboot, and take cuda-compat off the library path",
        _ => "Check that nvidia-smi works; if it does not, reboot or reinstall the driver",
    };
    Error::Unavailable(format!("{error}. {cure}."))
}
