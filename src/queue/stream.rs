//! A device's one stream, and the thread that can feed it.
//!
//! A launch takes the driver about 3 us, which is a quarter of the host's time in a small network. During a long run of
//! them, a thread of ours makes the calls, and Java goes on. Whoever needs the stream for anything else first sends
//! what is left, so nothing ever waits for the thread.
//!
//! While a thread captures a graph, its work goes to the capturing stream instead, and the device's own runs on.

use std::cell::{Cell, RefCell};
use std::hint::spin_loop;
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};

use super::exit;
use super::journal::Journal;
use super::lost::Lost;
use super::replay::branches::{self, Work};
use super::{Access, AddressRange};
use crate::cuda::driver::{CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED, CuEvent, CuGraph, CuStream, query};
use crate::device::counters::Counter;
use crate::device::{ArgumentBytes, Context, Device, KernelCall, spare_cores};
use crate::error::{Error, Result};
use crate::settings::Settings;

/// Waking the thread costs as much as a launch or two, so it takes this many in a row.
const MIN_RUN_FOR_THREAD: u32 = 4;
/// The thread spins for this long after its last launch, and then sleeps.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// Beyond this the driver is not keeping up, and Java must wait for it.
const MAX_BACKLOG: usize = 256;
/// The journal gets a mark after work on this many bytes for each multiprocessor: about 0.1 ms on any GPU.
const MARK_SPACING: usize = 2 << 20;

/// A launch's kernel, if it has one yet, with a copy of its arguments.
#[derive(Clone, Default)]
pub(super) struct KeptCall(Option<KernelCall>, Vec<MaybeUninit<u64>>);

impl KeptCall {
    pub fn for_each_word(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        // SAFETY: the arguments came with the kernel.
        self.0.iter().for_each(|kernel| unsafe { kernel.for_each_word(&mut self.1, visit) });
    }

    /// # Safety
    /// As for [`KernelCall::launch`].
    pub unsafe fn launch(&self, context: &Context, stream: CuStream, accesses: &[Access]) -> Result<()> {
        // SAFETY: passed on to the caller.
        self.0.map_or(Ok(()), |kernel| unsafe { kernel.launch(context, stream, &self.1, accesses) })
    }
}

enum Item {
    /// With its places among the backlog's arguments and accesses.
    Launch(KernelCall, Range<usize>, Range<usize>),
    Event(CuEvent),
    /// The range holds nothing from here on, so nothing in it is lost.
    Discard(AddressRange),
}

#[derive(Default)]
struct Backlog {
    items: Vec<Item>,
    arguments: Vec<MaybeUninit<u64>>,
    accesses: Vec<Access>,
}

struct Inbox {
    backlog: Backlog,
    journal: Journal<KeptCall, CuEvent>,
    /// Launches since the stream was last used for something else.
    run: u32,
    is_thread_awake: bool,
}

impl Inbox {
    fn mark_if_due(&mut self, context: &Context) {
        match self.journal.due_mark(|| context.new_event()) {
            Ok(mark) => self.backlog.items.extend(mark.map(Item::Event)),
            Err(error) => self.stop_marking(&error),
        }
    }

    /// An event that was not recorded counts as passed, so a read that waited for it would start too early.
    #[cold]
    fn stop_marking(&mut self, error: &Error) {
        if self.journal.stop_marking() {
            tracing::warn!(%error, "reads now wait for all earlier work");
        }
    }
}

/// Locked by whoever is sending a backlog to the driver.
#[derive(Default)]
struct Outbox {
    backlog: Backlog,
    lost: Lost,
}

impl Outbox {
    /// Sends all of it, and then fails if an event was not recorded.
    fn send(&mut self, Device { context, stream, .. }: &Device) -> Result<()> {
        let Self { backlog: Backlog { items, arguments, accesses }, lost } = self;
        let mut recorded = Ok(());
        for item in items.drain(..) {
            match item {
                Item::Launch(kernel, own, touched) => {
                    let (arguments, accesses) = (&arguments[own], &accesses[touched]);
                    // SAFETY: whoever passed the launch on vouched for it.
                    lost.run(accesses, || unsafe { kernel.launch(context, *stream, arguments, accesses) });
                }
                // SAFETY: events and the stream are never destroyed.
                Item::Event(event) => recorded = recorded.and(unsafe { context.driver.cuEventRecord(event, *stream) }),
                Item::Discard(range) => lost.forget(range),
            }
        }
        arguments.clear();
        accesses.clear();
        recorded
    }
}

thread_local! {
    /// The stream that is capturing this thread's work.
    static CAPTURING: Cell<Option<CuStream>> = const { Cell::new(None) };
    /// The first failure among that work.
    static CAPTURE_FAILURE: RefCell<Option<Error>> = const { RefCell::new(None) };
}

