//! Queues of deferred work, and the events that mark places in them.

use std::collections::{BinaryHeap, VecDeque};
use std::ffi::CStr;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::declarations::Access;
use crate::kernels::{Index, Kernel};
use crate::status::{Result, Status};
use crate::vendor::Span;

// A GPU's queue is finite too: past these, the oldest work runs.
const MAX_QUEUED: usize = 1024;
const MAX_STAGED_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub enum Work {
    Launch {
        kernel: &'static Kernel,
        grid: Index,
        block: Index,
        args: Args,
        accesses: Vec<Access>,
    },
    Vendor {
        name: &'static CStr,
        run: unsafe extern "C" fn(*const u8),
        spans: [Span; 3],
        args: Args,
    },
    Copy {
        target: u64,
        source: u64,
        size: usize,
    },
    /// A copy from pageable memory, which was read at the call.
    Upload {
        target: u64,
        bytes: Box<[u8]>,
    },
    Fill {
        target: u64,
        value: u8,
        size: usize,
    },
    Await(Ticket),
    Stamp(Arc<OnceLock<Instant>>),
}

impl Work {
    /// The start and the size of each range of memory that it is known to touch.
    pub fn spans(&self) -> Vec<(u64, usize)> {
        match *self {
            Self::Launch { ref accesses, .. } => {
                accesses.iter().map(|access| (access.start, (access.end - access.start) as usize)).collect()
            }
            Self::Vendor { ref spans, .. } => spans.iter().map(|span| (span.start, span.size)).collect(),
            Self::Copy { target, source, size } => vec![(target, size), (source, size)],
            Self::Upload { target, ref bytes } => vec![(target, bytes.len())],
            Self::Fill { target, size, .. } => vec![(target, size)],
            _ => Vec::new(),
        }
    }

    fn staged_bytes(&self) -> usize {
        if let Self::Upload { bytes, .. } = self { bytes.len() } else { 0 }
    }
}

/// An aligned copy of an argument struct.
#[derive(Clone)]
pub struct Args(Box<[u128]>);

impl Args {
    /// # Safety
    /// `source` must point to `size` readable bytes.
    pub unsafe fn copy(source: *const u8, size: usize) -> Self {
        let mut chunks = vec![0u128; size.div_ceil(16)].into_boxed_slice();
        // SAFETY: the caller vouches for the source, and the target is new and large enough.
        unsafe { source.copy_to_nonoverlapping(chunks.as_mut_ptr().cast(), size) };
        Self(chunks)
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }

    pub fn range(&self) -> Range<u64> {
        let Range { start, end } = self.0.as_ptr_range();
        start as u64..end as u64
    }

    pub fn replace_words(&mut self, replace: impl Fn(u64) -> u64) {
        for chunk in &mut self.0 {
            *chunk = u128::from(replace(*chunk as u64)) | u128::from(replace((*chunk >> 64) as u64)) << 64;
        }
    }

    /// Everything that may be an address.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|&chunk| [chunk as u64, (chunk >> 64) as u64]).filter(|&word| word >= 1 << 16)
    }
}

/// The moment at which a stream has done its first `count` pieces of work.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub stream: usize,
    pub count: u64,
}

/// What a capturing stream has been given, in place of running it.
#[derive(Default)]
pub struct Capture {
    /// Each with the nodes that it follows. A node's handle is its place here, from 1.
    pub nodes: Vec<(Work, Vec<usize>)>,
    /// Those that the next will follow.
    pub ends: Vec<usize>,
    /// Whether a call that cannot be captured has spoilt it.
    pub is_invalid: bool,
}

impl Capture {
    /// The latest node that is ready always goes first, so that a missing dependency shows.
    pub fn in_worst_order(&self) -> Vec<Work> {
        let mut followers = vec![Vec::new(); self.nodes.len()];
        let mut awaited: Vec<_> = self.nodes.iter().map(|(_, parents)| parents.len()).collect();
        for (node, (_, parents)) in self.nodes.iter().enumerate() {
            parents.iter().for_each(|parent| followers[parent - 1].push(node));
        }
        let mut ready: BinaryHeap<_> = (0..awaited.len()).filter(|&node| awaited[node] == 0).collect();
        let next = || {
            let node = ready.pop()?;
            for &follower in &followers[node] {
                awaited[follower] -= 1;
                ready.extend((awaited[follower] == 0).then_some(follower));
            }
            Some(self.nodes[node].0.clone())
        };
        std::iter::from_fn(next).collect()
    }
}

pub struct Stream {
    pub handle: usize,
    pub device: usize,
    pub capture: Option<Capture>,
    queue: VecDeque<Work>,
    staged_bytes: usize,
    started: u64,
}

impl Stream {
    pub fn new(handle: usize, device: usize) -> Self {
        Self { handle, device, capture: None, queue: VecDeque::new(), staged_bytes: 0, started: 0 }
    }

    /// Fails a call that a capturing stream cannot take, and spoils the capture.
    pub fn require_uncaptured(&mut self, call: &str) -> Result {
        let Some(capture) = &mut self.capture else { return Ok(()) };
        capture.is_invalid = true;
        Err(Status::STREAM_CAPTURE_UNSUPPORTED.because(format!("{call} cannot be captured")))
    }

    pub fn push(&mut self, work: Work) {
        if let Some(capture) = &mut self.capture {
            let parents = std::mem::replace(&mut capture.ends, vec![capture.nodes.len() + 1]);
            return capture.nodes.push((work, parents));
        }
        self.staged_bytes += work.staged_bytes();
        self.queue.push_back(work);
    }

    pub fn pop(&mut self) -> Option<Work> {
        let work = self.queue.pop_front()?;
        self.staged_bytes -= work.staged_bytes();
        self.started += 1;
        Some(work)
    }

    pub fn started(&self) -> u64 {
        self.started
    }

    pub fn queued(&self) -> u64 {
        self.started + self.queue.len() as u64
    }

    pub fn is_overfull(&self) -> bool {
        self.queue.len() > MAX_QUEUED || self.staged_bytes > MAX_STAGED_BYTES
    }
}

pub struct Event {
    pub device: usize,
    pub timed: bool,
    /// The latest record, and when the stream got there.
    pub record: Option<(Ticket, Arc<OnceLock<Instant>>)>,
}
