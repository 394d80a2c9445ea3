//! Device-side asserts: bad indices that only a kernel can see. Unlike CUDA's own, they leave the context usable.
//!
//! A kernel that checks indices gets a [`DeviceAssert`]. On a bad one it skips the access and posts the assert's id,
//! with the index, in pinned host memory. That becomes an error at the next wait of the thread that queued the op, and
//! when the op's output is read. Other threads never see it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::replay::entries;
use super::{Access, AddressRange, Queue};
use crate::device::{Address, Context};
use crate::error::Result;
use crate::invalid;

const SLOTS: u64 = 4096;
/// An id and an index.
pub(super) const SLOT_BYTES: usize = 16;
/// Slots for replays are pinned this many at a time.
const RELAYS_PER_PAGE: usize = 256;
/// A thread that never reads a result waits after this many launches with asserts, so that their list stays bounded.
const MAX_UNCHECKED: usize = 1024;

pub(super) struct AssertBuffer {
    slots: Address,
    next_id: AtomicU64,
    /// Free slots for replays, which overwrite theirs whether or not an index is bad, and so cannot share the ring.
    relay_slots: Mutex<Vec<Address>>,
}

impl AssertBuffer {
    pub fn new(context: &Context) -> Result<Self> {
        let bytes = SLOTS as usize * SLOT_BYTES;
        let slots = context.allocate_pinned(bytes)?;
        // SAFETY: just allocated with this length, and not yet known to any kernel.
        unsafe { std::ptr::write_bytes(slots as *mut u8, 0, bytes) };
        Ok(Self { slots, next_id: AtomicU64::new(1), relay_slots: Mutex::default() })
    }

    fn take_relay_slot(&self, context: &Context) -> Result<Address> {
        let mut free = self.relay_slots.lock();
        if let Some(slot) = free.pop() {
            return Ok(slot);
        }
        let page = context.allocate_pinned(RELAYS_PER_PAGE * SLOT_BYTES)?;
        free.extend((1..RELAYS_PER_PAGE).map(|index| page + (index * SLOT_BYTES) as u64));
        Ok(page)
    }
}

pub struct DeviceAssert {
    pub slot: Address,
    pub id: u64,
    device: usize,
    kind: Kind,
    finished: AtomicBool,
}

enum Kind {
    /// One launch's, with the words for a bad index.
    Launch(Box<dyn Fn(i64) -> String + Send + Sync>),
    /// A replay's, which stands for all those that were recorded. Its slot goes back to the buffer.
    Relay(Arc<[Arc<DeviceAssert>]>, &'static AssertBuffer),
}

thread_local! {
    static UNCHECKED: RefCell<Vec<Arc<DeviceAssert>>> = const { RefCell::new(Vec::new()) };
}

impl Queue {
    /// Makes an assert for the next launch. `describe` words the error for a bad index.
    pub fn device_assert(&self, describe: impl Fn(i64) -> String + Send + Sync + 'static) -> Result<Arc<DeviceAssert>> {
        self.limit_unchecked()?;
        let buffer = &self.shared.asserts;
        let id = buffer.next_id.fetch_add(1, Relaxed);
        let assert = self.watch(buffer.slots + id % SLOTS * SLOT_BYTES as u64, id, Kind::Launch(Box::new(describe)));
        entries::assert(&assert);
        Ok(assert)
    }

    /// Makes an assert for the replay that has just been launched, whose kernels post to `posted` on the device.
    pub(super) fn relay_asserts(
        &self,
        recorded: &Arc<[Arc<DeviceAssert>]>,
        posted: AddressRange,
    ) -> Result<Arc<DeviceAssert>> {
        self.limit_unchecked()?;
        let (buffer, context) = (&self.shared.asserts, &self.device.context);
        let slot = buffer.take_relay_slot(context)?;
        // SAFETY: the slot is pinned for good. An earlier user's copy may still land, but does so before this one.
        unsafe {
            let copy = |stream| context.driver.cuMemcpyAsync(slot, posted.start(), SLOT_BYTES, stream);
            self.call_now(&[Access::read(posted)], copy).inspect_err(|_| buffer.relay_slots.lock().push(slot))?;
        }
        Ok(self.watch(slot, 0, Kind::Relay(recorded.clone(), buffer)))
    }

    fn limit_unchecked(&self) -> Result<()> {
        if UNCHECKED.with_borrow(Vec::len) >= MAX_UNCHECKED { self.shared.wait_for_all() } else { Ok(()) }
    }

    fn watch(&self, slot: Address, id: u64, kind: Kind) -> Arc<DeviceAssert> {
        let assert = Arc::new(DeviceAssert { slot, id, device: self.device.id, kind, finished: false.into() });
        UNCHECKED.with_borrow_mut(|asserts| asserts.push(assert.clone()));
        assert
    }
}

impl DeviceAssert {
    /// The verdict, which is final once the launch has been waited for.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the slot is pinned memory that is never freed. The GPU writes it, hence the volatile read.
        let [id, index] = unsafe { (self.slot as *const [u64; 2]).read_volatile() };
        self.judge(id, index as i64)
    }

    fn judge(&self, id: u64, index: i64) -> Result<()> {
        match &self.kind {
            Kind::Launch(describe) if id == self.id => Err(invalid!("{}", describe(index))),
            Kind::Launch(_) => Ok(()),
            Kind::Relay(recorded, _) => recorded.iter().try_for_each(|assert| assert.judge(id, index)),
        }
    }
}

impl Drop for DeviceAssert {
    fn drop(&mut self) {
        if let Kind::Relay(_, buffer) = self.kind {
            buffer.relay_slots.lock().push(self.slot);
        }
    }
}

pub(super) fn has_unchecked() -> bool {
    UNCHECKED.with_borrow(|asserts| !asserts.is_empty())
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
