//! Large results that take no memory until they are needed.
//!
//! `a.mul(b).add(c)` makes an array for `a.mul(b)`, and only a garbage collection will say that nobody wants it. So a
//! map into a large array that nothing has used yet is *deferred*: the array gives its block back, and keeps an
//! [`Expression`]. The next map or reduction to read all of it takes that expression in. Anything else, and any second
//! reader, *settles* the array: it gets memory, and the maps are recorded. So nothing is computed more than twice.
//!
//! Whoever asks a storage for its memory settles it, so the rest of the library need not know. A storage changes its
//! stage only under its device's lock.

use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::expression::{Expression, Source, Stored};
use super::history::History;
use super::{Storage, Tensor};
use crate::abi::common::Type;
use crate::device::{self, counters::Counter};
use crate::error::Result;
use crate::queue::replay::tape;
use crate::queue::{self, MIN_LARGE, Queue, View, dry_run};

/// Settling needs memory for a result and its inputs at once, so a result may be one part in this many of the card.
const CAPACITY_SHARE: usize = 16;

#[derive(Default)]
enum Stage {
    #[default]
    Settled,
    /// Nothing has asked for its memory yet.
    Unused,
    Deferred {
        expression: Arc<Expression>,
        was_read: bool,
    },
}

/// A storage's part in deferral: as a result, and as an input. The flags spare ordinary arrays the locks.
#[derive(Default)]
pub(super) struct Deferral {
    is_unsettled: AtomicBool,
    may_have_history: AtomicBool,
    stage: Mutex<Stage>,
    history: Mutex<Weak<History>>,
}

/// The storages that have been deferred, and the number of collections when they were last looked over.
static DEFERRED: Mutex<(Vec<Weak<Storage>>, u64)> = Mutex::new((Vec::new(), 0));

impl Deferral {
    fn is_unsettled(&self) -> bool {
        self.is_unsettled.load(Acquire)
    }

    fn set_stage(&self, stage: Stage) {
        self.is_unsettled.store(!matches!(stage, Stage::Settled), Release);
        // Dropping an expression frees arrays, which is not done under the lock.
        let _old = mem::replace(&mut *self.stage.lock(), stage);
    }

    fn expression(&self) -> Option<Arc<Expression>> {
        match &*self.stage.lock() {
            Stage::Deferred { expression, .. } => Some(expression.clone()),
            Stage::Settled | Stage::Unused => None,
        }
    }

    /// The storage is losing its contents. Returns the history that still needs them.
    pub fn reset(&self) -> Option<Arc<History>> {
        if self.is_unsettled() {
            self.set_stage(Stage::Settled);
        }
        self.take_history()
    }

    pub fn may_have_history(&self) -> bool {
        self.may_have_history.load(Relaxed)
    }

    pub fn history(&self) -> Option<Arc<History>> {
        self.may_have_history().then(|| self.history.lock().upgrade()).flatten()
    }

    pub fn set_history(&self, history: &Arc<History>) {
        *self.history.lock() = Arc::downgrade(history);
        self.may_have_history.store(true, Relaxed);
    }

    pub fn take_history(&self) -> Option<Arc<History>> {
        let history = self.history();
        self.may_have_history.store(false, Relaxed);
        history
    }
}

impl Storage {
    /// Like [`Storage::allocate`], for an array of the program's, which may become a deferred result.
    pub fn allocate_deferrable(bytes: usize) -> Result<Arc<Self>> {
        let storage = Self::allocate(bytes)?;
        if bytes >= MIN_LARGE && !storage.is_meta() && !tape::is_running() {
            storage.deferral.set_stage(Stage::Unused);
            settle_burdens();
        }
        Ok(storage)
    }

    /// Gives the storage memory that holds its contents, if it has none.
    #[inline]
    pub fn settle(&self) -> Result<()> {
        if !self.deferral.is_unsettled() {
            return Ok(());
        }
        self.aside(|queue| {
            if let Some(expression) = self.deferral.expression() {
                self.take_memory_of(&*expression.compute(queue)?);
            }
            self.deferral.set_stage(Stage::Settled);
            Ok(())
        })
    }

    /// Runs work that belongs to an earlier op, whatever this thread is doing now.
    #[cold]
    pub(super) fn aside(&self, body: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
        let _untaped = tape::pause();
        dry_run::suspended(|| device::on(self.device(), || queue::scope(self.device(), body)))
    }

