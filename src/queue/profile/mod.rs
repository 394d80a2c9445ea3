//! The profiler: times each op on the host and, with a pair of events, each launch on the GPU.
//!
//! It does not change what is fused or dropped. A launch is named after all the ops whose work it does. Any number of
//! profiles may be running, that of `ND4J_RS_PROFILE` among them, and each sees every thread.

mod report;
mod timeline;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

pub use self::report::Report;
use self::report::Track;
use self::timeline::Timeline;
use super::scope::{Shared, scope};
use super::submit::Submitter;
use crate::cuda::nvtx;
use crate::device::{self, atexit};
use crate::error::Result;
use crate::{invalid, settings};

/// Events are read this many launches late, by when the GPU has nearly always passed them.
const MAX_PENDING: usize = 4096;
/// The number of the profile that `ND4J_RS_PROFILE` asks for.
const WHOLE_RUN: u64 = 0;

static PROFILER: Mutex<Profiler> =
    Mutex::new(Profiler { reports: BTreeMap::new(), ranges: BTreeMap::new(), timelines: BTreeMap::new(), last_id: 0 });
/// Whether there is any report.
static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// A wait is charged to the op that is running, or else to the last one, whose result is being read.
    static LAST_OP: Cell<&'static str> = const { Cell::new("(start-up)") };
}

struct Profiler {
    reports: BTreeMap<u64, Report>,
    ranges: BTreeMap<u64, Range>,
    /// By device.
    timelines: BTreeMap<usize, Timeline>,
    last_id: u64,
}

/// A stretch of the program that it has named, and that has not ended yet.
struct Range {
    name: String,
    track: Track,
    start: Instant,
    _in_nvtx: Option<nvtx::Range>,
}

#[inline]
fn is_on() -> Result<bool> {
    static CONFIGURED: OnceCell<()> = OnceCell::new();
    CONFIGURED.get_or_try_init(start_whole_run)?;
    Ok(IS_ON.load(Relaxed))
}

#[cold]
fn start_whole_run() -> Result<()> {
    if let Some(path) = &settings::get()?.profile {
        PROFILER.lock().add_report(WHOLE_RUN, Report::in_file(path)?);
        // Registered after the driver's own handler, so it runs before that one. But Windows runs it as our library is
        // unloaded, which is after the driver.
        extern "C" fn finish() {
            finish_whole_run(!cfg!(windows));
        }
        atexit(finish);
    }
    Ok(())
}

/// Ends the profile of `ND4J_RS_PROFILE`, if it is running, and prints its table.
pub fn finish_whole_run(may_call_driver: bool) {
    // Other threads may still be running ops, or may have been stopped in the middle of one.
    let Some(mut profiler) = PROFILER.try_lock_for(Duration::from_secs(1)) else { return };
    if may_call_driver {
        profiler.read_all();
    }
    if let Some(report) = profiler.remove_report(WHOLE_RUN) {
        // If standard error is closed, there is nobody to tell.
        _ = std::io::stderr().write_all(report.summary().as_bytes());
    }
}

/// Starts a profile, and returns its number. Work that was recorded before is no part of it.
pub fn start() -> Result<u64> {
    is_on()?;
    submit_everywhere();
    let profiler = &mut *PROFILER.lock();
    profiler.read_all();
    let id = profiler.new_id();
    profiler.add_report(id, Report::in_memory());
    Ok(id)
}

/// Ends a profile, once the work that has been recorded has run.
pub fn stop(id: u64) -> Result<Report> {
    submit_everywhere();
    let profiler = &mut *PROFILER.lock();
    profiler.read_all();
    profiler.remove_report(id).ok_or_else(|| invalid!("the profile has been stopped already"))
}

fn submit_everywhere() {
    for &device in device::all().unwrap_or_default().iter().filter(|device| Shared::if_open(device).is_some()) {
        // A broken device is reported by the next op.
        _ = scope(device, |queue| {
            Submitter::new(queue.shared, &mut queue.state()).submit_all();
            Ok(())
        });
    }
}

