//! Operands that live on another GPU than the one that runs the op.
//!
//! The op gets a copy, made before it takes its device's lock and written back after it lets go. So no thread ever
//! holds two devices' locks, and an array never changes its device or address.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::{Storage, Tensor};
use crate::device::{self, Device};
use crate::error::Result;
use crate::queue;

struct PeerCopy {
    original: Tensor,
    /// Weak, so that a copy ends with the call that made it, however that call ends.
    copy: Weak<Storage>,
    initial_writes: u64,
}

thread_local! {
    static PEER_COPIES: RefCell<Vec<PeerCopy>> = const { RefCell::new(Vec::new()) };
}

impl Tensor {
    /// This tensor if it is on the thread's device, else a copy there. Do not call it while holding a queue.
    #[inline]
    pub fn into_current_device(self) -> Result<Self> {
        if self.storage().device().id == device::current_id() || self.is_empty() {
            Ok(self)
        } else {
            self.copy_from_peer()
        }
    }

    /// Each tensor if it is on the device beside it, else a copy there, gaps and all. The copies run at the same time.
    /// Do not call it while holding a queue.
    pub fn copy_all_to(wanted: Vec<(Self, &'static Device)>) -> Result<Vec<Self>> {
        let (mut results, mut copies) = (Vec::new(), Vec::new());
        for (tensor, device) in &wanted {
            let (storage, (start, bytes)) = (tensor.storage(), tensor.span());
            if storage.device().id == device.id {
                results.push(tensor.clone());
                continue;
            }
            let copy = device::on(device, || Storage::allocate(bytes))?;
            storage.sync_to_device()?;
            copies.push((copy.open_device_address()?, storage.open_device_address()? + start as u64, bytes));
            results.push(tensor.over_span(copy)?);
        }
        // SAFETY: both ends of each copy are device memory of its length, which the tensors keep.
        unsafe { queue::copy_all(&copies) }.map(|()| results)
    }

    fn copy_from_peer(self) -> Result<Self> {
        // An op must be able to see that two operands are the same.
        let earlier = PEER_COPIES.with_borrow_mut(|peers| {
            peers.retain(|peer| peer.copy.strong_count() > 0);
            peers.iter().find(|peer| peer.original.is_same_view(&self)).and_then(|peer| peer.copy.upgrade())
        });
        if let Some(copy) = earlier {
            return self.over_span(copy);
        }
        let copy = Self::copy_all_to(vec![(self.clone(), device::current()?)])?.remove(0);
        let peer =
            PeerCopy { copy: Arc::downgrade(copy.storage()), initial_writes: copy.storage().writes(), original: self };
        PEER_COPIES.with_borrow_mut(|peers| peers.push(peer));
        Ok(copy)
    }
}

/// Forgets this thread's peer copies. Returns each array whose copy was written to, with that copy.
pub fn take_written() -> Result<Vec<(Tensor, Tensor)>> {
    let written = |peer: PeerCopy| {
        let copy = peer.copy.upgrade().filter(|copy| copy.writes() != peer.initial_writes)?;
        Some(peer.original.over_span(copy).map(|copy| (peer.original, copy)))
    };
    PEER_COPIES.take().into_iter().filter_map(written).collect()
}
