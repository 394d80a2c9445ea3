//! What a profile leaves behind: a trace in Chrome's JSON format, which Perfetto opens, and a table.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::error::Result;
use crate::invalid;

pub enum Track {
    /// This thread recorded an op.
    Host,
    /// This thread waited for the GPU.
    Wait,
    Gpu {
        device: usize,
    },
}

#[derive(Default)]
struct Totals {
    calls: u64,
    launches: u64,
    waits: u64,
    gpu: Duration,
    host: Duration,
    waiting: Duration,
}

pub struct Report {
    path: PathBuf,
    /// `None` once the trace is complete, or a write has failed.
    trace: Option<BufWriter<File>>,
    origin: Instant,
    by_op: BTreeMap<String, Totals>,
}

fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(1);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.try_with(|number| *number).unwrap_or(0)
}

impl Report {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path)
            .map_err(|error| invalid!("ND4J_RS_PROFILE: cannot write {}: {error}", path.display()))?;
        let mut report = Self {
            path: path.into(),
            trace: Some(BufWriter::new(file)),
            origin: Instant::now(),
            by_op: BTreeMap::new(),
        };
        let process =
            |id: u32, name: &str| json!({ "ph": "M", "name": "process_name", "pid": id, "args": { "name": name } });
        report.write(&format!("[{},\n{}", process(1, "Host threads"), process(2, "GPUs")));
        Ok(report)
    }

    pub fn add(&mut self, op: &str, track: Track, start: Instant, took: Duration) {
        let totals = self.by_op.entry(op.into()).or_default();
        let (name, process, thread) = match track {
            Track::Host => {
                totals.calls += 1;
                totals.host += took;
                (op, 1, thread_number())
            }
            Track::Wait => {
                (totals.waits, totals.waiting) = (totals.waits + 1, totals.waiting + took);
                ("wait", 1, thread_number())
            }
            Track::Gpu { device } => {
                totals.launches += 1;
                totals.gpu += took;
                (op, 2, device)
            }
        };
        let [start, took] =
            [start.saturating_duration_since(self.origin), took].map(|time| time.as_nanos() as f64 / 1e3);
        let event = json!({ "ph": "X", "name": name, "pid": process, "tid": thread, "ts": start, "dur": took });
        self.write(&format!(",\n{event}"));
    }

    fn write(&mut self, text: &str) {
        if let Some(Err(error)) = self.trace.as_mut().map(|trace| trace.write_all(text.as_bytes())) {
            tracing::warn!("The trace {} ends here: {error}", self.path.display());
            self.trace = None;
        }
    }

    pub fn finish(&mut self) {
        self.write("]\n");
        let outcome = match self.trace.take().map(|mut trace| trace.flush()) {
            Some(Ok(())) => "",
            _ => ", incomplete",
        };
        let text = format!("{}The trace is in {}{outcome}.\n", self.table(), self.path.display());
        // If standard error is closed, there is nobody to tell.
        _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn table(&self) -> String {
        let line =
            |op: &str, cells: [String; 6]| format!("{}  {op}\n", cells.map(|cell| format!("{cell:>11}")).concat());
        let milliseconds = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
        let mut rows: Vec<_> = self.by_op.iter().collect();
        rows.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.gpu));
        let mut table = line("op", ["calls", "launches", "GPU ms", "host ms", "waits", "wait ms"].map(String::from));
        for (op, Totals { calls, launches, waits, gpu, host, waiting }) in &rows {
            let [gpu, host, waiting] = [*gpu, *host, *waiting].map(milliseconds);
            table += &line(op, [calls.to_string(), launches.to_string(), gpu, host, waits.to_string(), waiting]);
        }
        let busy = milliseconds(rows.iter().map(|(_, totals)| totals.gpu).sum());
        table + &format!("Ops kept a GPU busy for {busy} of {} ms. ", milliseconds(self.origin.elapsed()))
    }
}