fn fail_capture(cause: Error) {
    CAPTURE_FAILURE.with_borrow_mut(|first| _ = first.get_or_insert(cause));
}

pub(super) struct Stream {
    device: &'static Device,
    inbox: CachePadded<Mutex<Inbox>>,
    outbox: CachePadded<Mutex<Outbox>>,
    /// It changes under the inbox's lock.
    has_backlog: CachePadded<AtomicBool>,
    has_lost_values: AtomicBool,
    /// `None` if there is to be none, or it could not be started.
    thread: OnceLock<Option<Thread>>,
}

impl Stream {
    pub fn new(device: &'static Device, settings: &Settings) -> Self {
        let may_use_thread = settings.launch_thread.unwrap_or_else(|| spare_cores() > 0);
        let journal = Journal::new(MARK_SPACING * device.multiprocessors);
        Self {
            device,
            inbox: Mutex::new(Inbox { backlog: Backlog::default(), journal, run: 0, is_thread_awake: false }).into(),
            outbox: CachePadded::default(),
            has_backlog: CachePadded::default(),
            has_lost_values: false.into(),
            thread: if may_use_thread { OnceLock::new() } else { None.into() },
        }
    }

    /// If the launch fails, its results are lost.
    ///
    /// # Safety
    /// The arguments must be the kernel's, and it must keep to the accesses.
    pub unsafe fn launch(&'static self, kernel: KernelCall, arguments: &ArgumentBytes, accesses: &[Access]) {
        if let Some(stream) = CAPTURING.get() {
            let context = &self.device.context;
            // SAFETY: passed on to the caller.
            let launch = || unsafe { kernel.launch(context, stream, arguments, accesses) };
            return branches::place(context.driver, stream, Work::Kernel, accesses, launch)
                .unwrap_or_else(fail_capture);
        }
        let mut inbox = self.inbox.lock();
        inbox.mark_if_due(&self.device.context);
        let kept = inbox.journal.note_launch(accesses);
        kept.0 = Some(kernel);
        arguments.clone_into(&mut kept.1);
        let backlog = &mut inbox.backlog;
        let item =
            Item::Launch(kernel, append(&mut backlog.arguments, arguments), append(&mut backlog.accesses, accesses));
        inbox.run = inbox.run.saturating_add(1);
        self.pass_on(inbox, item);
    }

    /// Records an event without waiting for the driver, and so with only a warning if that fails.
    pub fn stamp(&'static self, event: CuEvent) {
        self.pass_on(self.inbox.lock(), Item::Event(event));
    }

    pub fn discard(&'static self, range: AddressRange) {
        let inbox = self.inbox.lock();
        // While the thread sleeps, every failure is known.
        if inbox.is_thread_awake || self.has_lost_values() {
            self.pass_on(inbox, Item::Discard(range));
        }
    }

    /// Lends the driver's stream, with every launch so far on it. Fails if the work would read a lost value.
    pub fn call(&self, accesses: &[Access], body: impl FnOnce(CuStream) -> Result<()>) -> Result<()> {
        match CAPTURING.get() {
            Some(stream) => branches::place(self.device.context.driver, stream, Work::Call, accesses, || body(stream)),
            None => self.call_on_own(accesses, body),
        }
    }

    fn call_on_own(&self, accesses: &[Access], body: impl FnOnce(CuStream) -> Result<()>) -> Result<()> {
        {
            let mut inbox = self.inbox.lock();
            inbox.run = 0;
            inbox.mark_if_due(&self.device.context);
            inbox.journal.note(accesses);
        }
        self.send();
        if !self.has_lost_values() {
            return body(self.device.stream);
        }
        // Whoever gets this error has been told of the failure.
        self.with_lost(|lost| lost.check(accesses).inspect_err(|_| _ = lost.take_unreported()))?;
        body(self.device.stream)?;
        self.with_lost(|lost| lost.note_success(accesses));
        Ok(())
    }

    pub fn record(&self, event: CuEvent) -> Result<()> {
        // SAFETY: events and the stream are never destroyed.
        self.call_on_own(&[], |stream| unsafe { self.device.context.driver.cuEventRecord(event, stream) })
    }

    /// Waits for all submitted work.
    pub fn drain(&self) -> Result<()> {
        Counter::Waits.add();
        // SAFETY: the stream is never destroyed.
        self.call_on_own(&[], |stream| unsafe { self.device.context.driver.cuStreamSynchronize(stream) })
    }

