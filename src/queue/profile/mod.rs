//! `ND4J_RS_PROFILE`: times each op on the host and, with a pair of events, each launch on the GPU.
//!
//! It does not change what is fused or dropped. A launch is named after all the ops whose work it does.

mod report;

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use self::report::{Report, Track};
use super::scope::Shared;
use crate::cuda::driver::CuEvent;
use crate::device::atexit;
use crate::error::Result;
use crate::settings;

/// Events are read this many launches late, by when the GPU has nearly always passed them.
const MAX_PENDING: usize = 4096;

static PROFILER: OnceCell<Option<Mutex<Profiler>>> = OnceCell::new();

thread_local! {
    /// A wait is charged to the op that is running, or else to the last one, whose result is being read.
    static LAST_OP: Cell<&'static str> = const { Cell::new("(start-up)") };
}

struct Profiler {
    report: Report,
    timelines: Vec<Option<Timeline>>,
}

/// One device's launches whose events have not been read yet.
struct Timeline {
    queue: &'static Shared,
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

/// Runs an op, and times the host's part if profiling is on.
#[inline]
pub(super) fn op<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(profiler) = profiler()? else { return body() };
    LAST_OP.set(name);
    let start = Instant::now();
    let result = body();
    profiler.lock().report.add(name, Track::Host, start, start.elapsed());
    result
}

/// Gives the stream some work, between two events if profiling is on.
#[inline]
pub(super) fn launch<T>(
    queue: &'static Shared,
    ops: impl IntoIterator<Item = &'static str>,
    body: impl FnOnce() -> T,
) -> T {
    let Ok(Some(profiler)) = profiler() else { return body() };
    let events = profiler.lock().timeline(queue).and_then(|timeline| Ok([timeline.event()?, timeline.event()?]));
    // A device that cannot make events is broken, which the work itself will report.
    let Ok([first, last]) = events else { return body() };
    queue.stream.stamp(first);
    let result = body();
    queue.stream.stamp(last);
    _ = profiler.lock().add_launch(queue, name_of(ops), [first, last]);
    result
}

/// Each op once, in order.
fn name_of(ops: impl IntoIterator<Item = &'static str>) -> String {
    let mut distinct = Vec::new();
    for op in ops {
        if !distinct.contains(&op) {
            distinct.push(op);
        }
    }
    distinct.join(" + ")
}

pub(super) fn note_wait(start: Instant) {
    if let Ok(Some(profiler)) = profiler() {
        profiler.lock().report.add(LAST_OP.get(), Track::Wait, start, start.elapsed());
    }
}

extern "C" fn finish() {
    // Other threads may still be running ops, or may have been stopped in the middle of one.
    let profiler = PROFILER.get().and_then(Option::as_ref);
    let Some(mut profiler) = profiler.and_then(|profiler| profiler.try_lock_for(Duration::from_secs(1))) else {
        return;
    };
    for id in 0..profiler.timelines.len() {
        // A broken device has no times.
        _ = profiler.read_events(id, 0);
    }
    profiler.report.finish();
}

impl Profiler {
    fn timeline(&mut self, queue: &'static Shared) -> Result<&mut Timeline> {
        let (id, context) = (queue.device.id, &queue.device.context);
        self.timelines.resize_with(self.timelines.len().max(id + 1), || None);
        Ok(match &mut self.timelines[id] {
            Some(timeline) => timeline,
            absent => {
                let origin = context.new_timing_event()?;
                queue.stream.record(origin)?;
                context.wait_for(origin)?;
                let cursor = (origin, Instant::now());
                absent.insert(Timeline { queue, pending: VecDeque::new(), spare: Vec::new(), cursor })
            }
        })
    }

    fn add_launch(&mut self, queue: &'static Shared, name: String, events: [CuEvent; 2]) -> Result<()> {
        let pending = &mut self.timeline(queue)?.pending;
        pending.push_back((name, events));
        // In batches, since reading makes this thread send the stream's backlog.
        if pending.len() < 2 * MAX_PENDING { Ok(()) } else { self.read_events(queue.device.id, MAX_PENDING) }
    }

    /// Reads a device's oldest events, until `keep` launches are left.
    fn read_events(&mut self, device: usize, keep: usize) -> Result<()> {
        let Some(timeline) = &mut self.timelines[device] else { return Ok(()) };
        let context = &timeline.queue.device.context;
        context.enter()?;
        timeline.queue.stream.call(&[], |_| Ok(()))?;
        while timeline.pending.len() > keep {
            let Some((name, [first, last])) = timeline.pending.pop_front() else { break };
            context.wait_for(last)?;
            let start = timeline.advance_to(first)?;
            let end = timeline.advance_to(last)?;
            self.report.add(&name, Track::Gpu { device }, start, end - start);
        }
        Ok(())
    }
}

impl Timeline {
    fn event(&mut self) -> Result<CuEvent> {
        self.spare.pop().map_or_else(|| self.queue.device.context.new_timing_event(), Ok)
    }

    fn advance_to(&mut self, event: CuEvent) -> Result<Instant> {
        let (previous, time) = self.cursor;
        self.cursor = (event, time + self.queue.device.context.time_between(previous, event)?);
        self.spare.push(previous);
        Ok(self.cursor.1)
    }
}
