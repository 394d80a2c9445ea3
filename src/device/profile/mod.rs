//! `ND4J_RS_PROFILE`: times each op on the host and, with a pair of events, on the GPU.

mod report;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use self::report::{Report, Track};
use super::counters::Counter;
use super::{Device, Queue, atexit};
use crate::cuda::driver::CuEvent;
use crate::error::Result;
use crate::settings;

/// Events are read this many ops late, by when the GPU has nearly always passed them.
const MAX_PENDING: usize = 4096;

static PROFILER: OnceCell<Option<Mutex<Profiler>>> = OnceCell::new();

thread_local! {
    /// A wait is charged to the op that is running, or else to the last one, whose result is being read.
    static LAST_OP: RefCell<String> = RefCell::new("(start-up)".into());
    static IS_IN_OP: Cell<bool> = const { Cell::new(false) };
}

struct Profiler {
    report: Report,
    timelines: Vec<Option<Timeline>>,
}

/// One device's ops whose events have not been read yet.
struct Timeline {
    device: &'static Device,
    pending: VecDeque<(String, [CuEvent; 2])>,
    spare: Vec<CuEvent>,
    /// The last event that was read, and its time. Each is timed from the one before: the driver gives only 24 bits.
    cursor: (CuEvent, Instant),
}

fn profiler() -> Result<Option<&'static Mutex<Profiler>>> {
    let start = || {
        let Some(path) = &settings::get()?.profile else { return Ok(None) };
        let report = Report::create(path)?;
        // Registered after the driver's own handler, so it runs before that one.
        atexit(finish);
        Ok(Some(Mutex::new(Profiler { report, timelines: Vec::new() })))
    };
    PROFILER.get_or_try_init(start).map(Option::as_ref)
}

/// Runs an op, and times it if profiling is on.
#[inline]
pub fn op<T>(name: &str, queue: &Queue, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(profiler) = profiler()?.filter(|_| !IS_IN_OP.get()) else { return body() };
    LAST_OP.set(name.into());
    let first = profiler.lock().timeline(queue.device)?.stamp()?;
    let (start, launches) = (Instant::now(), Counter::Launches.get());
    IS_IN_OP.set(true);
    let result = body();
    IS_IN_OP.set(false);
    let (took, launches) = (start.elapsed(), Counter::Launches.get() - launches);

    let profiler = &mut *profiler.lock();
    profiler.report.add(name, Track::Host { launches }, start, took);
    let timeline = profiler.timeline(queue.device)?;
    let last = timeline.stamp()?;
    timeline.pending.push_back((name.into(), [first, last]));
    profiler.read_events(queue.device.id, MAX_PENDING)?;
    result
}

pub(super) fn note_wait(start: Instant) {
    if let Ok(Some(profiler)) = profiler() {
        LAST_OP.with_borrow(|name| profiler.lock().report.add(name, Track::Wait, start, start.elapsed()));
    }
}

extern "C" fn finish() {
    // Other threads may still be running ops, or may have been stopped in the middle of one.
    let profiler = PROFILER.get().and_then(Option::as_ref);
    let Some(mut profiler) = profiler.and_then(|profiler| profiler.try_lock_for(Duration::from_secs(1))) else {
        return;
    };
    for id in 0..profiler.timelines.len() {
        // A broken device has no times to read.
        _ = profiler.read_events(id, 0);
    }
    profiler.report.finish();
}

impl Profiler {
    fn timeline(&mut self, device: &'static Device) -> Result<&mut Timeline> {
        self.timelines.resize_with(self.timelines.len().max(device.id + 1), || None);
        Ok(match &mut self.timelines[device.id] {
            Some(timeline) => timeline,
            absent => {
                let origin = device.stream.new_timing_event()?;
                device.stream.record(origin)?;
                device.stream.wait_for(origin)?;
                absent.insert(Timeline {
                    device,
                    pending: VecDeque::new(),
                    spare: Vec::new(),
                    cursor: (origin, Instant::now()),
                })
            }
        })
    }

    /// Reads a device's oldest events, until `keep` ops are left.
    fn read_events(&mut self, device: usize, keep: usize) -> Result<()> {
        let Some(timeline) = &mut self.timelines[device] else { return Ok(()) };
        while timeline.pending.len() > keep {
            let Some((name, [first, last])) = timeline.pending.pop_front() else { break };
            timeline.device.stream.enter()?;
            timeline.device.stream.wait_for(last)?;
            let (start, end) = (timeline.advance_to(first)?, timeline.advance_to(last)?);
            self.report.add(&name, Track::Gpu { device }, start, end - start);
        }
        Ok(())
    }
}

impl Timeline {
    fn stamp(&mut self) -> Result<CuEvent> {
        let event = self.spare.pop().map_or_else(|| self.device.stream.new_timing_event(), Ok)?;
        self.device.stream.record(event).map(|()| event)
    }

    fn advance_to(&mut self, event: CuEvent) -> Result<Instant> {
        let (previous, time) = self.cursor;
        self.cursor = (event, time + self.device.stream.time_between(previous, event)?);
        self.spare.push(previous);
        Ok(self.cursor.1)
    }
}
