//! The natives of bytedeco's `cudart` that ND4J and monitoring code reach. They need no CUDA runtime.
//!
//! Devices have ND4J's numbers. A failure is a status, as in CUDA, except that `cudaGetDeviceCount` throws with the
//! reason when there is no GPU: with the library alone, that is how a user learns it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};

use parking_lot::Mutex;

use super::devices::numbered;
use crate::cuda::driver;
use crate::device::{self, Device};
use crate::error::{Error, Library, Result};
use crate::jni::declare::natives;
use crate::jni::marshal::{IntCell, Status};
use crate::jni::pointer::{Ints, Pointer, PointerObject, Receiver, Unused, pointer_classes};
use crate::{ensure, queue};

pointer_classes! {
    Stream = "org/bytedeco/cuda/cudart/CUstream_st", ();
    Properties = "org/bytedeco/cuda/cudart/cudaDeviceProp", ();
    Bytes = "org/bytedeco/javacpp/BytePointer", u8;
    Sizes = "org/bytedeco/javacpp/SizeTPointer", usize;
}

const INVALID_VALUE: i32 = 1;
const INVALID_DEVICE: i32 = 101;
const UNKNOWN: i32 = 999;

/// The runtime's names for the statuses that these calls commonly give. The numbers are the driver's too.
const NAMES: &[(i32, &str)] = &[
    (0, "cudaSuccess"),
    (INVALID_VALUE, "cudaErrorInvalidValue"),
    (2, "cudaErrorMemoryAllocation"),
    (100, "cudaErrorNoDevice"),
    (INVALID_DEVICE, "cudaErrorInvalidDevice"),
    (700, "cudaErrorIllegalAddress"),
    (702, "cudaErrorLaunchTimeout"),
    (719, "cudaErrorLaunchFailure"),
    (UNKNOWN, "cudaErrorUnknown"),
];

thread_local! {
    static LAST_STATUS: Cell<i32> = const { Cell::new(0) };
}

natives! { NATIVES:
    Exception {
        fn cudaGetDeviceCount(count: IntCell) -> Status = count.set(device::all()?.len() as i32).map(|()| Status);
        fn cudaGetDeviceCount(count: Pointer<Ints>) -> i32 = status(count.set(device::all()?.len() as i32));
        fn cudaGetDevice(id: IntCell) -> i32 = status(current_id().and_then(|current| id.set(current)));
        fn cudaGetDevice(id: Pointer<Ints>) -> i32 = status(current_id().and_then(|current| id.set(current)));
        fn cudaSetDevice(id: i32) -> i32 = with_device(id, |device| {
            device::set_current(device.id)?;
            device::current()?.enter()
        });
        fn cudaGetDeviceProperties(properties: PointerObject<Properties>, id: i32) -> i32 =
            with_device(id, |device| properties.point_to(device));
        fn cudaDeviceGetAttribute(value: IntCell, attribute: i32, id: i32) -> i32 =
            with_device(id, |device| value.set(device.attribute(attribute)?));
        fn cudaDeviceGetAttribute(value: Pointer<Ints>, attribute: i32, id: i32) -> i32 =
            with_device(id, |device| value.set(device.attribute(attribute)?));
        fn cudaDeviceCanAccessPeer(answer: IntCell, id: i32, peer: i32) -> i32 =
            can_access(id, peer, |value| answer.set(value));
        fn cudaDeviceCanAccessPeer(answer: Pointer<Ints>, id: i32, peer: i32) -> i32 =
            can_access(id, peer, |value| answer.set(value));
        fn cudaMemGetInfo(free: Pointer<Sizes>, total: Pointer<Sizes>) -> i32 =
            status(device::current().and_then(|device| {
                device.enter()?;
                free.set(device.free_memory()?)?;
                total.set(device.total_memory)
            }));
        fn cudaDeviceSynchronize() -> i32 = status(device::current().and_then(queue::synchronize));
        fn cudaStreamSynchronize(_: Unused<Stream>) -> i32 = status(device::current().and_then(queue::synchronize));
        // There is no runtime, so its version is the driver's.
        fn cudaDriverGetVersion(cell: IntCell) -> i32 = status(version().and_then(|version| cell.set(version)));
        fn cudaDriverGetVersion(cell: Pointer<Ints>) -> i32 = status(version().and_then(|version| cell.set(version)));
        fn cudaRuntimeGetVersion(cell: IntCell) -> i32 = status(version().and_then(|version| cell.set(version)));
        fn cudaRuntimeGetVersion(cell: Pointer<Ints>) -> i32 = status(version().and_then(|version| cell.set(version)));
        fn cudaGetLastError() -> i32 = Ok(LAST_STATUS.take());
        fn cudaPeekAtLastError() -> i32 = Ok(LAST_STATUS.get());
        fn cudaGetErrorName(code: i32) -> Pointer<Bytes> = {
            let known = NAMES.iter().find(|(known, _)| *known == code).map(|(_, name)| (*name).to_owned());
            Ok(c_text(&known.unwrap_or_else(|| describe(code).0)))
        };
        fn cudaGetErrorString(code: i32) -> Pointer<Bytes> = Ok(c_text(&describe(code).1));

        // The class reads these constants when it is initialised. ND4J uses none of them.
        fn CU_STREAM_LEGACY() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn CU_STREAM_PER_THREAD() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn cudaStreamLegacy() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn cudaStreamPerThread() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_END() -> Pointer = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_BUFFER_POINTER() -> Pointer = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_BUFFER_SIZE() -> Pointer = Ok(Pointer::NULL);
        fn CU_DEVICE_CPU() -> i32 = Ok(-1);
        fn CU_DEVICE_INVALID() -> i32 = Ok(-2);
        fn __CUDART_API_VERSION() -> i32 = Ok(0);
    }
}

