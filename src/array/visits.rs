//! Operands that live on another GPU than the one that runs the op.
//!
//! The op gets a copy, made before it takes its device's lock and carried home after it lets go. So no thread ever
//! holds two devices' locks, and an array never changes its device or address.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::{Storage, Tensor};
use crate::device;
use crate::error::Result;

struct Visit {
    home: Tensor,
    /// Weak, so that a visit ends with the call that made it, however that call ends.
    copy: Weak<Storage>,
    writes_on_arrival: u64,
}

thread_local! {
    static VISITS: RefCell<Vec<Visit>> = const { RefCell::new(Vec::new()) };
}

impl Tensor {
    /// This tensor if it is on the thread's device, else a copy there. Do not call it while holding a queue.
    #[inline]
    pub fn here(self) -> Result<Self> {
        if self.storage().device().id == device::current_id() || self.is_empty() { Ok(self) } else { self.visit() }
    }

    fn visit(self) -> Result<Self> {
        // An op must be able to see that two operands are the same.
        let earlier = VISITS.with_borrow_mut(|visits| {
            visits.retain(|visit| visit.copy.strong_count() > 0);
            visits.iter().find(|visit| visit.home.is_same_view(&self)).and_then(|visit| visit.copy.upgrade())
        });
        if let Some(copy) = earlier {
            return self.over_span(copy);
        }
        let copy = self.copy_span_here()?;
        let visit =
            Visit { copy: Arc::downgrade(copy.storage()), writes_on_arrival: copy.storage().writes(), home: self };
        VISITS.with_borrow_mut(|visits| visits.push(visit));
        Ok(copy)
    }
}

/// Ends this thread's visits. Returns each array whose copy was written to, with that copy.
pub fn end() -> Result<Vec<(Tensor, Tensor)>> {
    let written = |visit: Visit| {
        let copy = visit.copy.upgrade().filter(|copy| copy.writes() != visit.writes_on_arrival)?;
        Some(visit.home.over_span(copy).map(|copy| (visit.home, copy)))
    };
    VISITS.take().into_iter().filter_map(written).collect()
}
