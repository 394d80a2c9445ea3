//! Finds the buffer behind a device address that Java has just asked for.
//!
//! Before `sort` and `scatterUpdate`, Java does not upload what it has written on the host, and after `scatterUpdate`
//! it goes on trusting its host copy. Working on the buffer itself, rather than on its address, keeps both sides right.
//!
//! The stock classes also drop their tables of indices and addresses as soon as they have the address, and the input of
//! `tear` as soon as they have its handle. So the collector can free one before the call that reads it. The latest
//! buffers are therefore pinned, within a budget.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::handle::Handle;
use crate::array::{Buffer, Layout, Storage, Tensor};
use crate::device::Address;
use crate::error::Result;

/// More than those calls have operands.
const REMEMBERED: usize = 8;

/// `shuffle` takes the address of its map, then that of each array, and then those of four tables.
const MAX_PINS: usize = 32;
/// A million indices.
const MAX_PINNED_BYTES: usize = 8 << 20;

thread_local! {
    /// Newest first, since a workspace gives one address to many buffers in turn.
    static RECENT: RefCell<VecDeque<Weak<Storage>>> = const { RefCell::new(VecDeque::new()) };
    /// Newest first, each with the key of its handle.
    static PINNED: RefCell<VecDeque<(u64, Buffer)>> = const { RefCell::new(VecDeque::new()) };
}

/// Gives Java a buffer's device address.
pub fn device_address(handle: Handle<Buffer>, buffer: &Buffer) -> Result<Address> {
    buffer.storage.settle()?;
    buffer.storage.note_use();
    if !buffer.storage.is_host_constant() {
        RECENT.with_borrow_mut(|recent| {
            if recent.front().map(Weak::as_ptr) != Some(Arc::as_ptr(&buffer.storage)) {
                recent.truncate(REMEMBERED - 1);
                recent.push_front(Arc::downgrade(&buffer.storage));
                pin(handle, buffer);
            }
        });
    }
    Ok(buffer.device_address())
}

/// Keeps a buffer for this thread's next few calls, even if its handle is deleted.
pub fn pin(handle: Handle<Buffer>, buffer: &Buffer) {
    // The jar tells the library before it takes an address, and keeps its buffers alive itself.
    if buffer.storage.is_escaped() || buffer.storage.bytes() > MAX_PINNED_BYTES {
        return;
    }
    PINNED.with_borrow_mut(|pinned| {
        pinned.push_front((handle.key(), buffer.clone()));
        let mut bytes = 0;
        let fits = |(_, buffer): &&(u64, Buffer)| {
            bytes += buffer.storage.bytes();
            bytes <= MAX_PINNED_BYTES
        };
        pinned.truncate(pinned.iter().take(MAX_PINS).take_while(fits).count());
    });
}

pub fn find_pinned(handle: Handle<Buffer>) -> Option<Buffer> {
    PINNED.with_borrow(|pinned| pinned.iter().find(|(key, _)| *key == handle.key()).map(|(_, buffer)| buffer.clone()))
}

/// How many of a storage's references are this thread's pins.
pub fn count_pins(storage: &Arc<Storage>) -> usize {
    PINNED.with_borrow(|pinned| pinned.iter().filter(|(_, pin)| Arc::ptr_eq(&pin.storage, storage)).count())
}

/// The array at an address, in its own buffer if this thread has lately been given that address.
///
/// # Safety
/// `address` must hold every element of `layout` for as long as the tensor is used.
pub unsafe fn array_at(address: Address, layout: Layout) -> Result<Tensor> {
    let holding = |storage: Arc<Storage>| {
        let offset = address.checked_sub(storage.device_address())? as usize;
        (offset < storage.bytes()).then_some(Buffer { storage, offset, dtype: layout.dtype })
    };
    match RECENT.with_borrow(|recent| recent.iter().filter_map(Weak::upgrade).find_map(holding)) {
        Some(buffer) => Tensor::from_buffer(Some(&buffer), layout)?.into_current_device(),
        // SAFETY: passed on to the caller.
        None => unsafe { Tensor::from_address(address, layout) },
    }
}
