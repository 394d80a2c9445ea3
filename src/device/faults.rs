//! Reports bad indices that only a kernel can see.
//!
//! A kernel that checks indices gets a [`Watch`]. On a bad one it skips the access and posts the watch's ticket, with
//! the index, in pinned host memory. That becomes an error at the next wait of the thread that queued the op, and when
//! the op's output is read. Other threads never see it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::stream::Stream;
use super::{Address, Queue};
use crate::error::Result;
use crate::invalid;

const SLOTS: u64 = 4096;
/// A ticket and an index.
const SLOT_BYTES: u64 = 16;
/// A thread that never reads a result waits after this many watched launches, so that their list stays bounded.
const MOST_UNCHECKED: usize = 1024;

pub(super) struct Board {
    slots: Address,
    tickets: AtomicU64,
}

impl Board {
    pub fn new(stream: &Stream) -> Result<Self> {
        let bytes = (SLOTS * SLOT_BYTES) as usize;
        let slots = stream.allocate_pinned(bytes)?;
        // SAFETY: just allocated with this length, and not yet known to any kernel.
        unsafe { std::ptr::write_bytes(slots as *mut u8, 0, bytes) };
        Ok(Self { slots, tickets: AtomicU64::new(1) })
    }
}

pub struct Watch {
    pub slot: Address,
    pub ticket: u64,
    device: usize,
    describe: Box<dyn Fn(i64) -> String + Send + Sync>,
    finished: AtomicBool,
}

thread_local! {
    static UNCHECKED: RefCell<Vec<Arc<Watch>>> = const { RefCell::new(Vec::new()) };
}

impl Queue {
    /// Starts a watch for the next launch. `describe` words the error for a bad index.
    pub fn watch(&self, describe: impl Fn(i64) -> String + Send + Sync + 'static) -> Result<Arc<Watch>> {
        if UNCHECKED.with_borrow(Vec::len) >= MOST_UNCHECKED {
            self.device.synchronize()?;
        }
        let board = &self.device.faults;
        let ticket = board.tickets.fetch_add(1, Relaxed);
        let watch = Arc::new(Watch {
            slot: board.slots + ticket % SLOTS * SLOT_BYTES,
            ticket,
            device: self.device.id,
            describe: Box::new(describe),
            finished: AtomicBool::new(false),
        });
        UNCHECKED.with_borrow_mut(|watches| watches.push(watch.clone()));
        Ok(watch)
    }
}

impl Watch {
    /// The verdict, which is final once the launch has been waited for.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the slot is pinned memory that is never freed. The GPU writes it, hence the volatile read.
        let [ticket, index] = unsafe { (self.slot as *const [u64; 2]).read_volatile() };
        if ticket == self.ticket { Err(invalid!("{}", (self.describe)(index as i64))) } else { Ok(()) }
    }
}

/// Notes that this thread has waited for everything that it queued on a device.
pub(super) fn mark_finished(device: usize) {
    UNCHECKED.with_borrow(|watches| {
        watches.iter().filter(|watch| watch.device == device).for_each(|watch| watch.finished.store(true, Relaxed));
    });
}

/// The first fault among this thread's finished launches. Each is reported here once.
pub(super) fn report_own() -> Result<()> {
    let finished: Vec<_> =
        UNCHECKED.with_borrow_mut(|watches| watches.extract_if(.., |watch| watch.finished.load(Relaxed)).collect());
    finished.iter().try_for_each(|watch| watch.check())
}
