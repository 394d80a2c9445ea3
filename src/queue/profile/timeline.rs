//! The GPU's side of a profile: a pair of events around each launch, read some time later.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::cuda::driver::CuEvent;
use crate::error::Result;
use crate::queue::scope::Shared;

/// One device's launches whose events have not been read yet.
pub struct Timeline {
    queue: &'static Shared,
    pub pending: VecDeque<(String, [CuEvent; 2])>,
    spare: Vec<CuEvent>,
    /// The last event that was read, and its time. Each is timed from the one before: the driver gives only 24 bits.
    cursor: Option<(CuEvent, Instant)>,
}

impl Timeline {
    pub fn new(queue: &'static Shared) -> Self {
        Self { queue, pending: VecDeque::new(), spare: Vec::new(), cursor: None }
    }

    /// Events for the next launch. The first launch of a profile waits for the GPU, to set its clock by the host's.
    pub fn events(&mut self) -> Result<[CuEvent; 2]> {
        if self.cursor.is_none() {
            let origin = self.event()?;
            self.queue.stream.record(origin)?;
            self.queue.device.context.wait_for(origin)?;
            self.cursor = Some((origin, Instant::now()));
        }
        Ok([self.event()?, self.event()?])
    }

    /// Reads the oldest launches until `keep` are left, and reports the name, start and length of each.
    pub fn read(&mut self, keep: usize, mut report: impl FnMut(&str, Instant, Duration)) -> Result<()> {
        let context = &self.queue.device.context;
        context.enter()?;
        self.queue.stream.call(&[], |_| Ok(()))?;
        while self.pending.len() > keep {
            let Some((name, [first, last])) = self.pending.pop_front() else { break };
            context.wait_for(last)?;
            if let (Some(start), Some(end)) = (self.advance_to(first)?, self.advance_to(last)?) {
                report(&name, start, end - start);
            }
        }
        Ok(())
    }

    /// Forgets the clock, which would have drifted by the next profile.
    pub fn pause(&mut self) {
        self.spare.extend(self.cursor.take().map(|(event, _)| event));
    }

    fn event(&mut self) -> Result<CuEvent> {
        self.spare.pop().map_or_else(|| self.queue.device.context.new_timing_event(), Ok)
    }

    /// `None` for a launch that another thread was making as the last profile ended.
    fn advance_to(&mut self, event: CuEvent) -> Result<Option<Instant>> {
        let Some((previous, time)) = self.cursor else { return Ok(None) };
        let time = time + self.queue.device.context.time_between(previous, event)?;
        self.cursor = Some((event, time));
        self.spare.push(previous);
        Ok(Some(time))
    }
}
