//! What a profile leaves behind: a trace in Chrome's JSON format, which Perfetto opens, and a table.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::error::Result;
use crate::invalid;

/// A profile that nobody stops must not fill the host's memory. This is about a million events.
const MAX_TRACE_BYTES: usize = 96 << 20;

#[derive(Clone, Copy)]
pub enum Track {
    /// This thread recorded an op.
    Host,
    /// This thread waited for the GPU.
    Wait,
    Gpu {
        device: usize,
    },
    /// The program named what a thread was doing.
    Range {
        thread: usize,
    },
}

impl Track {
    pub fn range() -> Self {
        Self::Range { thread: thread_number() }
    }
}

#[derive(Default)]
pub struct Totals {
    pub calls: u64,
    pub launches: u64,
    pub waits: u64,
    pub gpu: Duration,
    pub host: Duration,
    pub waiting: Duration,
}

enum Trace {
    File(PathBuf, BufWriter<File>),
    Memory(Vec<u8>),
}

pub struct Report {
    trace: Trace,
    /// Whether the trace has stopped short. The table goes on.
    is_cut: bool,
    origin: Instant,
    elapsed: Duration,
    by_op: BTreeMap<String, Totals>,
}

fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(1);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.try_with(|number| *number).unwrap_or(0)
}

impl Report {
    pub(super) fn in_file(path: &Path) -> Result<Self> {
        let file = File::create(path)
            .map_err(|error| invalid!("ND4J_RS_PROFILE: cannot write {}: {error}", path.display()))?;
        Ok(Self::new(Trace::File(path.into(), BufWriter::new(file))))
    }

    pub(super) fn in_memory() -> Self {
        Self::new(Trace::Memory(Vec::new()))
    }

    fn new(trace: Trace) -> Self {
        let mut report =
            Self { trace, is_cut: false, origin: Instant::now(), elapsed: Duration::ZERO, by_op: BTreeMap::new() };
        let process =
            |id: u32, name: &str| json!({ "ph": "M", "name": "process_name", "pid": id, "args": { "name": name } });
        report.write(&format!("[{},\n{}", process(1, "Host threads"), process(2, "GPUs")));
        report
    }

    pub(super) fn add(&mut self, op: &str, track: Track, start: Instant, took: Duration) {
        self.count(op, track, took);
        let (name, category, process, thread) = match track {
            Track::Host => (op, "op", 1, thread_number()),
            Track::Wait => ("wait", "wait", 1, thread_number()),
            Track::Gpu { device } => (op, "launch", 2, device),
            Track::Range { thread } => (op, "range", 1, thread),
        };
        // What began before the profile did is cut to fit.
        let [start, end] = [start, start + took].map(|time| time.saturating_duration_since(self.origin));
        let [start, took] = [start, end - start].map(|time| time.as_nanos() as f64 / 1e3);
        let event = json!({
            "ph": "X", "name": name, "cat": category, "pid": process, "tid": thread, "ts": start, "dur": took
        });
        self.write(&format!(",\n{event}"));
    }

    fn count(&mut self, op: &str, track: Track, took: Duration) {
        if let Track::Range { .. } = track {
            return;
        }
        let totals = self.by_op.entry(op.into()).or_default();
        let (count, time) = match track {
            Track::Host => (&mut totals.calls, &mut totals.host),
            Track::Wait => (&mut totals.waits, &mut totals.waiting),
            _ => (&mut totals.launches, &mut totals.gpu),
        };
        *count += 1;
        *time += took;
    }

    fn write(&mut self, text: &str) {
        let outcome = match &mut self.trace {
            _ if self.is_cut => return,
            Trace::File(_, file) => file.write_all(text.as_bytes()),
            Trace::Memory(bytes) if bytes.len() < MAX_TRACE_BYTES => bytes.write_all(text.as_bytes()),
            Trace::Memory(_) => Err(io::Error::other("it is too long to keep. ND4J_RS_PROFILE has no such limit")),
        };
        if let Err(error) = outcome {
            tracing::warn!("A profile's trace ends here, and only its table goes on: {error}");
            self.is_cut = true;
        }
    }

    pub(super) fn finish(&mut self) {
        self.elapsed = self.origin.elapsed();
        match &mut self.trace {
            Trace::File(_, file) => self.is_cut |= file.write_all(b"]\n").and_then(|()| file.flush()).is_err(),
            Trace::Memory(bytes) => bytes.extend(b"]\n"),
        }
    }

    /// In UTF-8. It is empty if the trace went to a file.
    pub fn into_trace(self) -> Vec<u8> {
        match self.trace {
            Trace::File(..) => Vec::new(),
            Trace::Memory(bytes) => bytes,
        }
    }

    /// The ops that took the GPU longest come first.
    pub fn rows(&self) -> Vec<(&String, &Totals)> {
        let mut rows: Vec<_> = self.by_op.iter().collect();
        rows.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.gpu));
        rows
    }

    /// The table, and what became of the trace.
    pub fn summary(&self) -> String {
        let line =
            |op: &str, cells: [String; 6]| format!("{}  {op}\n", cells.map(|cell| format!("{cell:>11}")).concat());
        let milliseconds = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
        let mut table = line("op", ["calls", "launches", "GPU ms", "host ms", "waits", "wait ms"].map(String::from));
        for (op, Totals { calls, launches, waits, gpu, host, waiting }) in self.rows() {
            let [gpu, host, waiting] = [*gpu, *host, *waiting].map(milliseconds);
            table += &line(op, [calls.to_string(), launches.to_string(), gpu, host, waits.to_string(), waiting]);
        }
        let busy = milliseconds(self.by_op.values().map(|totals| totals.gpu).sum());
        let trace = match (&self.trace, self.is_cut) {
            (Trace::File(path, _), false) => format!(" The trace is in {}.", path.display()),
            (Trace::File(path, _), true) => format!(" The trace is in {}, incomplete.", path.display()),
            (Trace::Memory(_), false) => String::new(),
            (Trace::Memory(_), true) => " The trace is incomplete.".into(),
        };
        table + &format!("Ops kept a GPU busy for {busy} of {} ms.{trace}\n", milliseconds(self.elapsed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_that_outgrows_its_memory_stays_valid_and_the_table_goes_on() {
        let mut report = Report::in_memory();
        report.write(&" ".repeat(MAX_TRACE_BYTES));
        report.add("late", Track::Host, Instant::now(), Duration::ZERO);
        report.finish();
        assert!(report.summary().contains("  late\n") && report.summary().ends_with("The trace is incomplete.\n"));
        let trace = report.into_trace();
        assert!(trace.ends_with(b" ]\n") && trace.len() < MAX_TRACE_BYTES + 256);
    }
}
