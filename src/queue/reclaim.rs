//! Gets memory back: from the JVM's garbage, from the cache when the driver needs room, and from an idle process.

use std::sync::Once;
use std::thread;
use std::time::Duration;

use super::exit;
use super::memory::DriverMemory;
use super::scope::{Shared, State};
use super::{Queue, scope};
use crate::cuda::driver::is_out_of_memory;
use crate::device::counters::Counter;
use crate::device::pressure::{self, Collectable, Level, Urgency};
use crate::device::{self, Device};
use crate::error::Result;

/// A process gives its cache back once it has not used a GPU for this many ticks.
const IDLE_TICKS: u32 = 5;
const TICK: Duration = Duration::from_secs(1);

/// A device's memory, as its pacer sees it.
pub(super) struct Garbage(pub &'static Device);

impl Collectable for Garbage {
    fn progress(&self) -> usize {
        Shared::if_open(self.0).map_or(0, |shared| shared.released.lock().len())
    }

    fn level(&self) -> Result<Level> {
        scope(self.0, Queue::level)
    }
}

/// Collects garbage, and returns to the driver all that no live array or open workspace uses.
pub fn empty_cache() -> Result<()> {
    for &device in device::all()? {
        if Shared::if_open(device).is_some() {
            device.pacer.collect(Urgency::OutOfMemory, &Garbage(device))?;
            scope(device, |queue| {
                queue.state().values.drop_copies();
                queue.take_released()?;
                queue.free_held(usize::MAX)?;
                queue.state().empty_cache(queue.shared)
            })?;
        }
    }
    Ok(())
}

impl State {
    /// The pages of closed workspaces go too.
    fn empty_cache(&mut self, shared: &'static Shared) -> Result<()> {
        self.pager(shared).evict(&[])?;
        self.memory.allocator.empty_cache(&mut DriverMemory::new(shared))
    }

    /// Runs a step for which the driver, or one of NVIDIA's libraries, takes memory by itself. If there is none, the
    /// step gets the cache and a second try.
    pub(super) fn with_room<T>(&mut self, shared: &'static Shared, step: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        match step(self) {
            Err(error) if is_out_of_memory(&error) => self.empty_cache(shared).and_then(|()| step(self)),
            outcome => outcome,
        }
    }
}

/// Starts the thread that notices when the process falls idle. Without it, the cache merely stays.
pub(super) fn watch_for_idleness() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| _ = exit::spawn("nd4j-rs idle", watch));
}

fn watch() {
    let (mut last_activity, mut quiet_ticks) = (None, 0u32);
    loop {
        thread::sleep(TICK);
        let queues = || device::all().into_iter().flatten().filter_map(|device| Shared::if_open(device));
        let activity: Option<u64> = queues().map(activity_of).sum();
        quiet_ticks = if activity.is_some() && activity == last_activity { quiet_ticks.saturating_add(1) } else { 0 };
        last_activity = activity;
        let has_changed = |Shared { device, .. }: &Shared| device.pacer.has_changed(device.budget.used());
        if quiet_ticks == IDLE_TICKS && queues().any(has_changed) {
            pressure::collect(Urgency::Quick, || 0);
        }
        // The garbage collector may go on releasing blocks, so this is not done just once.
        if quiet_ticks >= IDLE_TICKS {
            // A broken device is reported by the next op.
            exit::unless_exiting(|| queues().for_each(|shared| _ = give_back(shared)));
        }
    }
}

/// A count that rises while the program uses the device. `None` if it is doing so at this moment.
fn activity_of(shared: &'static Shared) -> Option<u64> {
    let queue = shared.lock_if_free().filter(|_| !shared.device.context.is_awaited())?;
    let requests = queue.state().memory.requests;
    Some(requests + [Counter::Launches, Counter::Uploads, Counter::Downloads].map(Counter::get).iter().sum::<u64>())
}

fn give_back(shared: &'static Shared) -> Result<()> {
    shared.device.enter()?;
    let Some(queue) = shared.lock_if_free() else { return Ok(()) };
    queue.take_released()?;
    queue.state().empty_cache(shared)
}
