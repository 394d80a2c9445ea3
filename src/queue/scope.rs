//! Opens a device's queue, and finishes what an op leaves to be done.
//!
//! Locks are taken in this order, and a thread that holds one takes no earlier one:
//!
//! 1. a handle's slot;
//! 2. a storage's host side;
//! 3. one device's queue, and never two;
//! 4. the profiler;
//! 5. the stream's outbox, and then its inbox;
//! 6. the rest, under which nothing is locked: regions, released blocks and download buffers.

use std::cell::{Cell, RefCell, RefMut};
use std::hint::spin_loop;
use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

use super::asserts::AssertBuffer;
use super::list::CommandList;
use super::memory::DeviceMemory;
use super::overtake::Lane;
use super::program::Fused;
use super::replay::{Arenas, branches};
use super::staging::{DownloadBuffers, UploadRing};
use super::stream::Stream;
use super::values::Values;
use super::vendor_handles::VendorHandles;
use super::{AddressRange, profile};
use crate::cuda::driver::{CuGraph, CuStream};
use crate::device::{self, Address, Device, Modules};
use crate::error::{Error, Result};
use crate::settings::{self, Settings};

/// What the profiler calls work that belongs to no op.
const NO_OP: &str = "(transfer)";
/// How long a thread spins for a device's lock before it sleeps. A few ops of other threads take about this long.
const SPIN_TIME: Duration = Duration::from_micros(50);

/// A device's queue, whoever holds it.
pub(super) struct Shared {
    pub device: &'static Device,
    pub settings: &'static Settings,
    pub stream: Stream,
    pub asserts: AssertBuffer,
    pub download_buffers: DownloadBuffers,
    /// Blocks that were freed without the lock.
    pub released: Mutex<Vec<Address>>,
    /// The threads that are waiting for the lock, and are not yet asleep.
    spinners: AtomicUsize,
    /// Reentrant, so that an op can hold it across the primitives that it is composed of.
    state: ReentrantMutex<RefCell<State>>,
}

#[derive(Default)]
pub(super) struct State {
    pub list: CommandList,
    pub values: Values,
    /// The last program that was made.
    pub fused: Fused,
    pub memory: DeviceMemory,
    pub modules: Modules,
    /// The kernel for FLOAT, and that for DOUBLE.
    pub has_loaded_fused: [bool; 2],
    pub uploads: UploadRing,
    pub vendor_handles: VendorHandles,
    pub arenas: Arenas,
    /// The stream on which graphs are captured. It never runs anything.
    capture_stream: Option<CuStream>,
    /// The outcome of the one attempt to open it.
    pub lane: Option<Option<Lane>>,
    pub op: OpState,
}

/// What lasts for as long as the outermost scope.
#[derive(Default)]
pub(super) struct OpState {
    pub name: &'static str,
    pub has_recorded: bool,
    /// What it has touched of memory that the program can reach without the queue.
    shared_ranges: Vec<AddressRange>,
    must_wait: bool,
    pub product: Option<Product>,
    /// Why a waiting command that it submitted got no [pages](super::paging).
    pub failure: Option<Error>,
}

/// The product that is being recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Product {
    Submitted,
    /// It may wait in the list, where it has no command yet.
    Starting,
    Waiting,
}

/// The right to record work on a device. An op holds one throughout, unless it computes on the host.
pub struct Queue {
    pub device: &'static Device,
    pub(super) shared: &'static Shared,
    state: ReentrantMutexGuard<'static, RefCell<State>>,
}

thread_local! {
    static OPEN: Cell<Option<&'static Shared>> = const { Cell::new(None) };
}

/// Runs `body` with a device's queue open. Scopes nest, and the outermost finishes for all.
pub fn scope<T>(device: &'static Device, body: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
    open(device, NO_OP, body)
}

/// A scope on this thread's device that the profiler shows as an op.
pub fn op_scope<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_outermost = OPEN.get().is_none();
    open(device::current()?, name, |_| if is_outermost { profile::op(name, body) } else { body() })
}

/// The queue that this thread has open.
pub fn current() -> Result<Queue> {
    OPEN.get().map(Shared::lock).ok_or_else(|| Error::Internal("work was recorded outside an op".into()))
}

/// The name of the op that this thread is running, for a message.
pub(super) fn running_op() -> Option<&'static str> {
    let name = OPEN.get()?.state.lock().try_borrow().ok()?.op.name;
    (name != NO_OP).then_some(name)
}

pub(super) fn open_queue_of(device: &Device) -> Option<Queue> {
    OPEN.get().filter(|shared| shared.device.id == device.id).map(Shared::lock)
}

fn open<T>(device: &'static Device, name: &'static str, body: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
    /// A panic is caught further up, and the thread lives on.
    struct Close;
    impl Drop for Close {
        fn drop(&mut self) {
            OPEN.set(None);
        }
    }

    if OPEN.get().is_some() {
        let queue = open_queue_of(device).ok_or_else(|| Error::Internal("an op reached for a second device".into()))?;
        return body(&queue);
    }
    device.enter()?;
    let shared = Shared::of(device)?;
    let (result, must_wait) = {
        let (queue, _close) = (shared.lock(), Close);
        OPEN.set(Some(shared));
        queue.state().op = OpState { name, ..OpState::default() };
        (body(&queue), queue.finish())
    };
    let finished = must_wait.and_then(|must_wait| if must_wait { shared.wait_for_all() } else { Ok(()) });
    result.and_then(|result| finished.map(|()| result))
}

/// One for each device, made on first use.
static QUEUES: OnceCell<Vec<OnceCell<Shared>>> = OnceCell::new();

