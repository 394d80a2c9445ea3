//! Finds the buffer behind a device address that Java has just asked for.
//!
//! Before `sort` and `scatterUpdate`, Java does not upload what it has written on the host, and after `scatterUpdate`
//! it goes on trusting its host copy. Working on the buffer itself, rather than on its address, keeps both sides right.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::array::{Buffer, Layout, Storage, Tensor};
use crate::device::Address;
use crate::error::Result;

/// More than those calls have operands.
const REMEMBERED: usize = 8;

thread_local! {
    /// Newest first, since a workspace gives one address to many buffers in turn.
    static RECENT: RefCell<VecDeque<Weak<Storage>>> = const { RefCell::new(VecDeque::new()) };
}

/// Gives Java a buffer's device address.
pub fn device_address(buffer: &Buffer) -> Address {
    if !buffer.storage.is_host_constant() {
        RECENT.with_borrow_mut(|recent| {
            if recent.front().map(Weak::as_ptr) != Some(Arc::as_ptr(&buffer.storage)) {
                recent.truncate(REMEMBERED - 1);
                recent.push_front(Arc::downgrade(&buffer.storage));
            }
        });
    }
    buffer.device_address()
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
        Some(buffer) => Tensor::from_buffer(Some(&buffer), layout)?.to_current_device(),
        // SAFETY: passed on to the caller.
        None => unsafe { Tensor::from_address(address, layout) },
    }
}
