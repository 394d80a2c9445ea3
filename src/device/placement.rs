//! Which device a thread uses.
//!
//! A thread gets a device when it first needs one, and keeps it until it asks for another. So a change in the allowed
//! devices never moves a thread in the middle of an op.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Device, all, get, has_several};
use crate::error::Result;
use crate::{ensure, settings};

/// The devices that the program has chosen, in its order. Empty until it chooses.
static ALLOWED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

thread_local! {
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The device on which this thread allocates and runs ops.
pub fn current() -> Result<&'static Device> {
    let devices = all()?;
    Ok(devices[current_id()])
}

#[inline]
pub fn current_id() -> usize {
    CURRENT.get().unwrap_or_else(place_thread)
}

#[cold]
fn place_thread() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let allowed = allowed();
    let is_spread = settings::get().is_ok_and(|settings| settings.spread_threads);
    let turn = if is_spread { THREADS.fetch_add(1, Relaxed) } else { 0 };
    let id = allowed[turn % allowed.len()];
    CURRENT.set(Some(id));
    id
}

/// Never empty. It does not start the driver.
fn allowed() -> Vec<usize> {
    let chosen = ALLOWED.lock().clone();
    let count = if has_several() { all().map_or(1, <[_]>::len) } else { 1 };
    if chosen.is_empty() { (0..count).collect() } else { chosen }
}

/// Moves this thread to a device, or to its substitute if that one is not allowed.
pub fn set_current(id: usize) -> Result<()> {
    CURRENT.set(Some(substitute(get(id)?.id, &allowed())));
    Ok(())
}

/// Keeps new threads, and those that ask for a device, to these. This thread moves to the first, unless it is on one.
pub fn allow_only(ids: &[usize]) -> Result<()> {
    ensure!(!ids.is_empty(), "at least one device must stay in use");
    ids.iter().try_for_each(|&id| get(id).map(drop))?;
    *ALLOWED.lock() = ids.to_vec();
    if !CURRENT.get().is_some_and(|id| ids.contains(&id)) {
        CURRENT.set(Some(ids[0]));
    }
    Ok(())
}

/// DL4J's workers ask for devices 0, 1, 2 and so on. The devices that are left out borrow the allowed ones from the
/// last downwards, so that with one worker for each allowed device, no two share one.
fn substitute(id: usize, allowed: &[usize]) -> usize {
    if allowed.contains(&id) {
        return id;
    }
    let mut descending = allowed.to_vec();
    descending.sort_unstable_by(|one, other| other.cmp(one));
    let earlier = (0..id).filter(|other| !allowed.contains(other)).count();
    descending[earlier % descending.len()]
}

/// Runs `body` with another device as the thread's own.
pub fn on<T>(device: &Device, body: impl FnOnce() -> T) -> T {
    /// A panic is caught further up, and the thread lives on.
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(Some(device.id)));
    body()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_many_workers_as_allowed_devices_get_one_each() {
        for mask in 1..256 {
            let allowed: Vec<usize> = (0..8).filter(|id| mask >> id & 1 == 1).collect();
            let mut used: Vec<_> = (0..allowed.len()).map(|worker| substitute(worker, &allowed)).collect();
            used.sort_unstable();
            assert_eq!(used, allowed);
        }
    }
}