    /// How many references to it are not the program's.
    pub fn count_expression_users(&self) -> usize {
        usize::from(self.deferral.history().is_some())
    }
}

/// A result that has outlived a collection is really wanted, and must not take more memory than it would have stored.
fn settle_burdens() {
    let collections = Counter::Collections.get();
    let survivors = match &mut *DEFERRED.lock() {
        (_, seen) if *seen == collections => return,
        (storages, seen) => {
            *seen = collections;
            storages.clone()
        }
    };
    for storage in survivors.iter().filter_map(Weak::upgrade) {
        if storage.deferral.expression().is_some_and(|expression| expression.is_a_burden()) {
            // If that fails, it stays as it is, and whoever reads it gets the error.
            _ = storage.settle();
        }
    }
}

impl Tensor {
    /// Whether a map that overwrites this tensor may be deferred.
    pub fn is_deferrable(&self, queue: &Queue) -> bool {
        let storage = self.storage();
        storage.deferral.is_unsettled()
            && (MIN_LARGE..=i32::MAX as usize).contains(&self.len())
            && self.fills_storage()
            && self.is_private(queue)
            && queue.may_defer()
            && storage.bytes() <= queue.capacity() / CAPACITY_SHARE
    }

    /// Whether the library sees every write to it, and alone decides when its memory goes.
    pub fn is_private(&self, queue: &Queue) -> bool {
        let storage = self.storage();
        let is_own = !storage.is_borrowed() || storage.deferral.is_unsettled();
        is_own && !storage.is_escaped() && storage.device().id == queue.device.id
    }

    pub fn is_deferred(&self) -> bool {
        let deferral = &self.storage().deferral;
        deferral.is_unsettled() && deferral.expression().is_some()
    }

    fn fills_storage(&self) -> bool {
        self.len() * self.dtype.size() == self.storage().bytes()
            && self.is_dense()
            && self.long_axes().all(|(_, stride)| stride > 0)
    }

    /// The expression of a deferred array, for its first reader, which must read all of it.
    pub fn unread_expression(&self) -> Option<Arc<Expression>> {
        let deferral = &self.storage().deferral;
        if !deferral.is_unsettled() || !self.fills_storage() {
            return None;
        }
        match &*deferral.stage.lock() {
            // The same bytes can be viewed as another type.
            Stage::Deferred { expression, was_read: false } if Type::of(self.dtype).ok() == Some(expression.dtype) => {
                Some(expression.clone())
            }
            _ => None,
        }
    }

    /// From here on, a reader settles it.
    pub fn mark_read(&self) {
        if let Stage::Deferred { was_read, .. } = &mut *self.storage().deferral.stage.lock() {
            *was_read = true;
        }
    }

    /// If it is deferred and unread, its values in scratch memory. When that is dropped after a map or a reduction has
    /// read it, the queue fuses them all, and stores nothing there.
    pub fn inlined(&self, queue: &Queue) -> Result<Option<Self>> {
        let is_here = self.storage().device().id == queue.device.id;
        let Some(expression) = self.unread_expression().filter(|_| is_here && queue.may_defer()) else {
            return Ok(None);
        };
        self.mark_read();
        self.over_span(expression.compute(queue)?).map(Some)
    }

    /// This tensor as it is now, for an expression. `view` is of the range that a read of it gave.
    pub fn as_source(&self, view: View) -> Source {
        let (start, bytes) = self.span();
        Source::Stored(Stored { version: self.storage().version(), span: start..start + bytes, view })
    }

    /// For a tensor that was deferrable. Reading the expression's inputs may have settled it since.
    pub fn can_hold(&self, expression: &Expression) -> bool {
        self.storage().deferral.is_unsettled() && expression.is_cheap()
    }

    /// Makes an expression that it can hold its contents.
    pub fn defer(&self, expression: Expression) -> Result<()> {
        let storage = self.storage();
        if !self.is_deferred() {
            let storages = &mut DEFERRED.lock().0;
            if storages.len() == storages.capacity() {
                storages.retain(|storage| storage.upgrade().is_some_and(|storage| storage.deferral.is_unsettled()));
                storages.reserve(storages.len());
            }
            storages.push(Arc::downgrade(storage));
        }
        storage.deferral.set_stage(Stage::Deferred { expression: expression.into(), was_read: false });
        storage.mark_device_written();
        storage.give_back_memory()
    }
}
