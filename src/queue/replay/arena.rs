//! The memory of recordings.
//!
//! Replays run one after another on the device's stream, and can make all that they need in an arena anew. So
//! recordings of like size share one, and a server with a recording for each of many lengths holds little more than the
//! largest.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::device::Device;
use crate::ensure;
use crate::error::Result;
use crate::queue::{self, AddressRange, Queue};

/// Arenas may take up one part in this many of the device's memory.
const CAPACITY_SHARE: usize = 2;
/// The workspace that cuBLAS's manual asks for, from Hopper on and before it.
const CUBLAS_WORKSPACE: [usize; 2] = [32 << 20, 4 << 20];

/// A block that is freed when it is dropped.
pub struct Allocation {
    device: &'static Device,
    pub range: AddressRange,
}

impl Allocation {
    pub fn new(queue: &Queue, bytes: usize) -> Result<Self> {
        Ok(Self { device: queue.device, range: queue.allocate(bytes)? })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: only its owner passes the block to the queue. A free fails only on a broken device.
        _ = unsafe { queue::release(self.device, self.range.start()) };
    }
}

pub struct Arena {
    memory: Allocation,
    /// The preparation whose results it holds, and the version of the outside arrays for which that ran.
    pub prepared_for: Mutex<Option<[u64; 2]>>,
}

impl Arena {
    pub fn range(&self) -> AddressRange {
        self.memory.range
    }
}

#[derive(Default)]
pub struct Arenas {
    live: Vec<Weak<Arena>>,
    cublas_workspace: Weak<Allocation>,
}

impl Queue {
    /// An arena of at least this length.
    pub(super) fn arena(&self, bytes: usize) -> Result<Arc<Arena>> {
        let live: Vec<_> = self.state().arenas.live.iter().filter_map(Weak::upgrade).collect();
        let lengths = || live.iter().map(|arena| arena.range().len());
        if let Some(arena) = live.iter().find(|arena| (bytes..=2 * bytes).contains(&arena.range().len())) {
            return Ok(arena.clone());
        }
        let room = (self.state().memory.allocator.capacity() / CAPACITY_SHARE).saturating_sub(lengths().sum());
        ensure!(bytes <= room, "it needs {bytes} bytes, and recordings may take only {room} more");
        // Where sizes are creeping up, a margin serves the next few too.
        let is_creeping = lengths().any(|length| (bytes / 2..bytes).contains(&length));
        let memory = Allocation::new(self, if is_creeping { room.min(bytes + bytes / 2) } else { bytes })?;
        let arena = Arc::new(Arena { memory, prepared_for: Mutex::default() });
        self.state().arenas.live = live.iter().chain([&arena]).map(Arc::downgrade).collect();
        Ok(arena)
    }

    /// Without one of ours, cuBLAS would put an allocation into the graph.
    pub(super) fn cublas_workspace(&self) -> Result<Arc<Allocation>> {
        if let Some(workspace) = self.state().arenas.cublas_workspace.upgrade() {
            return Ok(workspace);
        }
        let workspace = Arc::new(Allocation::new(self, CUBLAS_WORKSPACE[usize::from(self.device.capability < 90)])?);
        self.state().arenas.cublas_workspace = Arc::downgrade(&workspace);
        Ok(workspace)
    }
}
