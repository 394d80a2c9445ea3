//! The arrays' side of [recording and replay](crate::queue::replay): which are the recording's own, and what a replay
//! must check of the others.
//!
//! An array that a thread makes while its tape runs is the tape's own. Any other is *outside*. A replay uses an outside
//! array in place, so it is good only while that array has the same memory. If the host has read the array's values,
//! the tape may have them baked in, and so they must be unchanged too.

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Storage, Tensor};
use crate::device::{self, Device};
use crate::ensure;
use crate::error::{Error, Result};
use crate::queue::replay::tape::{self, BlockId, Origin};
use crate::queue::replay::{Graph, digest};
use crate::queue::{self, Access, AddressRange, Mode, Queue};

/// Shared by a tape and its own arrays. It is raised when another thread uses one of them.
type Mark = Arc<AtomicBool>;

/// The mark of the tape on which a storage was made.
pub(super) type Birth = OnceLock<Mark>;

struct Outside {
    storage: Weak<Storage>,
    range: AddressRange,
    /// Its count of writes when the host first read it.
    version: Option<u64>,
    /// The part that a replay reads, and the part that it writes, once the tape has ended.
    accesses: SmallVec<[Access; 2]>,
}

#[derive(Default)]
struct Session {
    mark: Mark,
    outside: FxHashMap<BlockId, Outside>,
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

impl Storage {
    /// Says that this is a new array, whose memory holds nothing yet.
    #[inline]
    pub fn note_birth(&self) {
        if tape::is_running() {
            self.adopt(Origin::Made);
        }
    }

    fn adopt(&self, origin: Origin) {
        if self.is_mapped {
            tape::refuse("uses a workspace in host memory");
        } else if let Ok(range) = self.device_range() {
            SESSION.with_borrow(|session| session.iter().for_each(|session| _ = self.birth.set(session.mark.clone())));
            tape::declare(self.device(), range, origin);
        }
    }

    /// Whether it was made on this thread's tape. Another thread's use of it spoils that tape, if it is still running.
    fn is_own(&self) -> bool {
        let Some(mark) = self.birth.get() else { return false };
        let is_own = SESSION.with_borrow(|session| session.as_ref().is_some_and(|own| Arc::ptr_eq(&own.mark, mark)));
        mark.fetch_or(!is_own, Relaxed);
        is_own
    }

    /// Whether a running tape would take it for outside. Borrowed memory is known only by its address.
    #[inline]
    pub(super) fn is_outside(&self) -> bool {
        !self.is_own() && tape::is_running() && !self.is_host_constant() && !self.is_meta()
    }

    /// Says that a command is about to touch the device side.
    #[inline]
    pub fn note_use(self: &Arc<Self>) {
        if self.is_outside() {
            self.declare_outside(false);
        }
    }

    /// Says that the host is about to act on the values, or on something that was derived from them earlier.
    #[inline]
    pub fn note_value_used(self: &Arc<Self>) {
        let is_declared = self.is_outside() && self.declare_outside(true);
        if !is_declared && tape::is_running() && !self.is_host_constant() {
            self.device_range().into_iter().for_each(tape::note_host_read);
        }
    }

    /// Says that the host is about to change some of the values. It may upload the others with them.
    #[inline]
    pub(super) fn note_write_by_host(&self) {
        if self.is_outside() || !self.may_be_baked_in() {
            tape::refuse("writes on the host to an array that is not a constant of its own");
        }
    }

    /// Whether the values may become part of a command, where that is only quicker than reading them on the device.
    #[inline]
    pub(super) fn may_be_baked_in(&self) -> bool {
        !tape::is_running() || self.is_own() && self.device_range().is_ok_and(tape::is_constant)
    }

    /// Names it and its contents, while a reference to it lasts. `None` if it can be written unseen.
    fn stamp(self: &Arc<Self>) -> Option<(*const Self, u64)> {
        (!self.is_escaped()).then(|| (Arc::as_ptr(self), self.writes()))
    }

    /// Returns false for borrowed memory, which may be someone else's by the next replay.
    fn declare_outside(self: &Arc<Self>, is_value_used: bool) -> bool {
        let Some(range) = self.device_range().ok().filter(|_| !self.is_borrowed()) else { return false };
        if is_value_used && self.is_escaped() {
            tape::refuse("reads an array on the host whose address the program has");
        }
        let Some(block) = tape::declare(self.device(), range, Origin::Outside) else { return true };
        SESSION.with_borrow_mut(|session| {
            let Some(session) = session else { return };
            let first_use = || Outside { storage: Arc::downgrade(self), range, version: None, accesses: smallvec![] };
            let outside = session.outside.entry(block).or_insert_with(first_use);
            outside.version = outside.version.or(is_value_used.then(|| self.writes()));
        });
        true
    }
}

impl Outside {
    fn is_written(&self) -> bool {
        self.accesses.iter().any(|access| access.writes())
    }

