//! When to ask for a garbage collection.
//!
//! An array outside a workspace is freed only after the JVM has collected its small Java object, and the JVM knows
//! nothing of device memory. Left alone, a loop that drops arrays would fill the card.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

static COLLECTOR: OnceLock<fn()> = OnceLock::new();

/// Collections are spaced out until they take less than this part of the time.
const TOLERATED_SHARE: f64 = 0.1;

pub fn set_collector(collect: fn()) {
    COLLECTOR.get_or_init(|| collect);
}

/// Runs a collection, and returns how long it took. The frees follow from other threads.
pub fn collect() -> Option<Duration> {
    let start = Instant::now();
    COLLECTOR.get()?();
    Some(start.elapsed())
}

/// A collection is due when the memory in use has grown by an allowance since its lowest point after the last one.
#[derive(Default)]
pub struct Pressure {
    capacity: usize,
    allowance: usize,
    lowest_use: usize,
    /// What the collector has freed since the last collection.
    collected: usize,
    /// When the last collection ended, and how long it took.
    last: Option<(Instant, Duration)>,
}

impl Pressure {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, allowance: Self::least_allowance(capacity), lowest_use: 0, collected: 0, last: None }
    }

    fn least_allowance(capacity: usize) -> usize {
        capacity / 32
    }

    pub fn note_free(&mut self, in_use: usize, collected: usize) {
        self.lowest_use = self.lowest_use.min(in_use);
        self.collected += collected;
    }

    pub fn is_due(&self, in_use: usize) -> bool {
        in_use > self.lowest_use.saturating_add(self.allowance)
    }

    /// Sets the next allowance by how the collection before this one turned out.
    pub fn note_collection(&mut self, in_use: usize, now: Instant, took: Duration) {
        if let Some((ended, cost)) = self.last {
            let share = cost.as_secs_f64() / (now.duration_since(ended).saturating_sub(took) + cost).as_secs_f64();
            if self.collected < self.allowance / 4 {
                // The memory was live, or is closed by the program itself.
                self.allowance = self.allowance.saturating_mul(2);
            } else if share > TOLERATED_SHARE {
                self.allowance = self.allowance.saturating_mul(2).min(self.allowance.max(self.capacity / 4));
            } else if share < TOLERATED_SHARE / 4.0 {
                self.allowance = (self.allowance / 2).max(Self::least_allowance(self.capacity));
            }
        }
        (self.lowest_use, self.collected, self.last) = (in_use, 0, Some((now, took)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: usize = 3200;

    /// Allocates a unit every millisecond. Returns the peak and the number of collections.
    fn simulate(steps: u32, cost_micros: u64, is_garbage: bool) -> (usize, usize) {
        let (mut pressure, mut now, cost) =
            (Pressure::new(CAPACITY), Instant::now(), Duration::from_micros(cost_micros));
        let (mut in_use, mut peak, mut collections) = (0, 0, 0);
        for _ in 0..steps {
            (in_use, now) = (in_use + 1, now + Duration::from_millis(1));
            peak = peak.max(in_use);
            if pressure.is_due(in_use) {
                (collections, now) = (collections + 1, now + cost);
                pressure.note_collection(in_use, now, cost);
                if is_garbage {
                    pressure.note_free(0, std::mem::take(&mut in_use));
                }
            }
        }
        (peak, collections)
    }

    #[test]
    fn garbage_that_is_cheap_to_collect_stays_small() {
        assert_eq!(simulate(100_000, 100, true).0, CAPACITY / 32 + 1);
    }

    #[test]
    fn slow_collections_are_spaced_out_but_never_fill_the_card() {
        assert_eq!(simulate(100_000, 1_000_000, true).0, CAPACITY / 4 + 1);
    }

    #[test]
    fn filling_the_card_with_live_arrays_costs_few_collections() {
        assert_eq!(simulate(CAPACITY as u32, 100, false).1, 5);
    }
}
