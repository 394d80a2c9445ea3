//! Storages whose addresses the program has been given.
//!
//! With a view of the host side, from `asNio()` or `pointer()`, a program can write at any time and tell nobody. So
//! while such a view may exist, the host side is the only truth. An op uploads the part that it uses, and before it
//! returns, downloads the part that it wrote. That is slow and always right. It ends when the last NIO buffer has been
//! collected, or when the program reports a write itself, which shows that it keeps track.
//!
//! A device address is either on loan to stock code for one call, or has escaped for good.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::Storage;
use crate::error::Result;
use crate::queue;
use crate::queue::replay::tape;

/// Above the count of views is the number of times that all were dismissed at once.
const ROUND: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Escapes {
    /// Set and cleared only under the device's lock, so that it cannot change within an op.
    is_host_exposed: AtomicBool,
    host_views: AtomicU64,
    has_device_address_escaped: AtomicBool,
    /// Whether Java has taken the device address since it last reported a write to the device side.
    is_device_address_out: AtomicBool,
    loans: AtomicU32,
}

impl Escapes {
    /// Returns whether the host side was exposed.
    pub fn end_host_exposure(&self) -> bool {
        self.is_host_exposed.swap(false, AcqRel)
    }
}

/// What the running op has used of a storage whose host side is exposed.
struct Window {
    storage: Arc<Storage>,
    uploaded: Range<usize>,
    written: Option<Range<usize>>,
}

thread_local! {
    static WINDOWS: RefCell<Vec<Window>> = const { RefCell::new(Vec::new()) };
}

fn hull(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.min(other.start)..one.end.max(other.end)
}

impl Window {
    fn widen(&mut self, span: &Range<usize>, is_written: bool) -> Result<()> {
        let wider = hull(&self.uploaded, span);
        self.storage.upload_range(wider.start..self.uploaded.start)?;
        self.storage.upload_range(self.uploaded.end..wider.end)?;
        self.uploaded = wider;
        if is_written {
            self.written = Some(hull(self.written.as_ref().unwrap_or(span), span));
        }
        Ok(())
    }

    fn write_back(&self) -> Result<()> {
        self.written.clone().map_or(Ok(()), |written| self.storage.download_range(written))
    }
}

/// Ends an op: brings the exposed host sides that it wrote to up to date. Call it before the device's lock is let go,
/// and even if the op failed.
pub fn write_back() -> Result<()> {
    if WINDOWS.with_borrow(Vec::is_empty) {
        return Ok(());
    }
    WINDOWS.take().iter().map(Window::write_back).fold(Ok(()), Result::and)
}

impl Storage {
    /// Whether the program can reach the memory without the library. Work on it must then be neither put off nor
    /// answered from another array's memory.
    pub fn is_escaped(&self) -> bool {
        self.is_host_exposed() || self.is_on_loan() || self.escapes.has_device_address_escaped.load(Acquire)
    }

    pub fn is_host_exposed(&self) -> bool {
        self.escapes.is_host_exposed.load(Acquire)
    }

    pub(super) fn is_on_loan(&self) -> bool {
        self.escapes.loans.load(Acquire) > 0
    }

    /// Makes the host side current, for a new view of it. Returns a token for [`Storage::withdraw_host_view`].
    pub fn expose_host_side(&self) -> Result<u64> {
        tape::refuse("takes a view of an array's host memory");
        let mut host = self.lock_host_side();
        // The long wait comes first, with other threads free to work. Nothing can overtake the second download.
        self.download(&mut host)?;
        self.with_queue(|| {
            self.download(&mut host)?;
            self.mark_host_written();
            self.escapes.is_host_exposed.store(true, Release);
            Ok(self.escapes.host_views.fetch_add(1, AcqRel) / ROUND)
        })
    }

    pub fn withdraw_host_view(&self, token: u64) {
        let one_fewer = |views: u64| (views / ROUND == token).then(|| views - 1);
        let _ = self.escapes.host_views.fetch_update(AcqRel, Acquire, one_fewer);
    }

    /// Java's word that it has written to the host side.
    pub fn note_host_write(&self) {
        self.note_write_by_host();
        self.mark_host_written();
        if self.is_host_exposed() {
            let _ = self.escapes.host_views.fetch_update(AcqRel, Acquire, |views| Some((views / ROUND + 1) * ROUND));
        }
    }

    /// Java's word that it has written to the device side.
    pub fn note_device_write(&self) -> Result<()> {
        if !self.is_host_exposed() {
            self.mark_device_written();
            return Ok(());
        }
        // Unless Java had the address, an op did the writing, and most of the device side may be out of date.
        let had_address = self.escapes.is_device_address_out.swap(false, AcqRel) || self.is_on_loan();
        if had_address { self.with_queue(|| self.download_range(0..self.bytes())) } else { Ok(()) }
    }

    /// Makes the device side current, for Java to take its address. A loan lasts until [`Storage::end_loan`].
    pub fn expose_device_side(&self, is_loan: bool) -> Result<()> {
        if !is_loan {
            tape::refuse("takes an array's device address");
        }
        // A host write that is under way finishes first.
        let _host = self.lock_host_side();
        self.with_queue(|| {
            self.settle()?;
            self.preserve(0..self.bytes())?;
            self.sync_to_device()?;
            self.escapes.is_device_address_out.store(!is_loan && self.is_host_exposed(), Release);
            if is_loan {
                self.escapes.loans.fetch_add(1, AcqRel);
            } else {
                if self.device_address() != 0 {
                    queue::current()?.map_pages(self.device_range()?)?;
                }
                self.escapes.has_device_address_escaped.store(true, Release);
            }
            Ok(())
        })
    }

    pub fn end_loan(&self) {
        self.escapes.loans.fetch_sub(1, AcqRel);
    }

    /// Whether the host side is still the only truth. The caller holds the device's lock.
    pub(super) fn stays_exposed(&self) -> bool {
        if !self.is_host_exposed() {
            return false;
        }
        let stays = !self.escapes.host_views.load(Acquire).is_multiple_of(ROUND) || self.has_window();
        self.escapes.is_host_exposed.store(stays, Release);
        stays
    }

    pub(super) fn has_window(&self) -> bool {
        WINDOWS.with_borrow(|windows| windows.iter().any(|window| std::ptr::eq(&*window.storage, self)))
    }

    /// Uploads what the running op has not yet used of `span`.
    pub(super) fn open_window(self: &Arc<Self>, span: Range<usize>, is_written: bool) -> Result<()> {
        WINDOWS.with_borrow_mut(|windows| {
            let found = windows.iter().position(|window| Arc::ptr_eq(&window.storage, self));
            let index = found.unwrap_or_else(|| {
                windows.push(Window { storage: self.clone(), uploaded: span.start..span.start, written: None });
                windows.len() - 1
            });
            windows[index].widen(&span, is_written)
        })
    }

    /// Lets the running op read on the host what it has written so far.
    pub(super) fn refresh_exposed_host_side(&self) -> Result<()> {
        if !self.is_host_exposed() {
            return Ok(());
        }
        let is_ours = |window: &&Window| std::ptr::eq(&*window.storage, self);
        WINDOWS.with_borrow(|windows| windows.iter().filter(is_ours).try_for_each(Window::write_back))
    }
}
