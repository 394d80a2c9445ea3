//! What the stream has been given lately, so that a read can tell which of that work it needs.
//!
//! Work is numbered by a clock. The journal keeps the ranges that many pieces wrote, the last few launches whole, and
//! *marks*: events that stand in the stream between stretches of heavy work. Nothing here touches a device.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use smallvec::{SmallVec, smallvec};

use super::{Access, AddressRange};
use crate::error::Result;

/// Enough for the backward pass of a deep network.
const MAX_WRITES: usize = 8192;
const MAX_MARKS: usize = 256;
/// Enough for an output layer and its loss.
const MAX_LAUNCHES: usize = 16;
/// Small kernels take time too, so a stretch also ends after this many. It grows with the work since the last read.
const STRETCH_LENGTHS: RangeInclusive<Time> = 8..=32;
/// That is, once it is this many stretches.
const FINE_STRETCHES: Time = 16;
/// Launches that touch more than this are not worth running twice...
const MAX_REPEATED_BYTES: u64 = 64 << 20;
/// ...unless the work that they pass touches this many times as much. The norm of a large layer's weights is such a case.
const PASSED_PER_REPEATED: u64 = 8;

pub type Time = u64;

#[derive(Default)]
pub struct Launch<Call> {
    time: Time,
    pub call: Call,
    pub accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
struct Mark<Event> {
    /// That of the last work before it.
    time: Time,
    /// The bytes that all work before it has touched.
    touched: u64,
    event: Event,
}

pub struct Journal<Call, Event> {
    clock: Time,
    touched: u64,
    writes: VecDeque<(Time, AddressRange)>,
    /// Work up to this time may have written anything.
    forgotten: Time,
    launches: VecDeque<Launch<Call>>,
    marks: VecDeque<Mark<Event>>,
    spare_events: Vec<Event>,
    /// The bytes that work must touch to make a stretch, and those that it has touched since the last mark.
    spacing: usize,
    unmarked: usize,
    is_marking: bool,
}

/// How to get a value without waiting for a stretch of the stream.
pub struct Shortcut<'a, Call, Event> {
    /// Everything that the launches read from outside is in memory by then, and nothing has changed it since.
    pub ready: Event,
    pub ready_time: Time,
    /// The end of the stretch.
    pub skipped: Event,
    /// They come after the stretch, and make the value. They are in order.
    pub launches: SmallVec<[&'a Launch<Call>; MAX_LAUNCHES]>,
}

impl<Call: Default, Event: Copy> Journal<Call, Event> {
    pub fn new(spacing: usize) -> Self {
        let (writes, launches, marks, spare_events) = Default::default();
        let (clock, touched, forgotten, unmarked) = (0, 0, 0, 0);
        Self { clock, touched, writes, forgotten, launches, marks, spare_events, spacing, unmarked, is_marking: true }
    }

    /// If a stretch has ended, the event that the caller must now record, ahead of the next work.
    pub fn due_mark(&mut self, new_event: impl FnOnce() -> Result<Event>) -> Result<Option<Event>> {
        let length = self.clock - self.marks.back().map_or(0, |mark| mark.time).max(self.forgotten);
        let (min_length, max_length) = STRETCH_LENGTHS.into_inner();
        let is_long = length >= ((self.clock - self.forgotten) / FINE_STRETCHES).clamp(min_length, max_length);
        if self.unmarked < self.spacing && !is_long || !self.is_marking {
            return Ok(None);
        }
        let oldest = (self.marks.len() == MAX_MARKS).then(|| self.marks.pop_front()).flatten();
        let event = oldest.map(|mark| mark.event).or_else(|| self.spare_events.pop()).map_or_else(new_event, Ok)?;
        self.marks.push_back(Mark { time: self.clock, touched: self.touched, event });
        self.unmarked = 0;
        Ok(Some(event))
    }

    /// Drops the marks for good, and with them all shortcuts. Returns false if that had happened already.
    pub fn stop_marking(&mut self) -> bool {
        self.marks.clear();
        std::mem::take(&mut self.is_marking)
    }

