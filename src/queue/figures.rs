//! What a device's memory holds, for monitoring.

use super::{available_memory, scope};
use crate::device::Device;
use crate::error::Result;

/// In bytes.
pub struct MemoryFigures {
    pub live: usize,
    pub cached: usize,
    pub peak: usize,
    pub limit: usize,
    pub available: usize,
}

pub fn memory_figures(device: &'static Device) -> Result<MemoryFigures> {
    scope(device, |queue| {
        let (cached, budget) = (queue.usage()?.cached, &device.budget);
        let limit = budget.cap(queue.capacity());
        let available = available_memory(device)?.min(limit.saturating_sub(budget.used()));
        Ok(MemoryFigures { live: budget.used(), cached, peak: budget.peak(), limit, available })
    })
}

/// Starts the peak again, from what is live now.
pub fn reset_peak(device: &'static Device) -> Result<()> {
    scope(device, |queue| queue.usage().map(|_| device.budget.reset_peak()))
}
