//! Counts of what costs time, for monitoring, and so that tests can check speed without a clock.
//!
//! Each is kept for the process, and for the device whose context the counting thread entered last.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Result;
use crate::invalid;

#[derive(Clone, Copy)]
pub enum Counter {
    /// Times that a thread waited for the GPU.
    Waits,
    /// Kernels and fills.
    Launches,
    /// Blocks of device memory taken from the driver.
    Allocations,
    Uploads,
    Downloads,
    /// Matrix products and convolutions that were not dropped.
    Products,
    Cublas,
    Cudnn,
    Cusolver,
    /// Reads that passed work which was queued before them.
    Overtakes,
    /// Parts of uploads that crossed the bus while earlier work was running.
    Prefetches,
    /// Launches of a CUDA graph.
    Replays,
    /// Garbage collections that we asked the JVM for.
    Collections,
    /// Bytes that went straight from one GPU to another.
    PeerBytes,
    /// Bytes that went from one GPU to another through the host's memory.
    StagedBytes,
    /// Those that products, convolutions, attention and factorisations have been asked for, by their plainest methods.
    Multiplications,
    /// The sizes of the ranges that kernels have declared.
    KernelBytes,
    /// Ops whose plans were remembered.
    OpPlans,
}

const NAMES: &[&str] = &[
    "waits",
    "launches",
    "allocations",
    "uploads",
    "downloads",
    "products",
    "cublas",
    "cudnn",
    "cusolver",
    "overtakes",
    "prefetches",
    "replays",
    "collections",
    "peer_bytes",
    "staged_bytes",
    "multiplications",
    "kernel_bytes",
    "op_plans",
];

pub struct Counts([AtomicU64; NAMES.len()]);

static TOTALS: Counts = Counts::new();

thread_local! {
    static ENTERED: Cell<Option<&'static Counts>> = const { Cell::new(None) };
}

impl Counter {
    pub fn add(self) {
        self.add_many(1);
    }

    pub fn add_many(self, amount: u64) {
        for counts in [&TOTALS].into_iter().chain(ENTERED.get()) {
            counts.0[self as usize].fetch_add(amount, Relaxed);
        }
    }

    pub fn get(self) -> u64 {
        TOTALS.0[self as usize].load(Relaxed)
    }
}

impl Counts {
    pub(super) const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; NAMES.len()])
    }

    /// From now on, this thread counts here too.
    pub(super) fn enter(&'static self) {
        ENTERED.set(Some(self));
    }

    pub fn read(&self, name: &str) -> Result<u64> {
        let unknown = || invalid!("there is no counter \"{name}\". Choose from {}.", NAMES.join(", "));
        Ok(self.0[NAMES.iter().position(|known| *known == name).ok_or_else(unknown)?].load(Relaxed))
    }
}

/// The count for the whole process.
pub fn read(name: &str) -> Result<u64> {
    TOTALS.read(name)
}
