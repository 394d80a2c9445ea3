//! Keeps our own threads from calling the driver while the process exits, when the driver may be gone.

use std::io;
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::RwLock;

use crate::device::atexit;

/// Threads read-lock it while they call the driver.
static IS_EXITING: RwLock<bool> = RwLock::new(false);

/// Starts a thread that calls the driver only within [`unless_exiting`].
pub(super) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    extern "C" fn stop() {
        // On Windows, the threads have been killed by now, perhaps with the lock.
        if let Some(mut is_exiting) = IS_EXITING.try_write_for(Duration::from_secs(1)) {
            *is_exiting = true;
        }
    }
    // Registered after the driver's own handler, so it runs before that one.
    atexit(stop);
    thread::Builder::new().name(name.into()).spawn(body).map(|handle| handle.thread().clone())
}

/// Returns false, and does nothing, if the process is exiting.
pub(super) fn unless_exiting(body: impl FnOnce()) -> bool {
    let is_exiting = IS_EXITING.read();
    if !*is_exiting {
        body();
    }
    !*is_exiting
}
