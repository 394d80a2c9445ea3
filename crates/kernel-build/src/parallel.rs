//! Runs compilations side by side.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use anyhow::{Result, anyhow};

/// Maps `items` on as many threads as Cargo allows. After a failure no further item starts: an error in a shared header
/// would only be reported once per module.
pub fn map<T: Sync, R: Send + Sync>(items: &[T], job: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let threads = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        while failure.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            match job(item) {
                Ok(result) => _ = results[index].set(result),
                Err(error) => _ = failure.set(error),
            }
        }
    };
    thread::scope(|scope| {
        // NVRTC recurses deeply on unrolled code.
        let spawn = |_| thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work).map(drop);
        (0..items.len().min(threads)).try_for_each(spawn).map_err(|error| anyhow!("cannot start a thread: {error}"))
    })?;
    failure.into_inner().map_or_else(|| Ok(results.into_iter().filter_map(OnceLock::into_inner).collect()), Err)
}
