//! Takes kernel launches to the driver, in order.
//!
//! A launch takes the driver about 4 us, which is a quarter of the host's time in a small network. During a long run of
//! them, a thread of ours makes the calls, and Java goes on. Whoever needs the stream for anything else first sends
//! what is left, so nothing ever waits for that thread to wake.

use std::any::Any;
use std::hint::spin_loop;
use std::mem::{self, MaybeUninit};
use std::ptr::{self, from_ref, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock};

use super::counters::Counter;
use super::{Grid, atexit};
use crate::cuda::Driver;
use crate::cuda::driver::{CuContext, CuFunction, CuStream};
use crate::error::{Error, Result};

/// Waking the thread costs as much as a launch or two, so it takes this many in a row.
const LONG_RUN: usize = 8;
/// The thread spins for this long after its last launch, and then sleeps.
const PATIENCE: Duration = Duration::from_micros(200);
/// Beyond this the driver is not keeping up, and Java must wait for it.
const LONGEST_BACKLOG: usize = 256;

/// Set when the process exits, after which the driver may be gone. Threads read-lock it while they call the driver.
static IS_EXITING: RwLock<bool> = RwLock::new(false);

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub handle: CuFunction,
    pub shared_bytes: u32,
}

/// The last launch, while it may still grow.
pub(super) struct Held {
    pub function: Function,
    pub grid: Grid,
    pub arguments: Box<dyn Any + Send>,
}

#[derive(Default)]
struct Backlog {
    /// Each with the start of its arguments.
    launches: Vec<(Function, Grid, usize)>,
    arguments: Vec<MaybeUninit<u64>>,
}

impl Backlog {
    fn push<Args: ?Sized>(&mut self, function: Function, grid: Grid, arguments: &Args) {
        let (start, bytes) = (self.arguments.len(), size_of_val(arguments));
        self.launches.push((function, grid, start));
        self.arguments.resize(start + bytes.div_ceil(size_of::<u64>()), MaybeUninit::uninit());
        let target = self.arguments[start..].as_mut_ptr();
        // SAFETY: there is room for this many bytes, and padding may be copied into `MaybeUninit`.
        unsafe { ptr::copy_nonoverlapping(from_ref(arguments).cast::<u8>(), target.cast(), bytes) }
    }
}

#[derive(Default)]
struct Inbox {
    backlog: Backlog,
    held: Option<Held>,
    /// Launches since the stream was last used for something else.
    run: usize,
    is_thread_awake: bool,
    failure: Option<Error>,
}

pub(super) struct Launcher {
    driver: &'static Driver,
    context: CuContext,
    stream: CuStream,
    inbox: Mutex<Inbox>,
    /// Locked by whoever is calling the driver.
    outbox: Mutex<Backlog>,
    has_backlog: AtomicBool,
    /// `None` if there is to be none, or it could not be started.
    thread: OnceLock<Option<Thread>>,
}

impl Launcher {
    pub fn new(driver: &'static Driver, context: CuContext, stream: CuStream, may_use_thread: bool) -> &'static Self {
        let (inbox, outbox, has_backlog) = Default::default();
        let thread = if may_use_thread { OnceLock::new() } else { None.into() };
        Box::leak(Box::new(Self { driver, context, stream, inbox, outbox, has_backlog, thread }))
    }

    /// # Safety
    /// The function's one parameter must have the layout of `arguments`.
    pub unsafe fn launch<Args>(&'static self, function: Function, grid: Grid, arguments: &Args) -> Result<()> {
        let mut inbox = self.open_inbox();
        inbox.backlog.push(function, grid, arguments);
        self.pass_on(inbox)
    }

    /// Keeps a launch back until something follows it.
    ///
    /// # Safety
    /// As for [`Launcher::launch`].
    pub unsafe fn hold(&'static self, launch: Held) -> Result<()> {
        let mut inbox = self.open_inbox();
        inbox.held = Some(launch);
        self.pass_on(inbox)
    }

    /// Returns false if no launch is held, and else what `change` does.
    pub fn amend_held(&self, change: impl FnOnce(&mut Held) -> bool) -> bool {
        self.inbox.lock().held.as_mut().is_some_and(change)
    }

    /// The driver's stream, with every launch so far on it.
    pub fn flushed(&self) -> Result<CuStream> {
        self.open_inbox().run = 0;
        self.finish().map(|()| self.stream)
    }

    /// Whatever comes next comes after the held launch.
    fn open_inbox(&self) -> MutexGuard<'_, Inbox> {
        let mut inbox = self.inbox.lock();
        if let Some(Held { function, grid, arguments }) = inbox.held.take() {
            inbox.backlog.push(function, grid, &*arguments);
        }
        inbox
    }