    /// The storage, if a replay can still use it. The caller holds the device's lock.
    fn get(&self) -> Option<Arc<Storage>> {
        let storage = self.storage.upgrade()?;
        let is_in_place = storage.device_address() == self.range.start() && !storage.is_borrowed();
        let is_unchanged = self.version.is_none_or(|version| storage.writes() == version && !storage.is_escaped());
        (is_in_place && is_unchanged).then_some(storage)
    }
}

/// Work that can be repeated on other inputs. Inputs and results are runs of bytes, none of them empty.
pub struct Recording {
    device: &'static Device,
    graph: Graph,
    /// The graph's sources come first.
    outside: Vec<Outside>,
}

impl Recording {
    /// Starts this thread's tape. Each input must be a new array, all of whose memory it spans.
    pub fn start(inputs: &[Tensor]) -> Result<()> {
        let device = device::current()?;
        queue::scope(device, |queue| {
            for input in inputs {
                let is_whole = input.access(queue, Mode::Read)?.range == input.storage().device_range()?;
                ensure!(is_whole && input.storage().birth.get().is_none(), "the input {input} is not a new array");
            }
            Ok(())
        })?;
        tape::start(device)?;
        SESSION.set(Some(Session::default()));
        inputs.iter().for_each(|input| input.storage().adopt(Origin::Input));
        Ok(())
    }

    pub fn cancel() {
        tape::cancel();
        SESSION.set(None);
    }

    /// Ends this thread's tape. If that cannot be replayed, the error says why.
    pub fn finish(results: &[Tensor]) -> Result<Self> {
        let device = device::current()?;
        let read = |queue: &Queue| results.iter().map(|result| Ok(result.access(queue, Mode::Read)?.range)).collect();
        let results: Vec<_> =
            queue::scope(device, read).and_then(|ranges| super::escapes::write_back().map(|()| ranges))?;
        let Session { mark, mut outside } = SESSION.take().unwrap_or_default();
        if mark.load(Relaxed) {
            tape::refuse("shares its arrays with another thread");
        }
        let is_rewritten = |outside: &Outside| outside.version.is_some() && outside.get().is_none();
        if outside.values().any(is_rewritten) {
            tape::refuse("reads an array on the host that it also changes");
        }
        let graph = Graph::from_tape(device, &results)?;
        for (block, access) in &graph.outside {
            outside.entry(*block).and_modify(|array| array.accesses.push(*access));
        }
        let sources: Vec<_> = graph.sources.iter().filter_map(|block| outside.remove(block)).collect();
        Ok(Self { device, graph, outside: sources.into_iter().chain(outside.into_values()).collect() })
    }

    /// Within an op on the recording's device. Returns false, and does nothing, if an outside array has changed in a
    /// way that needs a new recording.
    pub fn replay(&self, inputs: &[Tensor], outputs: &[Tensor]) -> Result<bool> {
        let queue = &queue::current()?;
        let fits = inputs.iter().map(|input| input.len()).eq(self.graph.input_lengths())
            && outputs.iter().map(|output| output.len()).eq(self.graph.result_lengths());
        if !fits || queue.device.id != self.device.id {
            return Err(Error::Internal("a recording was given other arrays than it was made for".into()));
        }
        let Some(held) = self.outside.iter().map(Outside::get).collect::<Option<Vec<_>>>() else { return Ok(false) };
        let used = || self.outside.iter().zip(&held);
        // Before any upload, so that a write on the host which that misses counts for the next replay.
        let mut sources = held.iter().take(self.graph.sources.len());
        let version = sources.try_fold(0, |earlier, storage| Some(digest((earlier, storage.stamp()?))));
        let ranges = |tensors: &[Tensor], mode| -> Result<SmallVec<[_; 4]>> {
            tensors.iter().map(|tensor| Ok(tensor.access(queue, mode)?.range)).collect()
        };
        let (input_ranges, output_ranges) = (ranges(inputs, Mode::Read)?, ranges(outputs, Mode::Overwrite)?);
        for (outside, storage) in used() {
            for Access { range, mode } in &outside.accesses {
                let start = (range.start() - storage.device_address()) as usize;
                storage.access(queue, start..start + range.len(), *mode)?;
            }
        }
        // SAFETY: the outside arrays are in place, and closing or moving one takes the queue.
        if let Some(assert) = unsafe { self.graph.launch(queue, &input_ranges, &output_ranges, version)? } {
            let written = used().filter(|(outside, _)| outside.is_written()).map(|(_, storage)| storage);
            outputs.iter().map(Tensor::storage).chain(written).for_each(|storage| storage.attach(assert.clone()));
        }
        Ok(true)
    }
}