impl Shared {
    /// `None` if nothing has used the device yet.
    pub fn if_open(device: &Device) -> Option<&'static Self> {
        QUEUES.get()?[device.id].get()
    }

    /// The first call for a device needs its context to be current.
    pub fn of(device: &'static Device) -> Result<&'static Self> {
        let queues = QUEUES.get_or_try_init(|| Result::Ok(device::all()?.iter().map(|_| OnceCell::new()).collect()))?;
        queues[device.id].get_or_try_init(|| Self::new(device))
    }

    fn new(device: &'static Device) -> Result<Self> {
        let settings = settings::get()?;
        let capacity = settings.memory_limit.map_or(device.total_memory, |limit| limit.bytes_of(device.total_memory));
        let state = State { memory: DeviceMemory::new(settings.cache, capacity), ..State::default() };
        Ok(Self {
            device,
            settings,
            stream: Stream::new(device, settings),
            asserts: AssertBuffer::new(&device.context)?,
            download_buffers: DownloadBuffers::default(),
            released: Mutex::default(),
            spinners: AtomicUsize::new(0),
            state: ReentrantMutex::new(RefCell::new(state)),
        })
    }

    fn lock(&'static self) -> Queue {
        Queue { device: self.device, shared: self, state: self.state.try_lock().unwrap_or_else(|| self.await_lock()) }
    }

    /// An op holds the lock for a few microseconds. Sleeping takes longer than that, and a thread that wakes has mostly
    /// lost the lock again to one that was running. So threads spin first, as many as there are cores to spare.
    #[cold]
    fn await_lock(&'static self) -> ReentrantMutexGuard<'static, RefCell<State>> {
        let may_spin = self.spinners.fetch_add(1, Relaxed) < device::spare_cores();
        let (start, mut state) = (Instant::now(), None);
        while may_spin && state.is_none() && start.elapsed() < SPIN_TIME {
            spin_loop();
            state = self.state.try_lock();
        }
        self.spinners.fetch_sub(1, Relaxed);
        state.unwrap_or_else(|| self.state.lock())
    }

    /// For housekeeping that can be left to whoever holds the lock. The context must be current.
    pub fn lock_if_free(&'static self) -> Option<Queue> {
        self.state.try_lock().map(|state| Queue { device: self.device, shared: self, state })
    }
}

impl Queue {
    pub(super) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    /// For memory that the program can reach without the queue: work on it is submitted when the op ends, and nothing
    /// about it is remembered. With `must_wait`, as for mapped host memory, the op also waits for the GPU.
    pub fn hand_over_at_end(&self, range: AddressRange, must_wait: bool) {
        let op = &mut self.state().op;
        op.shared_ranges.push(range);
        op.must_wait |= must_wait;
    }

    /// Lets other threads have the device while `body` computes on the host. They may move or reclaim memory, so no
    /// address that the op has been given is good afterwards.
    pub fn unlocked<T>(self, body: impl FnOnce() -> T) -> Result<T> {
        /// Gives each of this thread's guards its lock back, after a panic too.
        struct Relock(&'static Shared, usize, OpState);
        impl Drop for Relock {
            fn drop(&mut self) {
                (0..self.1).for_each(|_| mem::forget(self.0.lock()));
                self.0.lock().state().op = mem::take(&mut self.2);
                OPEN.set(Some(self.0));
            }
        }

        self.hand_over_shared()?;
        let mut relock = Relock(self.shared, 0, mem::take(&mut self.state().op));
        drop(self);
        OPEN.set(None);
        while relock.0.state.is_owned_by_current_thread() {
            // SAFETY: the state has just been borrowed mutably, so no other borrow is alive. The guards are in scopes
            // further up, which go on only once they have their locks back.
            unsafe { relock.0.state.force_unlock() };
            relock.1 += 1;
        }
        Ok(body())
    }

    /// Makes a graph of the work that `body` records and submits. It gets an empty list, and knows nothing of what
    /// memory holds, so the graph depends on nothing that is in the queue now. It must not allocate or free.
    pub(super) fn capture(
        &self,
        cublas_workspace: Option<AddressRange>,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<CuGraph> {
        /// A panic is caught further up, and the device lives on.
        struct Restore<'a>(&'a Queue, CommandList, Values);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                // This can fail only as the move to the other stream did, which has been reported.
                _ = self.0.move_vendor_handles(self.0.device.stream, None);
                let state = &mut *self.0.state();
                (state.list, state.values) = (mem::take(&mut self.1), mem::take(&mut self.2));
            }
        }

        let known = self.state().capture_stream;
        let stream = known.map_or_else(|| self.device.context.new_stream(), Ok)?;
        let _restore = {
            let state = &mut *self.state();
            state.capture_stream = Some(stream);
            Restore(self, mem::take(&mut state.list), mem::take(&mut state.values))
        };
        self.move_vendor_handles(stream, cublas_workspace)?;
        branches::start(!self.shared.settings.is_disabled("branches"));
        self.shared.stream.capture(stream, body)
    }

    fn hand_over_shared(&self) -> Result<()> {
        let shared_ranges = mem::take(&mut self.state().op.shared_ranges);
        shared_ranges.into_iter().try_for_each(|range| self.hand_over(range))
    }

    /// Returns whether the caller must wait for the GPU before Java goes on.
    fn finish(&self) -> Result<bool> {
        self.hand_over_shared()?;
        self.limit_held()?;
        self.state().op.failure.take().map_or(Ok(()), Err)?;
        let OpState { has_recorded, must_wait, .. } = self.state().op;
        let settings = self.shared.settings;
        if has_recorded && !settings.lazy {
            self.shared.stream.report_failure()?;
        }
        Ok(must_wait || has_recorded && settings.sync)
    }
}