    /// Makes a graph of what `body` submits, by way of another stream. The caller destroys the graph.
    pub fn capture(&self, stream: CuStream, body: impl FnOnce() -> Result<()>) -> Result<CuGraph> {
        let driver = self.device.context.driver;
        // SAFETY: the stream is never destroyed, and the results are written to live handles.
        unsafe {
            // In the other modes, the driver refuses some calls that have nothing to do with the stream.
            driver.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)?;
            CAPTURING.set(Some(stream));
            let outcome = catch_unwind(AssertUnwindSafe(body));
            CAPTURING.set(None);
            let (graph, failure) = (query(|graph| driver.cuStreamEndCapture(stream, graph)), CAPTURE_FAILURE.take());
            match outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(failure.map_or(Ok(()), Err)) {
                Ok(()) => graph,
                Err(error) => {
                    _ = graph.and_then(|graph| driver.cuGraphDestroy(graph));
                    Err(error)
                }
            }
        }
    }

    /// Whether the GPU has yet to finish the last stretch of work. If so, the backlog has been sent.
    pub fn is_behind(&self) -> Result<bool> {
        let last_mark = {
            let mut inbox = self.inbox.lock();
            inbox.mark_if_due(&self.device.context);
            inbox.journal.last_mark()
        };
        let Some(mark) = last_mark else { return Ok(false) };
        self.send();
        Ok(!self.device.context.has_passed(mark)?)
    }

    pub fn with_journal<T>(&self, body: impl FnOnce(&mut Journal<KeptCall, CuEvent>) -> T) -> T {
        body(&mut self.inbox.lock().journal)
    }

    pub fn is_capturing(&self) -> bool {
        CAPTURING.get().is_some()
    }

    pub fn has_lost_values(&self) -> bool {
        self.has_lost_values.load(Relaxed)
    }

    /// Marks the results of work that could not be submitted.
    pub fn lose(&self, accesses: &[Access], cause: Error) {
        if CAPTURING.get().is_some() {
            return fail_capture(cause);
        }
        self.send();
        self.with_lost(|lost| lost.run(accesses, || Err(cause)));
    }

    /// The first failure so far that no thread has been told of.
    pub fn report_failure(&self) -> Result<()> {
        self.send();
        self.with_lost(Lost::take_unreported)
    }

    fn with_lost<T>(&self, body: impl FnOnce(&mut Lost) -> T) -> T {
        let lost = &mut self.outbox.lock().lost;
        let result = body(lost);
        set_flag(&self.has_lost_values, !lost.is_empty());
        result
    }

    fn pass_on(&'static self, mut inbox: MutexGuard<Inbox>, item: Item) {
        inbox.backlog.items.push(item);
        if inbox.is_thread_awake && inbox.backlog.items.len() < MAX_BACKLOG {
            return set_flag(&self.has_backlog, true);
        }
        if !inbox.is_thread_awake
            && inbox.run >= MIN_RUN_FOR_THREAD
            && let Some(thread) = self.thread.get_or_init(|| self.spawn())
        {
            inbox.is_thread_awake = true;
            thread.unpark();
        }
        drop(inbox);
        self.send();
    }

    /// Needs the context to be current.
    fn send(&self) {
        let mut outbox = self.lock_outbox();
        {
            let mut inbox = self.inbox.lock();
            mem::swap(&mut outbox.backlog, &mut inbox.backlog);
            set_flag(&self.has_backlog, false);
        }
        if let Err(error) = outbox.send(self.device) {
            self.inbox.lock().stop_marking(&error);
        }
        set_flag(&self.has_lost_values, !outbox.lost.is_empty());
    }

    /// The thread holds it for microseconds, and going to sleep would take longer.
    fn lock_outbox(&self) -> MutexGuard<'_, Outbox> {
        self.outbox.try_lock().unwrap_or_else(|| {
            let start = Instant::now();
            while self.outbox.is_locked() && start.elapsed() < SPIN_TIME {
                spin_loop();
            }
            self.outbox.lock()
        })
    }

    fn spawn(&'static self) -> Option<Thread> {
        exit::spawn("nd4j-rs launch", || self.serve()).ok()
    }

    fn serve(&self) {
        // If this fails, so will the launches, and they say why.
        _ = self.device.context.enter();
        let mut last_work = Instant::now();
        loop {
            if self.has_backlog.load(Relaxed) {
                if !exit::unless_exiting(|| self.send()) {
                    return;
                }
            } else if last_work.elapsed() < SPIN_TIME {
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

/// The other thread reads the flag all the time, so its cache line is written only for a change.
fn set_flag(flag: &AtomicBool, value: bool) {
    if flag.load(Relaxed) != value {
        flag.store(value, Relaxed);
    }
}

/// Returns where the values went.
fn append<T: Copy>(list: &mut Vec<T>, values: &[T]) -> Range<usize> {
    list.extend_from_slice(values);
    list.len() - values.len()..list.len()
}
