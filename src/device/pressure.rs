//! When to ask for a garbage collection.
//!
//! An array outside a workspace is freed only after the JVM has collected its small Java object, and the JVM knows
//! nothing of the memory behind that. Left alone, a loop that drops arrays would fill the card, and the host too.
//!
//! So each kind of memory has a [`Pacer`]. What is in use just after a collection is live, and the next one is due
//! when that has grown by an allowance. The allowance follows the live data. Only a program that would otherwise
//! spend its time in collections gets a share of the free memory.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Result;

/// Less garbage than this is not worth a pause, unless memory is short.
const MIN_ALLOWANCE: usize = 256 << 20;
/// Collections are spaced out until the program runs this many times as long as they do...
const RUN_PER_PAUSE: f64 = 9.0;
/// ...but no further than to twice the live data, or to one part in this many of the free memory if that is more.
const ROOM_SHARE: usize = 4;
/// Where live data fills the memory, collections still come no closer together than this.
const MIN_GROWTH: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Routine,
    OutOfMemory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    NotRun,
    /// The frees follow from other threads, and nothing says when they are over.
    Found,
    Freed,
}

static COLLECTOR: OnceLock<fn(Urgency) -> Collection> = OnceLock::new();

pub fn set_collector(collect: fn(Urgency) -> Collection) {
    COLLECTOR.get_or_init(|| collect);
}

/// A kind of memory that garbage can hold.
pub trait Collectable {
    /// Changes as frees arrive. It must take no lock that an op holds.
    fn progress(&self) -> usize;
    /// Takes in the frees that have arrived.
    fn level(&self) -> Result<Level>;
}

#[derive(Clone, Copy)]
pub struct Level {
    pub used: usize,
    /// What could be allocated besides.
    pub room: usize,
}

pub struct Pacer {
    /// The use at which the next collection is due.
    threshold: AtomicUsize,
    /// The use just after the last one.
    live: AtomicUsize,
    /// When that ended. The thread that is collecting holds the lock, and no thread waits for it.
    last_end: Mutex<Option<Instant>>,
}

impl Pacer {
    pub const fn new() -> Self {
        Self { threshold: AtomicUsize::new(MIN_ALLOWANCE), live: AtomicUsize::new(0), last_end: Mutex::new(None) }
    }

    /// `used` may still count frees that are on their way.
    #[inline]
    pub fn collect_if_due(&self, used: usize, memory: &impl Collectable) -> Result<()> {
        if self.is_due(used) && self.is_due(memory.level()?.used) && !self.last_end.is_locked() {
            self.collect(Urgency::Routine, memory)?;
        }
        Ok(())
    }

    fn is_due(&self, used: usize) -> bool {
        used > self.threshold.load(Relaxed)
    }

    /// Whether reaching this use is enough of a change since the last collection to be worth another.
    pub fn has_changed(&self, used: usize) -> bool {
        used.abs_diff(self.live.load(Relaxed)) >= MIN_GROWTH
    }

    #[cold]
    pub fn collect(&self, urgency: Urgency, memory: &impl Collectable) -> Result<()> {
        let last_end = self.last_end.try_lock();
        let (before, start) = (memory.level()?, Instant::now());
        let collection = COLLECTOR.get().map_or(Collection::NotRun, |collect| collect(urgency));
        if collection == Collection::Found {
            await_frees(urgency, memory);
        }
        let (after, end) = (memory.level()?, Instant::now());

        let Some(mut last_end) = last_end else { return Ok(()) };
        let cycle = last_end.replace(end).map(|last_end| Cycle {
            growth: before.used.saturating_sub(self.live.load(Relaxed)),
            run: start - last_end,
            pause: end - start,
        });
        self.threshold.store(after.used.saturating_add(allowance(after, cycle)), Relaxed);
        if collection != Collection::NotRun {
            self.live.store(after.used, Relaxed);
        }
        Ok(())
    }
}

/// Waits until no free has come for a while. Only the library without its jar needs this.
fn await_frees(urgency: Urgency, memory: &impl Collectable) {
    let quiet_time = Duration::from_millis(if urgency == Urgency::Routine { 5 } else { 50 });
    // Other threads may go on freeing for ever.
    let deadline = Instant::now() + 20 * quiet_time;
    loop {
        let before = memory.progress();
        sleep(quiet_time);
        if memory.progress() == before || Instant::now() > deadline {
            return;
        }
    }
}

/// From the end of one collection to the end of the next.
#[derive(Clone, Copy)]
struct Cycle {
    growth: usize,
    run: Duration,
    pause: Duration,
}

/// How much the use may grow from the level that a collection has left.
fn allowance(Level { used: live, room }: Level, cycle: Option<Cycle>) -> usize {
    let affordable = cycle.map_or(0, |Cycle { growth, run, pause }| {
        (growth as f64 * RUN_PER_PAUSE * pause.div_duration_f64(run)) as usize
    });
    let wanted = affordable.min(live.saturating_mul(2).max(room / ROOM_SHARE)).max(MIN_ALLOWANCE.max(live / 2));
    // Running out would collect too, but only after the cache had been emptied.
    wanted.min(room / 2).max(MIN_GROWTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;
    const GIB: usize = 1 << 30;

    /// For a program that drops 1 MiB every millisecond.
    fn allowance_with(live: usize, room: usize, pause_millis: u64) -> usize {
        let (run, pause) = (Duration::from_millis(1024), Duration::from_millis(pause_millis));
        allowance(Level { used: live, room }, Some(Cycle { growth: GIB, run, pause }))
    }

    #[test]
    fn garbage_that_is_cheap_to_collect_follows_the_live_data() {
        assert_eq!(allowance_with(MIB, 80 * GIB, 1), 256 * MIB);
        assert_eq!(allowance_with(10 * GIB, 70 * GIB, 1), 5 * GIB);
    }

    #[test]
    fn collections_take_a_tenth_of_the_time_where_that_is_possible() {
        assert!(allowance_with(MIB, 80 * GIB, 100).abs_diff(900 * MIB) < MIB);
    }

    #[test]
    fn costly_collections_get_a_quarter_of_the_room_or_twice_the_live_data() {
        assert_eq!(allowance_with(MIB, 8 * GIB, 10_000), 2 * GIB);
        assert_eq!(allowance_with(3 * GIB, 13 * GIB, 10_000), 6 * GIB);
    }

    #[test]
    fn garbage_leaves_room_on_a_small_card() {
        assert_eq!(allowance_with(5 * GIB, GIB, 10_000), GIB / 2);
    }

    #[test]
    fn filling_the_card_with_live_arrays_costs_few_collections() {
        let grow = |&used: &usize| Some(used + allowance(Level { used, room: (80 * GIB).checked_sub(used)? }, None));
        assert!(std::iter::successors(Some(0), grow).count() < 30);
    }
}
