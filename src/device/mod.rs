//! Per GPU: its context, its one stream, its memory and its kernels.
//!
//! Work reaches a GPU through a [`Queue`], which holds the device's lock. Nothing waits for the GPU but a download.

mod allocator;
pub mod asserts;
pub mod budget;
pub mod counters;
mod deferred;
pub mod dry_run;
pub mod host_blocks;
mod host_copy;
pub mod images;
mod kernel;
mod launcher;
mod memory;
pub mod pressure;
pub mod profile;
mod queue;
pub mod regions;
mod staging;
mod start;
mod stream;
mod transfer;
mod vendor_handles;

use std::cell::{Cell, RefCell};
use std::sync::{LazyLock, OnceLock};
use std::thread;

use parking_lot::{Mutex, ReentrantMutex};

pub use self::host_copy::copy_on_host;
pub use self::kernel::{Grid, Kernel};
pub use self::queue::Queue;
pub use self::start::{Card, all, cards, has_several, summary};
pub use self::transfer::{copy, discard, fill};
pub use crate::cuda::driver::Address;
use crate::error::{Error, Result};
use crate::invalid;

pub struct Device {
    /// The number by which ND4J knows this GPU. It differs from the driver's when an unusable card was skipped.
    pub id: usize,
    pub name: String,
    /// Compute capability, as 10 * major + minor.
    pub capability: u32,
    pub multiprocessors: usize,
    pub total_memory: usize,
    pub budget: budget::Budget,
    stream: stream::Stream,
    /// Reentrant, so that an op can hold it across the primitives that it is composed of.
    state: ReentrantMutex<RefCell<queue::State>>,
    download_buffers: Mutex<Vec<staging::PinnedBuffer>>,
    /// Blocks that were freed without the lock.
    released: Mutex<Vec<Address>>,
    asserts: asserts::AssertBuffer,
    /// The message of the error that broke the context, which only a new process can replace.
    first_fault: OnceLock<String>,
}

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> i32;
}

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

pub fn get(id: usize) -> Result<&'static Device> {
    let devices = all()?;
    devices
        .get(id)
        .copied()
        .ok_or_else(|| invalid!("there is no device {id}: the usable GPUs are 0 to {}", devices.len() - 1))
}

/// The device on which this thread allocates and runs ops.
pub fn current() -> Result<&'static Device> {
    get(current_id())
}

pub fn current_id() -> usize {
    CURRENT.get()
}

pub fn set_current(id: usize) -> Result<()> {
    CURRENT.set(get(id)?.id);
    Ok(())
}

/// Locks the queue of this thread's device.
pub fn queue() -> Result<Queue> {
    current()?.queue()
}

/// Frees a block of any device, in stream order. Ignores an address that is not a live block.
pub fn free(address: Address) -> Result<()> {
    regions::find(address).map_or(Ok(()), |region| get(region.device)?.queue()?.free(address))
}

/// Runs `body` with another device as the thread's own.
pub fn on<T>(device: &Device, body: impl FnOnce() -> T) -> T {
    let own = CURRENT.replace(device.id);
    let result = body();
    CURRENT.set(own);
    result
}

/// Remembers an error after which this thread's device is beyond use, so that every later call can name it.
pub fn note_failure(error: &Error, message: &str) {
    if crate::cuda::driver::is_fatal(error)
        && let Ok(device) = current()
    {
        device.first_fault.get_or_init(|| message.to_owned());
    }
}

/// How many threads of ours may run beside Java's. A small host has no core to spare.
fn spare_cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    (*CORES / 2).saturating_sub(1)
}

impl Device {
    /// Those that our kernels use came with compute capability 8.0.
    pub fn has_tensor_cores(&self) -> bool {
        self.capability >= 80
    }
}
