//! Per GPU: its context, its allocator and its kernels, and the self-test that it must pass.

pub mod allocator;
pub mod budget;
mod context;
pub mod counters;
pub mod host_blocks;
mod host_copy;
pub mod images;
mod kernel;
mod peer_access;
mod placement;
pub mod pressure;
pub mod regions;
mod self_test;
mod spare_memory;
mod start;
pub mod virtual_memory;

use std::sync::{LazyLock, OnceLock};
use std::thread;

pub use self::context::Context;
pub use self::host_copy::copy_on_host;
pub use self::kernel::{ArgumentBytes, Arguments, Grid, Kernel, KernelCall, Modules, Words, argument_bytes};
pub use self::placement::{allow_only, current, current_id, on, set_current};
pub use self::start::{Card, all, cards, has_several, summary};
pub use crate::cuda::driver::Address;
use crate::cuda::driver::{CuStream, query};
use crate::error::{Error, Result};
use crate::invalid;

/// The tensor cores that our kernels use came with this compute capability.
const TENSOR_CORES_FROM: u32 = 80;

pub struct Device {
    /// The number by which ND4J knows this GPU. It differs from the driver's when an unusable card was skipped.
    pub id: usize,
    /// The driver's `CUdevice`.
    handle: i32,
    pub name: String,
    /// Compute capability, as 10 * major + minor.
    pub capability: u32,
    pub multiprocessors: usize,
    pub total_memory: usize,
    /// Whether its memory is the host's, as on a Jetson.
    pub is_integrated: bool,
    /// Whether it passed the self-test of `platform/warpgroup.cuh`.
    pub has_warpgroup_products: bool,
    pub budget: budget::Budget,
    pub pacer: pressure::Pacer,
    pub context: Context,
    pub virtual_memory: Option<virtual_memory::VirtualMemory>,
    /// Its one stream. After the self-test, only the queue gives it work.
    pub stream: CuStream,
    /// The message of the error that broke the context, which only a new process can replace.
    first_fault: OnceLock<String>,
}

unsafe extern "C" {
    pub safe fn atexit(callback: extern "C" fn()) -> i32;
}

pub fn get(id: usize) -> Result<&'static Device> {
    let devices = all()?;
    devices
        .get(id)
        .copied()
        .ok_or_else(|| invalid!("there is no device {id}: the usable GPUs are 0 to {}", devices.len() - 1))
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
pub fn spare_cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    (*CORES / 2).saturating_sub(1)
}

impl Device {
    /// Makes the context current, unless an earlier fault has broken it.
    pub fn enter(&self) -> Result<()> {
        let Some(cause) = self.first_fault.get() else { return self.context.enter() };
        Err(Error::Unavailable(format!(
            "GPU {} cannot be used again by this process, because of an earlier fault: {cause}. GPU faults are \
             reported late: ND4J_RS_SYNC=1 shows which op causes one.",
            self.id
        )))
    }

    /// Those that its memory counts towards.
    pub fn budgets(&self) -> [&budget::Budget; 2] {
        [&self.budget, &budget::ALL_DEVICES]
    }

    /// By its number in `cuda.h`, which the runtime shares.
    pub fn attribute(&self, number: i32) -> Result<i32> {
        // SAFETY: the driver checks the number, and the result is written to a live integer.
        query(|value| unsafe { self.context.driver.cuDeviceGetAttributeByNumber(value, number, self.handle) })
    }

    /// Whether DOUBLE runs at half the rate of FLOAT, as on the cards for data centres, rather than a 32nd or less.
    pub fn has_fast_doubles(&self) -> bool {
        matches!(self.capability, 60 | 70 | 80 | 90 | 100)
    }

    pub fn has_tensor_cores(&self) -> bool {
        self.capability >= TENSOR_CORES_FROM
    }
}