/// Returns a number for [`end_range`], which is 0 if nothing is listening.
pub fn begin_range(name: String) -> Result<u64> {
    if !is_on()? && !nvtx::is_attached() {
        return Ok(0);
    }
    let range = Range { _in_nvtx: nvtx::Range::start(&name), name, track: Track::range(), start: Instant::now() };
    let profiler = &mut *PROFILER.lock();
    let id = profiler.new_id();
    profiler.ranges.insert(id, range);
    Ok(id)
}

/// Ignores a range that has ended.
pub fn end_range(id: u64) {
    let profiler = &mut *PROFILER.lock();
    if let Some(Range { name, track, start, .. }) = &profiler.ranges.remove(&id) {
        profiler.add(name, *track, *start, start.elapsed());
    }
}

/// Runs an op, and times the host's part if profiling is on.
#[inline]
pub(super) fn op<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    if !is_on()? && !nvtx::is_attached() {
        return body();
    }
    LAST_OP.set(name);
    let start = Instant::now();
    let result = nvtx::nested(name, body);
    PROFILER.lock().add(name, Track::Host, start, start.elapsed());
    result
}

/// Gives the stream some work, between two events if profiling is on.
#[inline]
pub(super) fn launch<T>(
    queue: &'static Shared,
    ops: impl IntoIterator<Item = &'static str>,
    body: impl FnOnce() -> T,
) -> T {
    if !is_on().unwrap_or(false) || queue.stream.is_capturing() {
        return body();
    }
    // A device that cannot make events is broken, which the work itself will report.
    let Ok([first, last]) = PROFILER.lock().timeline(queue).events() else { return body() };
    queue.stream.stamp(first);
    let result = body();
    queue.stream.stamp(last);
    let profiler = &mut *PROFILER.lock();
    let pending = &mut profiler.timeline(queue).pending;
    pending.push_back((name_of(ops), [first, last]));
    // In batches, since reading makes this thread send the stream's backlog.
    if pending.len() >= 2 * MAX_PENDING {
        profiler.read(queue.device.id, MAX_PENDING);
    }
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
    if let Ok(true) = is_on() {
        PROFILER.lock().add(LAST_OP.get(), Track::Wait, start, start.elapsed());
    }
}

impl Profiler {
    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn add_report(&mut self, id: u64, report: Report) {
        self.reports.insert(id, report);
        IS_ON.store(true, Relaxed);
    }

    fn remove_report(&mut self, id: u64) -> Option<Report> {
        let mut report = self.reports.remove(&id)?;
        for Range { name, track, start, .. } in self.ranges.values() {
            report.add(name, *track, *start, start.elapsed());
        }
        report.finish();
        if self.reports.is_empty() {
            IS_ON.store(false, Relaxed);
            self.timelines.values_mut().for_each(Timeline::pause);
        }
        Some(report)
    }

    fn add(&mut self, name: &str, track: Track, start: Instant, took: Duration) {
        self.reports.values_mut().for_each(|report| report.add(name, track, start, took));
    }

    fn timeline(&mut self, queue: &'static Shared) -> &mut Timeline {
        self.timelines.entry(queue.device.id).or_insert_with(|| Timeline::new(queue))
    }

    /// Reads a device's oldest events, until `keep` launches are left.
    fn read(&mut self, device: usize, keep: usize) {
        let Some(timeline) = self.timelines.get_mut(&device) else { return };
        // A broken device has no times.
        _ = timeline.read(keep, |name, start, took| {
            self.reports.values_mut().for_each(|report| report.add(name, Track::Gpu { device }, start, took));
        });
    }

    fn read_all(&mut self) {
        let devices: Vec<_> = self.timelines.keys().copied().collect();
        devices.into_iter().for_each(|device| self.read(device, 0));
    }
}