    /// Makes a mark due, however little work there has been since the last.
    pub fn end_stretch(&mut self) {
        self.unmarked = self.spacing;
    }

    /// For work that cannot be repeated.
    pub fn note(&mut self, accesses: &[Access]) {
        self.clock += 1;
        for access in accesses {
            self.unmarked += access.range.len();
            self.touched += access.range.len() as u64;
            if access.writes() {
                if self.writes.len() == MAX_WRITES {
                    self.forgotten = self.writes.pop_front().map_or(0, |(time, _)| time);
                }
                self.writes.push_back((self.clock, access.range));
            }
        }
    }

    /// Returns the place for the launch's call, which still holds an old one.
    pub fn note_launch(&mut self, accesses: &[Access]) -> &mut Call {
        self.note(accesses);
        let oldest = (self.launches.len() == MAX_LAUNCHES).then(|| self.launches.pop_front()).flatten();
        let mut launch = oldest.unwrap_or_default();
        launch.time = self.clock;
        accesses.clone_into(&mut launch.accesses);
        &mut self.launches.push_back_mut(launch).call
    }

    /// The end of the last stretch, if there is a whole one to skip.
    pub fn last_mark(&self) -> Option<Event> {
        self.marks.back().filter(|_| self.marks.len() > 1).map(|mark| mark.event)
    }

    /// For when a read waits for all the work up to a time, or for all so far. No later read can then skip any of it.
    pub fn forget(&mut self, until: Option<Time>) {
        self.forgotten = self.forgotten.max(until.unwrap_or(self.clock));
        self.writes.drain(..self.writes.partition_point(|(time, _)| *time <= self.forgotten));
        let passed = self.marks.partition_point(|mark| mark.time < self.forgotten);
        self.spare_events.extend(self.marks.drain(..passed).map(|mark| mark.event));
    }

    /// Skips the latest stretch that the range's value does not depend on, if few launches follow from there.
    pub fn shortcut(&self, read: AddressRange) -> Option<Shortcut<'_, Call, Event>> {
        let mut stretches = (1..self.marks.len()).rev().take(MAX_LAUNCHES);
        stretches.find_map(|end| self.skip(self.marks[end - 1].time, self.marks[end], read))
    }

    fn skip(&self, start: Time, end: Mark<Event>, read: AddressRange) -> Option<Shortcut<'_, Call, Event>> {
        let mut launches = SmallVec::<[&Launch<Call>; MAX_LAUNCHES]>::new();
        let mut wanted: SmallVec<[_; MAX_LAUNCHES]> = smallvec![(read, Time::MAX)];
        let mut inputs = SmallVec::<[AddressRange; MAX_LAUNCHES]>::new();
        // Most tries fail, and the few writes since the start show that.
        let first_late = self.writes.partition_point(|(time, _)| *time <= start);
        while let Some((range, reader)) = wanted.pop() {
            let late = self.writes.range(first_late..).rev();
            let mut writes = late.filter(|(_, written)| written.overlaps(range)).peekable();
            if writes.peek().is_none() {
                inputs.push(range);
                continue;
            }
            let &(time, written) = writes.find(|(time, _)| *time < reader)?;
            let is_whole_and_late = written.contains(range) && time > end.time;
            let launch = self.launches.iter().find(|launch| launch.time == time).filter(|_| is_whole_and_late)?;
            if let Err(place) = launches.binary_search_by_key(&time, |launch| launch.time) {
                launches.insert(place, launch);
                let reads = launch.accesses.iter().filter(|access| access.reads());
                wanted.extend(reads.map(|access| (access.range, time)));
            }
        }
        let is_input = |(_, written): &&(Time, AddressRange)| inputs.iter().any(|input| input.overlaps(*written));
        let ready =
            self.writes.range(..first_late).rev().find(is_input).map_or(0, |(time, _)| *time).max(self.forgotten);
        let ready = self.marks.iter().find(|mark| (ready..=start).contains(&mark.time))?;
        let repeated: u64 = launches.iter().flat_map(|it| &it.accesses).map(|access| access.range.len() as u64).sum();
        let pays = repeated <= MAX_REPEATED_BYTES.max((end.touched - ready.touched) / PASSED_PER_REPEATED);
        pays.then_some(Shortcut { ready: ready.event, ready_time: ready.time, skipped: end.event, launches })
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::queue::fixtures::{A, B, C, large};
    use crate::queue::range::range;

