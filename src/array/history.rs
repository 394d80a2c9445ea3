//! Keeps the old contents of a storage for the [expressions](super::expression) that still read them.
//!
//! A dropped result looks alive until a garbage collection, so most of those expressions will never be computed. A
//! write therefore saves the bytes that it changes, once for all of them. Small writes go into an undo log. A large
//! one, or a long log, costs a copy of the whole storage, which from then on is free to change.
//!
//! All of this happens under the lock of the storage's device.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Storage;
use crate::error::Result;
use crate::queue::{AddressRange, Queue};

/// Reading an old version takes a launch for each write that is undone.
const MAX_UNDOS: usize = 256;
/// The log may take up one part in this many of the storage's size.
const UNDO_SHARE: usize = 8;

pub(super) struct History(Mutex<Log>);

#[derive(Clone)]
struct Log {
    /// The storage itself, or a copy of it once the two have parted.
    latest: Arc<Storage>,
    /// Oldest first: where each write started, and what was there before it.
    undos: Vec<(usize, Arc<Storage>)>,
}

/// The device side of a storage as it was at one time.
pub(super) struct Version {
    history: Arc<History>,
    /// The number of writes before that time.
    age: usize,
}

impl History {
    /// The storage is about to lose its memory, and `heir` takes that over.
    pub fn pass_to(&self, heir: Arc<Storage>) {
        self.0.lock().latest = heir;
    }
}

impl Version {
    /// The memory that it keeps from being freed, and whether nothing but expressions does so.
    pub fn holds(&self) -> (*const Storage, usize, bool) {
        let latest = &self.history.0.lock().latest;
        (Arc::as_ptr(latest), latest.bytes(), Arc::strong_count(latest) == 1)
    }

    /// Where these bytes of it can be read, for as long as the returned storage lives and is not written to.
    pub fn read(&self, queue: &Queue, span: Range<usize>) -> Result<(Arc<Storage>, AddressRange)> {
        let Log { latest, undos } = self.history.0.lock().clone();
        let current = latest.device_range()?.part(span.start, span.len());
        let is_inside = |(start, old): &&(usize, Arc<Storage>)| *start < span.end && span.start < start + old.bytes();
        let mut undos = undos[self.age..].iter().rev().filter(is_inside).peekable();
        if undos.peek().is_none() {
            return Ok((latest, current));
        }
        let restored = Storage::allocate(span.len())?;
        let range = restored.device_range()?;
        queue.copy(range, current)?;
        for (start, old) in undos {
            let old = old.device_range()?.part(span.start.saturating_sub(*start), span.end - span.start.max(*start));
            queue.copy(range.part(start.saturating_sub(span.start), old.len()), old)?;
        }
        Ok((restored, range))
    }
}

impl Storage {
    /// The device side as it is now.
    pub(super) fn version(self: &Arc<Self>) -> Version {
        let history = self.deferral.history().unwrap_or_else(|| {
            let history = Arc::new(History(Mutex::new(Log { latest: self.clone(), undos: Vec::new() })));
            self.deferral.set_history(&history);
            history
        });
        let age = history.0.lock().undos.len();
        Version { history, age }
    }

    /// Call it before any of these bytes of the device side change.
    #[inline]
    pub(super) fn preserve(&self, span: Range<usize>) -> Result<()> {
        if !self.deferral.may_have_history() || span.is_empty() {
            return Ok(());
        }
        self.aside(|queue| self.save(queue, span))
    }

    #[cold]
    fn save(&self, queue: &Queue, span: Range<usize>) -> Result<()> {
        let Some(has_room) = self.deferral.history().map(|history| self.has_room(&history, span.len())) else {
            self.deferral.take_history();
            return Ok(());
        };
        let span = if has_room { span } else { 0..self.bytes() };
        // Allocating may collect the last readers, so the history is not held meanwhile.
        let old = Storage::allocate(span.len());
        let Some(history) = self.deferral.history() else { return Ok(()) };
        let old = old?;
        queue.copy(old.device_range()?, self.device_range()?.part(span.start, span.len()))?;
        if has_room {
            history.0.lock().undos.push((span.start, old));
        } else {
            history.pass_to(old);
            self.deferral.take_history();
        }
        Ok(())
    }

    fn has_room(&self, history: &History, bytes: usize) -> bool {
        let undos = &history.0.lock().undos;
        let saved: usize = undos.iter().map(|(_, old)| old.bytes()).sum();
        undos.len() < MAX_UNDOS && saved + bytes <= self.bytes() / UNDO_SHARE
    }
}