/// Declares the fields of `cudaDeviceProp` that are an attribute of the driver's, by its number in `cuda.h`.
macro_rules! attribute_fields {
    ($($name:ident: $type:ty = $attribute:literal,)*) => {
        natives! { PROPERTY_FIELDS:
            Exception {
                $(fn $name(this: Receiver<Properties>) -> $type = attribute(&this, $attribute).map(<$type>::from);)*
            }
        }
    };
}

attribute_fields! {
    maxThreadsPerBlock: i32 = 1,
    sharedMemPerBlock: i64 = 8,
    totalConstMem: i64 = 9,
    warpSize: i32 = 10,
    memPitch: i64 = 11,
    regsPerBlock: i32 = 12,
    clockRate: i32 = 13,
    textureAlignment: i64 = 14,
    deviceOverlap: i32 = 15,
    multiProcessorCount: i32 = 16,
    kernelExecTimeoutEnabled: i32 = 17,
    integrated: i32 = 18,
    canMapHostMemory: i32 = 19,
    computeMode: i32 = 20,
    concurrentKernels: i32 = 31,
    ECCEnabled: i32 = 32,
    pciBusID: i32 = 33,
    pciDeviceID: i32 = 34,
    tccDriver: i32 = 35,
    memoryClockRate: i32 = 36,
    memoryBusWidth: i32 = 37,
    l2CacheSize: i32 = 38,
    maxThreadsPerMultiProcessor: i32 = 39,
    asyncEngineCount: i32 = 40,
    unifiedAddressing: i32 = 41,
    pciDomainID: i32 = 50,
    major: i32 = 75,
    minor: i32 = 76,
    sharedMemPerMultiprocessor: i64 = 81,
    regsPerMultiprocessor: i32 = 82,
    managedMemory: i32 = 83,
    isMultiGpuBoard: i32 = 84,
    cooperativeLaunch: i32 = 95,
    sharedMemPerBlockOptin: i64 = 97,
    maxBlocksPerMultiProcessor: i32 = 106,
}

// A `cudaDeviceProp` has no memory of its own. It points to the device that it describes.
natives! { PROPERTIES:
    Exception {
        fn allocate(this: Receiver<Properties>) = this.0.point_to(NAMES);
        fn name(this: Receiver<Properties>) -> Pointer<Bytes> =
            Ok(c_text(described(&this)?.map_or("", |device| &device.name)));
        fn totalGlobalMem(this: Receiver<Properties>) -> i64 =
            Ok(described(&this)?.map_or(0, |device| device.total_memory as i64));
        fn maxThreadsDim(this: Receiver<Properties>, axis: i32) -> i32 = along(&this, 2, axis);
        fn maxGridSize(this: Receiver<Properties>, axis: i32) -> i32 = along(&this, 5, axis);
    }
}

fn status(outcome: Result<()>) -> Result<i32> {
    let Err(error) = outcome else { return Ok(0) };
    tracing::warn!("A call of cudart failed: {error}");
    Ok(remember(match error.root() {
        Error::Driver { library: Library::Driver, code, .. } => *code,
        Error::Invalid(_) => INVALID_VALUE,
        _ => UNKNOWN,
    }))
}

fn remember(code: i32) -> i32 {
    LAST_STATUS.set(code);
    code
}

fn with_device(id: i32, body: impl FnOnce(&'static Device) -> Result<()>) -> Result<i32> {
    match numbered(id) {
        Err(Error::Invalid(_)) => Ok(remember(INVALID_DEVICE)),
        found => status(found.and_then(body)),
    }
}

fn can_access(id: i32, peer: i32, answer: impl FnOnce(i32) -> Result<()>) -> Result<i32> {
    let Ok(peer) = numbered(peer) else { return with_device(peer, |_| Ok(())) };
    with_device(id, |device| answer(device.can_access(peer)?.into()))
}

fn current_id() -> Result<i32> {
    Ok(device::current()?.id as i32)
}

fn version() -> Result<i32> {
    driver()?.version()
}

/// The driver's name and explanation.
fn describe(code: i32) -> (String, String) {
    let described = driver().map(|driver| driver.describe(code));
    described.ok().flatten().unwrap_or_else(|| ("cudaErrorUnknown".into(), "unrecognized error code".into()))
}

/// `None` until `cudaGetDeviceProperties` has filled them, and each field is then 0.
fn described(properties: &Receiver<Properties>) -> Result<Option<&'static Device>> {
    let address = properties.0.address()?;
    Ok(device::all()?.iter().copied().find(|&device| Pointer::<Properties>::to(device).address == address))
}

fn attribute(properties: &Receiver<Properties>, attribute: i32) -> Result<i32> {
    described(properties)?.map_or(Ok(0), |device| device.attribute(attribute))
}

/// One of three attributes in a row, for x, y and z.
fn along(properties: &Receiver<Properties>, first: i32, axis: i32) -> Result<i32> {
    ensure!((0..3).contains(&axis), "there is no axis {axis}: choose from 0 to 2");
    attribute(properties, first + axis)
}

/// Text that lives for ever, as the runtime's does.
fn c_text(text: &str) -> Pointer<Bytes> {
    static TEXTS: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let (text, mut texts) = (CString::new(text).unwrap_or_default(), TEXTS.lock());
    let kept = texts.get(text.as_c_str()).copied().unwrap_or_else(|| Box::leak(text.into_boxed_c_str()));
    texts.insert(kept);
    Pointer::to(kept)
}