    /// A call is a name, and an event is the time of the work before it.
    type Named = Journal<&'static str, Time>;

    fn run(journal: &mut Named, name: &'static str, source: Range<u64>, target: Range<u64>) {
        let now = journal.clock;
        journal.due_mark(|| Ok(now)).unwrap();
        *journal.note_launch(&[Access::read(range(source)), Access::overwrite(range(target))]) = name;
    }

    /// A forward pass writes `A` at time 1. Times 2 and 3 are heavy, and leave it alone.
    fn after_backward_pass() -> Named {
        let mut journal = Named::new(range(large(1)).len());
        run(&mut journal, "forward", large(1), A);
        (0..2).for_each(|_| run(&mut journal, "backward", large(1), large(2)));
        journal
    }

    fn shortcut(journal: &Named, read: Range<u64>) -> Option<(Time, Vec<&'static str>)> {
        let Shortcut { ready, launches, .. } = journal.shortcut(range(read))?;
        Some((ready, launches.iter().map(|launch| launch.call).collect()))
    }

    #[test]
    fn a_score_needs_its_own_launches_and_the_forward_pass() {
        let mut journal = after_backward_pass();
        run(&mut journal, "product", A, B);
        run(&mut journal, "softmax", B, B);
        run(&mut journal, "unrelated", A, 4000..4064);
        run(&mut journal, "sum", B, C);
        assert_eq!(shortcut(&journal, C), Some((1, vec!["product", "softmax", "sum"])));
        assert_eq!(shortcut(&journal, A), Some((1, vec![])));
    }

    #[test]
    fn a_long_launch_is_repeated_only_to_pass_much_more_work() {
        let weights = large(3).start..large(8).start;
        for (passes, expected) in [(2, None), (30, Some((1, vec!["norm"])))] {
            let mut journal = after_backward_pass();
            (0..passes).for_each(|_| run(&mut journal, "backward", large(1), large(2)));
            run(&mut journal, "norm", weights.clone(), B);
            assert_eq!(shortcut(&journal, B), expected);
        }
    }

    #[test]
    fn there_is_no_shortcut_past_an_input_that_has_changed() {
        let mut journal = after_backward_pass();
        run(&mut journal, "sum", A, B);
        assert!(shortcut(&journal, B).is_some());
        run(&mut journal, "update", C, A);
        assert_eq!(shortcut(&journal, B), None);
    }

    #[test]
    fn nor_past_work_that_cannot_be_repeated_or_that_wrote_only_a_part() {
        let mut journal = after_backward_pass();
        run(&mut journal, "half", A, B.start..B.start + 4);
        journal.note(&[Access::overwrite(range(C))]);
        assert_eq!([B, C].map(|read| shortcut(&journal, read)), [None, None]);
    }

    #[test]
    fn many_small_launches_make_a_stretch_until_a_read_has_waited_for_them() {
        let mut journal = Named::new(usize::MAX);
        run(&mut journal, "forward", C, A);
        (0..20).for_each(|_| run(&mut journal, "backward", A, B));
        run(&mut journal, "sum", A, C);
        assert_eq!(shortcut(&journal, C), Some((8, vec!["sum"])));
        journal.forget(None);
        assert_eq!(shortcut(&journal, C), None);
    }

    #[test]
    fn a_forgotten_write_may_have_been_to_anything() {
        let mut journal = after_backward_pass();
        (0..MAX_WRITES).for_each(|_| journal.note(&[Access::overwrite(range(0..1))]));
        assert_eq!(shortcut(&journal, A), None);
    }
}
