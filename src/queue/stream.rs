//! A device's one stream, and the thread that can feed it.
//!
//! A launch takes the driver about 4 us, which is a quarter of the host's time in a small network. During a long run of
//! them, a thread of ours makes the calls, and Java goes on. Whoever needs the stream for anything else first sends
//! what is left, so nothing ever waits for that thread to wake.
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

use parking_lot::{Mutex, MutexGuard};

use super::exit;
use super::journal::Journal;
use super::lost::Lost;
use super::{Access, AddressRange};
use crate::cuda::driver::{CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED, CuEvent, CuGraph, CuStream, query};
use crate::device::counters::Counter;
use crate::device::{ArgumentBytes, Context, Device, KernelCall};
use crate::error::{Error, Result};

/// Waking the thread costs as much as a launch or two, so it takes this many in a row.
const MIN_RUN_FOR_THREAD: usize = 4;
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
    run: usize,
    is_thread_awake: bool,
}

impl Inbox {
    fn mark_if_due(&mut self, context: &Context) {
        self.backlog.items.extend(self.journal.due_mark(|| context.new_event().ok()).map(Item::Event));
    }
}

/// Locked by whoever is sending a backlog to the driver.
#[derive(Default)]
struct Outbox {
    backlog: Backlog,
    lost: Lost,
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
    inbox: Mutex<Inbox>,
    outbox: Mutex<Outbox>,
    has_backlog: AtomicBool,
    has_lost_values: AtomicBool,
    /// `None` if there is to be none, or it could not be started.
    thread: OnceLock<Option<Thread>>,
}

impl Stream {
    pub fn new(device: &'static Device, may_use_thread: bool) -> Self {
        let journal = Journal::new(MARK_SPACING * device.multiprocessors);
        Self {
            device,
            inbox: Mutex::new(Inbox { backlog: Backlog::default(), journal, run: 0, is_thread_awake: false }),
            outbox: Mutex::default(),
            has_backlog: false.into(),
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
            // SAFETY: passed on to the caller.
            return unsafe { kernel.launch(&self.device.context, stream, arguments, accesses) }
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
        inbox.run += 1;
        self.pass_on(inbox, item);
    }

    /// Records an event without waiting for the driver, and so without a word if that fails.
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
            Some(stream) => body(stream),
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

    /// Whether the GPU has yet to finish the last stretch of heavy work. Sends the backlog.
    pub fn is_behind(&self) -> Result<bool> {
        let last_mark = {
            let mut inbox = self.inbox.lock();
            inbox.mark_if_due(&self.device.context);
            inbox.journal.last_mark()
        };
        self.send();
        let Some(mark) = last_mark else { return Ok(false) };
        if !self.device.context.has_passed(mark)? {
            return Ok(true);
        }
        self.with_journal(Journal::drop_passed_marks);
        Ok(false)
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
        self.has_lost_values.store(!lost.is_empty(), Relaxed);
        result
    }

    fn pass_on(&'static self, mut inbox: MutexGuard<Inbox>, item: Item) {
        inbox.backlog.items.push(item);
        if inbox.is_thread_awake && inbox.backlog.items.len() < MAX_BACKLOG {
            return self.has_backlog.store(true, Relaxed);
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
        let Outbox { backlog, lost } = &mut *self.outbox.lock();
        mem::swap(backlog, &mut self.inbox.lock().backlog);
        let Device { context, stream, .. } = self.device;
        for item in backlog.items.drain(..) {
            match item {
                Item::Launch(kernel, arguments, accesses) => {
                    let (arguments, accesses) = (&backlog.arguments[arguments], &backlog.accesses[accesses]);
                    // SAFETY: whoever passed the launch on vouched for it.
                    lost.run(accesses, || unsafe { kernel.launch(context, *stream, arguments, accesses) });
                }
                // SAFETY: events and the stream are never destroyed.
                Item::Event(event) => _ = unsafe { context.driver.cuEventRecord(event, *stream) },
                Item::Discard(range) => lost.forget(range),
            }
        }
        backlog.arguments.clear();
        backlog.accesses.clear();
        self.has_lost_values.store(!lost.is_empty(), Relaxed);
    }

    fn spawn(&'static self) -> Option<Thread> {
        exit::spawn("nd4j-rs launch", || self.serve()).ok()
    }

    fn serve(&self) {
        // If this fails, so will the launches, and they say why.
        _ = self.device.context.enter();
        let mut last_work = Instant::now();
        loop {
            if self.has_backlog.load(Relaxed) && self.has_backlog.swap(false, Relaxed) {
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

/// Returns where the values went.
fn append<T: Copy>(list: &mut Vec<T>, values: &[T]) -> Range<usize> {
    list.extend_from_slice(values);
    list.len() - values.len()..list.len()
}