    fn pass_on(&'static self, mut inbox: MutexGuard<Inbox>) -> Result<()> {
        Counter::Launches.add();
        inbox.run += 1;
        if inbox.backlog.launches.is_empty() {
            return Ok(());
        }
        if inbox.is_thread_awake && inbox.backlog.launches.len() < LONGEST_BACKLOG {
            self.has_backlog.store(true, Relaxed);
            return Ok(());
        }
        if !inbox.is_thread_awake
            && inbox.run >= LONG_RUN
            && let Some(thread) = self.thread.get_or_init(|| self.spawn())
        {
            inbox.is_thread_awake = true;
            thread.unpark();
        }
        drop(inbox);
        self.finish()
    }

    /// Sends the backlog, and returns the first failure since the last call.
    fn finish(&self) -> Result<()> {
        self.send();
        self.inbox.lock().failure.take().map_or(Ok(()), Err)
    }

    /// Needs the context to be current. One launch that fails does not keep the others back.
    fn send(&self) {
        let mut outbox = self.outbox.lock();
        mem::swap(&mut *outbox, &mut self.inbox.lock().backlog);
        let (Backlog { launches, arguments }, Self { driver, stream, .. }) = (&mut *outbox, self);
        for (Function { handle, shared_bytes }, Grid { blocks, threads }, start) in launches.drain(..) {
            let ([x, y, z], parameter) =
                (blocks.map(|count| count as u32), &mut arguments[start..].as_mut_ptr().cast());
            // SAFETY: the arguments fit, by the promise of whoever queued them, and the driver copies them at once.
            let sent = unsafe {
                driver.cuLaunchKernel(handle, x, y, z, threads, 1, 1, shared_bytes, *stream, parameter, null_mut())
            };
            if let Err(error) = sent {
                self.inbox.lock().failure.get_or_insert(error);
            }
        }
        arguments.clear();
    }

    fn spawn(&'static self) -> Option<Thread> {
        extern "C" fn stop() {
            // On Windows, the threads have been killed by now, perhaps with the lock.
            if let Some(mut is_exiting) = IS_EXITING.try_write_for(Duration::from_secs(1)) {
                *is_exiting = true;
            }
        }
        // Registered after the driver's own handler, so it runs before that one.
        atexit(stop);
        let spawned = thread::Builder::new().name("nd4j-rs launch".into()).spawn(|| self.serve());
        spawned.ok().map(|handle| handle.thread().clone())
    }

    fn serve(&self) {
        // SAFETY: the context is retained for the life of the process.
        let _launches_will_say_if_it_failed = unsafe { self.driver.cuCtxSetCurrent(self.context) };
        let mut last_work = Instant::now();
        loop {
            if self.has_backlog.load(Relaxed) && self.has_backlog.swap(false, Relaxed) {
                let is_exiting = IS_EXITING.read();
                if *is_exiting {
                    return;
                }
                self.send();
            } else if last_work.elapsed() < PATIENCE {
                spin_loop();
                continue;
            } else {
                self.sleep();
            }
            last_work = Instant::now();
        }
    }

    fn sleep(&self) {
        let mut inbox = self.inbox.lock();
        // The flag is raised under this lock, so no launch is left behind.
        inbox.is_thread_awake = self.has_backlog.load(Relaxed);
        while !inbox.is_thread_awake {
            MutexGuard::unlocked(&mut inbox, thread::park);
        }
    }
}
