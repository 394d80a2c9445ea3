//! The limits and counters of ND4J's `Environment`. They count the bytes asked for, not those that the cache holds.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use crate::error::{Error, Result};

/// The host sides of arrays, and the host blocks of workspaces.
pub static HOST: Budget = Budget::new("host memory");
pub static ALL_DEVICES: Budget = Budget::new("the memory of all devices");

pub struct Budget {
    subject: &'static str,
    /// There is none unless it is positive.
    limit: AtomicI64,
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl Budget {
    pub const fn new(subject: &'static str) -> Self {
        Self { subject, limit: AtomicI64::new(0), used: AtomicUsize::new(0), peak: AtomicUsize::new(0) }
    }

    pub fn limit(&self) -> i64 {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: i64) {
        self.limit.store(bytes, Relaxed);
    }

    /// The smaller of the limit and `bytes`.
    pub fn cap(&self, bytes: usize) -> usize {
        usize::try_from(self.limit()).ok().filter(|&limit| limit > 0).map_or(bytes, |limit| limit.min(bytes))
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The most that was used at once, since the last reset.
    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn reset_peak(&self) {
        self.peak.store(0, Relaxed);
        self.peak.fetch_max(self.used(), Relaxed);
    }

    /// Fails unless `bytes` more would be within the limit.
    pub fn check(&self, bytes: usize) -> Result<()> {
        let (subject, limit, used) = (self.subject, self.limit(), self.used());
        if limit <= 0 || used.saturating_add(bytes) <= limit as usize {
            return Ok(());
        }
        Err(Error::OutOfMemory(format!(
            "Failed to allocate {bytes} bytes: {used} are in use, and Nd4j.getEnvironment() limits {subject} \
             to {limit}."
        )))
    }

    pub fn add(&self, bytes: usize) {
        self.peak.fetch_max(self.used.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub fn subtract(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}
