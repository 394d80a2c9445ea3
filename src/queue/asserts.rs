//! Device-side asserts: bad indices that only a kernel can see. Unlike CUDA's own, they leave the context usable.
//!
//! A kernel that checks indices gets a [`DeviceAssert`]. On a bad one it skips the access and posts the assert's id,
//! with the index, in pinned host memory. That becomes an error at the next wait of the thread that queued the op, and
//! when the op's output is read. Other threads never see it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Queue;
use crate::device::{Address, Context};
use crate::error::Result;
use crate::invalid;

const SLOTS: u64 = 4096;
/// An id and an index.
const SLOT_BYTES: u64 = 16;
/// A thread that never reads a result waits after this many launches with asserts, so that their list stays bounded.
const MAX_UNCHECKED: usize = 1024;

pub(super) struct AssertBuffer {
    slots: Address,
    next_id: AtomicU64,
}

impl AssertBuffer {
    pub fn new(context: &Context) -> Result<Self> {
        let bytes = (SLOTS * SLOT_BYTES) as usize;
        let slots = context.allocate_pinned(bytes)?;
        // SAFETY: just allocated with this length, and not yet known to any kernel.
        unsafe { std::ptr::write_bytes(slots as *mut u8, 0, bytes) };
        Ok(Self { slots, next_id: AtomicU64::new(1) })
    }
}

pub struct DeviceAssert {
    pub slot: Address,
    pub id: u64,
    device: usize,
    describe: Box<dyn Fn(i64) -> String + Send + Sync>,
    finished: AtomicBool,
}

thread_local! {
    static UNCHECKED: RefCell<Vec<Arc<DeviceAssert>>> = const { RefCell::new(Vec::new()) };
}

impl Queue {
    /// Makes an assert for the next launch. `describe` words the error for a bad index.
    pub fn device_assert(&self, describe: impl Fn(i64) -> String + Send + Sync + 'static) -> Result<Arc<DeviceAssert>> {
        if UNCHECKED.with_borrow(Vec::len) >= MAX_UNCHECKED {
            self.shared.wait_for_all()?;
        }
        let buffer = &self.shared.asserts;
        let id = buffer.next_id.fetch_add(1, Relaxed);
        let assert = Arc::new(DeviceAssert {
            slot: buffer.slots + id % SLOTS * SLOT_BYTES,
            id,
            device: self.device.id,
            describe: Box::new(describe),
            finished: AtomicBool::new(false),
        });
        UNCHECKED.with_borrow_mut(|asserts| asserts.push(assert.clone()));
        Ok(assert)
    }
}

impl DeviceAssert {
    /// The verdict, which is final once the launch has been waited for.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the slot is pinned memory that is never freed. The GPU writes it, hence the volatile read.
        let [id, index] = unsafe { (self.slot as *const [u64; 2]).read_volatile() };
        if id == self.id { Err(invalid!("{}", (self.describe)(index as i64))) } else { Ok(()) }
    }
}

/// Notes that this thread has waited for everything that it queued on a device.
pub(super) fn mark_finished(device: usize) {
    UNCHECKED.with_borrow(|asserts| {
        asserts.iter().filter(|assert| assert.device == device).for_each(|assert| assert.finished.store(true, Relaxed));
    });
}

/// The first failure among this thread's finished launches. Each is reported here once.
pub(super) fn report_own() -> Result<()> {
    let finished: Vec<_> =
        UNCHECKED.with_borrow_mut(|asserts| asserts.extract_if(.., |assert| assert.finished.load(Relaxed)).collect());
    finished.iter().try_for_each(|assert| assert.check())
}
