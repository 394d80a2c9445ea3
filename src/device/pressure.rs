//! When to ask for a garbage collection.
//!
//! An array outside a workspace is freed only after the JVM has collected its small Java object, and the JVM knows
//! nothing of the memory behind that. Left alone, a loop that drops arrays would fill the card, and the host too.
//!
//! So each kind of memory has a [`Pacer`]. What is in use just after a collection is live, and the next one is due
//! when that has grown by an allowance. Most dropped arrays are young, so a collection of the young generation comes
//! first. A full one, whose pause grows with the Java heap, follows only if too much has survived.

use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Result;

/// Less garbage than this is not worth a pause, unless memory is short.
pub const MIN_ALLOWANCE: usize = 128 << 20;
/// Nor is less than one part in this many of the live data.
const LIVE_SHARE: usize = 32;
/// The same where every collection is a full one, so that loading a model takes few of them.
const LIVE_SHARE_IF_FULL: usize = 8;
/// Collections are spaced out until the program runs this many times as long as they do...
const RUN_PER_PAUSE: f64 = 29.0;
/// ...but no further than to twice the live data, or to this if that is more.
const MAX_ALLOWANCE: usize = 2 << 30;
/// A program that would still spend most of its time in them gets up to one part in this many of the free memory.
const ROOM_SHARE: usize = 4;
/// Where live data fills the memory, collections still come no closer together than this.
const MIN_GROWTH: usize = 16 << 20;
/// Old arrays die too, so a full collection is due once the program has run this many times as long as the last did.
const RUN_PER_FULL_PAUSE: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// The young generation alone.
    Quick,
    Routine,
    /// It runs even if the JVM has been told to ignore requests.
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

/// Collects, waits for the frees, and returns whether the collection ran. `progress` is as in [`Collectable`].
pub fn collect(urgency: Urgency, progress: impl Fn() -> usize) -> bool {
    let collection = COLLECTOR.get().map_or(Collection::NotRun, |collect| collect(urgency));
    if collection == Collection::Found {
        await_frees(urgency, progress);
    }
    collection != Collection::NotRun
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
    /// The use just after the last full one.
    old: AtomicUsize,
    /// The thread that is collecting holds the lock, and no thread waits for it.
    history: Mutex<History>,
}

struct History {
    last_end: Option<Instant>,
    /// The use just after the last collection.
    live: usize,
    next_full: Option<Instant>,
}

impl History {
    /// Whether a quick collection that has left this much in use may have missed a lot.
    fn needs_full(&self, old: usize, used: usize) -> bool {
        used > old + MIN_ALLOWANCE.max(old / 2) || self.next_full.is_some_and(|due| Instant::now() > due)
    }
}

impl Pacer {
    pub const fn new() -> Self {
        let history = Mutex::new(History { last_end: None, live: 0, next_full: None });
        Self { threshold: AtomicUsize::new(MIN_ALLOWANCE), old: AtomicUsize::new(0), history }
    }

    /// `used` may still count frees that are on their way.
    #[inline]
    pub fn collect_if_due(&self, used: usize, memory: &impl Collectable) -> Result<()> {
        if self.is_due(used) && self.is_due(memory.level()?.used) && !self.history.is_locked() {
            self.collect(Urgency::Quick, memory)?;
        }
        Ok(())
    }

    fn is_due(&self, used: usize) -> bool {
        used > self.threshold.load(Relaxed)
    }

    /// Whether reaching this use is enough of a change since the last full collection to be worth another.
    pub fn has_changed(&self, used: usize) -> bool {
        used.abs_diff(self.old.load(Relaxed)) >= MIN_GROWTH
    }

    /// Takes the use just after a full collection.
    pub fn note_live(&self, used: usize) {
        self.old.store(used, Relaxed);
    }

    /// A quick collection is followed by a full one if it cannot be had, or is not enough.
    #[cold]
    pub fn collect(&self, urgency: Urgency, memory: &impl Collectable) -> Result<()> {
        let (history, progress) = (self.history.try_lock(), || memory.progress());
        let (before, start) = (memory.level()?, Instant::now());
        let is_quick = urgency == Urgency::Quick;
        let mut has_run = collect(urgency, progress);
        let was_quick = is_quick && has_run;
        let (mut after, mut end) = (memory.level()?, Instant::now());

        let Some(mut history) = history else { return Ok(()) };
        // The pause that the next collection is likely to cost.
        let mut pause = end - start;
        let mut full_pause = (!is_quick).then_some(pause);
        if is_quick && (!was_quick || history.needs_full(self.old.load(Relaxed), after.used)) {
            let full_start = end;
            has_run = collect(Urgency::Routine, progress);
            (after, end) = (memory.level()?, Instant::now());
            full_pause = Some(end - full_start);
            pause = if was_quick { pause } else { end - start };
        }
        if let Some(full_pause) = full_pause.filter(|_| has_run) {
            history.next_full = Some(end + RUN_PER_FULL_PAUSE * full_pause);
            self.note_live(after.used);
        }
        // Growth that survived says nothing of how fast the program drops arrays, and nor does older garbage.
        let dropped = before.used.saturating_sub(mem::replace(&mut history.live, after.used).max(after.used));
        let run = history.last_end.replace(end).map(|last_end| start - last_end);
        let cycle = run.map(|run| Cycle { dropped, run, pause, was_quick });
        self.threshold.store(after.used.saturating_add(allowance(after, cycle)), Relaxed);
        Ok(())
    }
}

