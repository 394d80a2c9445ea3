//! A thread's tape: its commands, and the block of memory behind each range that they touch.
//!
//! An address names many arrays in turn, since blocks are freed and workspaces are reused. So the arrays' layer
//! declares each block when its array is made or first used, and a range belongs to the block that was declared there
//! last. Work on memory that nobody has declared refuses the tape.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::entries::Entry;
use crate::device::{Address, Device};
use crate::error::{Error, Result};
use crate::queue::asserts::{DeviceAssert, SLOT_BYTES};
use crate::queue::{Access, AddressRange, scope};
use crate::{ensure, invalid};

pub type BlockId = usize;

/// The one slot to which all the tape's device-side asserts post in a replay.
pub(super) const ASSERT_SLOT: BlockId = 0;

#[derive(PartialEq, Eq)]
pub enum Origin {
    /// It is an array that was made on the tape.
    Made,
    /// Each replay gives it new contents.
    Input,
    /// It was there before the tape, and stays where it is.
    Outside,
    /// It is the source of an upload.
    Constant(Vec<u8>),
}

pub(super) struct Block {
    pub range: AddressRange,
    pub origin: Origin,
    /// Whether a command other than a fill or an upload has written to it.
    pub is_computed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub block: BlockId,
    /// Where the whole block was when the command ran.
    pub home: AddressRange,
    pub access: Access,
}

pub(super) type Touches = SmallVec<[Touch; 4]>;

pub(super) struct Tape {
    number: u64,
    device: usize,
    pub blocks: Vec<Block>,
    /// The blocks that addresses name now. They are disjoint.
    by_start: BTreeMap<Address, BlockId>,
    pub entries: Vec<Entry>,
    pub asserts: Vec<Arc<DeviceAssert>>,
    /// What the calls of NVIDIA's libraries own, such as cuDNN's plans.
    pub libraries: Vec<Box<dyn Send>>,
    pub uploaded: usize,
    refusal: Option<Error>,
}

thread_local! {
    static TAPE: RefCell<Option<Tape>> = const { RefCell::new(None) };
    /// Whether there is a tape that is neither paused nor refused.
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

static ON_REFUSAL: OnceLock<fn()> = OnceLock::new();

/// Sets what a thread calls at the moment that its tape is refused, so that it can note where the program is.
pub fn on_refusal(notify: fn()) {
    ON_REFUSAL.get_or_init(|| notify);
}

#[inline]
pub fn is_running() -> bool {
    IS_RUNNING.get()
}

/// Tells the running tape from every other.
pub fn number() -> Option<u64> {
    with(|tape| Ok(tape.number))
}

pub fn start(device: &Device) -> Result<()> {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    ensure!(TAPE.with_borrow(Option::is_none), "this thread is recording already");
    // SAFETY: only its length is used.
    let slot = unsafe { AddressRange::new(0, SLOT_BYTES) };
    let mut tape = Tape {
        number: STARTED.fetch_add(1, Relaxed),
        device: device.id,
        blocks: vec![Block { range: slot, origin: Origin::Made, is_computed: true }],
        by_start: BTreeMap::new(),
        entries: Vec::new(),
        asserts: Vec::new(),
        libraries: Vec::new(),
        uploaded: 0,
        refusal: None,
    };
    let touch = Touch { block: ASSERT_SLOT, home: slot, access: Access::overwrite(slot) };
    tape.entries.push(Entry::fill(touch, 0));
    TAPE.set(Some(tape));
    IS_RUNNING.set(true);
    Ok(())
}

/// Ends the thread's tape. The error of one that was refused is the reason.
pub(super) fn take() -> Result<Tape> {
    IS_RUNNING.set(false);
    let mut tape = TAPE.take().ok_or_else(|| invalid!("this thread is not recording"))?;
    tape.refusal.take().map_or(Ok(tape), Err)
}

pub fn cancel() {
    _ = take();
}

/// While it lives, the thread's work stays off the tape.
pub struct Pause {
    was_running: bool,
}

#[inline]
pub fn pause() -> Pause {
    Pause { was_running: IS_RUNNING.replace(false) }
}

impl Drop for Pause {
    #[inline]
    fn drop(&mut self) {
        IS_RUNNING.set(self.was_running);
    }
}

/// Lends `body` the tape, if one is running. An error of the body's refuses it, and the work goes on.
#[inline]
pub(super) fn with<T>(body: impl FnOnce(&mut Tape) -> Result<T>) -> Option<T> {
    if !is_running() {
        return None;
    }
    TAPE.with_borrow_mut(|tape| tape.as_mut().map(body))?.map_err(stop).ok()
}

#[cold]
fn stop(reason: Error) {
    IS_RUNNING.set(false);
    let reason = match scope::running_op() {
        Some(op) => invalid!("{op} {reason}"),
        None => invalid!("it {reason}"),
    };
    TAPE.with_borrow_mut(|tape| tape.iter_mut().for_each(|tape| tape.refusal = Some(reason.clone())));
    ON_REFUSAL.get().inspect(|notify| notify());
}

/// Says that the thread does something that a replay would not repeat. `reason` is a predicate: "draws random numbers".
#[inline]
pub fn refuse(reason: &str) {
    with(|_| Result::<()>::Err(invalid!("{reason}")));
}

/// Declaring an outside block again gives the same id. `None` if no tape is running, or the range is empty.
pub fn declare(device: &Device, range: AddressRange, origin: Origin) -> Option<BlockId> {
    if range.is_empty() {
        return None;
    }
    with(|tape| {
        ensure!(device.id == tape.device, "uses an array on another device");
        let is_same = |block: &Block| block.range == range && block.origin == Origin::Outside;
        let known = tape.find(range).filter(|&id| origin == Origin::Outside && is_same(&tape.blocks[id]));
        Ok(known.unwrap_or_else(|| tape.insert(range, origin)))
    })
}

/// Whether the range would hold the same bytes at this point of every replay, because fills and uploads made them.
pub fn is_constant(range: AddressRange) -> bool {
    let holds_constants = |block: &Block| block.origin == Origin::Made && !block.is_computed;
    with(|tape| Ok(tape.find(range).is_some_and(|id| holds_constants(&tape.blocks[id])))) != Some(false)
}

/// The host is about to read this memory, and may act on it.
#[inline]
pub fn note_host_read(range: AddressRange) {
    if is_running() && !range.is_empty() && !is_constant(range) {
        refuse("reads an input or a result on the host");
    }
}

impl Tape {
    fn find(&self, range: AddressRange) -> Option<BlockId> {
        let (_, &id) = self.by_start.range(..=range.start()).next_back()?;
        self.blocks[id].range.contains(range).then_some(id)
    }

    fn insert(&mut self, range: AddressRange, origin: Origin) -> BlockId {
        while let Some((&start, &id)) = self.by_start.range(..range.end()).next_back()
            && self.blocks[id].range.overlaps(range)
        {
            self.by_start.remove(&start);
        }
        self.by_start.insert(range.start(), self.blocks.len());
        self.push(range, origin)
    }

    /// Adds a block that no address names.
    pub fn push(&mut self, range: AddressRange, origin: Origin) -> BlockId {
        self.blocks.push(Block { range, origin, is_computed: false });
        self.blocks.len() - 1
    }

    pub fn touch(&self, access: Access) -> Result<Touch> {
        let unknown = || invalid!("uses a bare address, or an array in a workspace that was open before the call");
        let block = self.find(access.range).ok_or_else(unknown)?;
        Ok(Touch { block, home: self.blocks[block].range, access })
    }
}
