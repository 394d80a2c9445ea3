//! How much more memory a device should be asked for.
//!
//! A refusal cannot be relied on to say that a card is full. On Windows and under WSL the driver goes on into the
//! host's memory, which is silently slow, and an integrated GPU would take all of that. Elsewhere a refusal comes too
//! late: the driver and NVIDIA's libraries need memory of their own whenever they first run a kernel.

use super::Device;
use crate::cuda::driver::query;
use crate::error::Result;

/// What is left to the driver: this much, or a sixteenth of a card that is smaller than 4 GiB.
const RESERVE: usize = 256 << 20;

impl Device {
    /// What the driver says is free. The context must be current.
    pub fn free_memory(&self) -> Result<usize> {
        // SAFETY: both pointers are to live integers.
        query(|free| unsafe { self.context.driver.cuMemGetInfo(free, &mut 0) })
    }

    /// What can be had without crowding anything, besides the `held` bytes that we have.
    pub fn spare_memory(&self, held: usize) -> Result<usize> {
        // There the free figure is nearly always small, as it leaves out the page cache. The host keeps a quarter.
        if self.is_integrated {
            return Ok((self.total_memory / 4 * 3).saturating_sub(held));
        }
        Ok(self.free_memory()?.saturating_sub(RESERVE.min(self.total_memory / 16)))
    }
}