/// Waits until no free has come for a while. Only the library without its jar needs this.
fn await_frees(urgency: Urgency, progress: impl Fn() -> usize) {
    let quiet_time = Duration::from_millis(if urgency == Urgency::OutOfMemory { 50 } else { 5 });
    // Other threads may go on freeing for ever.
    let deadline = Instant::now() + 20 * quiet_time;
    loop {
        let before = progress();
        sleep(quiet_time);
        if progress() == before || Instant::now() > deadline {
            return;
        }
    }
}

/// From the end of one collection to the end of the next.
#[derive(Clone, Copy)]
struct Cycle {
    dropped: usize,
    run: Duration,
    pause: Duration,
    was_quick: bool,
}

/// How much the use may grow from the level that a collection has left.
fn allowance(Level { used: live, room }: Level, cycle: Option<Cycle>) -> usize {
    // What the program drops in the time that a collection takes.
    let per_pause = cycle.map_or(0.0, |Cycle { dropped, run, pause, .. }| dropped as f64 * pause.div_duration_f64(run));
    let affordable = ((RUN_PER_PAUSE * per_pause) as usize).min(live.saturating_mul(2).max(MAX_ALLOWANCE));
    let bearable = (per_pause as usize).min(room / ROOM_SHARE);
    let share = if cycle.is_some_and(|cycle| !cycle.was_quick) { LIVE_SHARE_IF_FULL } else { LIVE_SHARE };
    let wanted = affordable.max(bearable).max(MIN_ALLOWANCE).max(live / share);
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
        allowance(Level { used: live, room }, Some(Cycle { dropped: GIB, run, pause, was_quick: true }))
    }

    #[test]
    fn garbage_that_is_cheap_to_collect_follows_the_live_data() {
        assert_eq!(allowance_with(MIB, 80 * GIB, 1), 128 * MIB);
        assert_eq!(allowance_with(10 * GIB, 70 * GIB, 1), 320 * MIB);
    }

    #[test]
    fn collections_take_a_thirtieth_of_the_time_where_that_is_possible() {
        assert!(allowance_with(MIB, 80 * GIB, 10).abs_diff(290 * MIB) < MIB);
    }

    #[test]
    fn costly_collections_get_twice_the_live_data_whatever_the_card() {
        assert_eq!(allowance_with(MIB, 80 * GIB, 1000), 2 * GIB);
        assert_eq!(allowance_with(3 * GIB, 77 * GIB, 1000), 6 * GIB);
    }

    #[test]
    fn only_collections_that_would_take_half_the_time_get_a_share_of_the_card() {
        assert_eq!(allowance_with(MIB, 80 * GIB, 4096), 4 * GIB);
        assert_eq!(allowance_with(MIB, 80 * GIB, 100_000), 20 * GIB);
    }

    #[test]
    fn live_data_that_grows_quickly_does_not_raise_the_allowance() {
        struct Loading(AtomicUsize);
        impl Collectable for Loading {
            fn progress(&self) -> usize {
                0
            }

            fn level(&self) -> Result<Level> {
                Ok(Level { used: self.0.load(Relaxed), room: 70 * GIB })
            }
        }
        let (pacer, memory) = (Pacer::new(), Loading(AtomicUsize::new(0)));
        for used in [GIB, 8 * GIB] {
            memory.0.store(used, Relaxed);
            pacer.collect_if_due(used, &memory).unwrap();
        }
        assert_eq!(pacer.threshold.load(Relaxed), 8 * GIB + 8 * GIB / LIVE_SHARE_IF_FULL);
    }

    #[test]
    fn garbage_leaves_room_on_a_small_card() {
        assert_eq!(allowance_with(5 * GIB, GIB, 10_000), GIB / 2);
    }

    #[test]
    fn filling_the_card_with_live_arrays_costs_few_full_collections() {
        let (history, mut old, mut fulls) = (History { last_end: None, live: 0, next_full: None }, 0, 0);
        let grow = |&used: &usize| Some(used + allowance(Level { used, room: (80 * GIB).checked_sub(used)? }, None));
        for used in std::iter::successors(Some(0), grow) {
            if history.needs_full(old, used) {
                (old, fulls) = (used, fulls + 1);
            }
        }
        assert!((5..20).contains(&fulls), "{fulls}");
    }
}
