//! Process-wide counts of what costs time, so that tests can check speed without a clock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Result;
use crate::invalid;

#[derive(Clone, Copy)]
pub enum Counter {
    /// Times that a thread waited for all the work queued before it.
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
}

const NAMES: &[&str] =
    &["waits", "launches", "allocations", "uploads", "downloads", "products", "cublas", "cudnn", "cusolver"];

static COUNTS: [AtomicU64; NAMES.len()] = [const { AtomicU64::new(0) }; NAMES.len()];

impl Counter {
    pub fn add(self) {
        COUNTS[self as usize].fetch_add(1, Relaxed);
    }

    pub fn get(self) -> u64 {
        COUNTS[self as usize].load(Relaxed)
    }
}

pub fn read(name: &str) -> Result<u64> {
    let index = NAMES.iter().position(|known| *known == name);
    let index = index.ok_or_else(|| invalid!("there is no counter \"{name}\". Choose from {}.", NAMES.join(", ")))?;
    Ok(COUNTS[index].load(Relaxed))
}
