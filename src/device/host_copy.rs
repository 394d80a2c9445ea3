//! Copies host memory. One core is several times slower than the bus to the GPU, so a large copy takes a few.

use std::iter;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::spare_cores;

const MIN_BYTES_PER_THREAD: usize = 1 << 20;
/// More would only share the same memory bandwidth.
const MAX_HELPERS: usize = 7;

/// Started by the first large copy. `None` if there is no core to spare, or no thread can be had.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| pool(spare_cores().min(MAX_HELPERS)));

fn pool(threads: usize) -> Option<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "nd4j-rs copy".into());
    (threads > 0).then(|| builder.build().ok()).flatten()
}

pub fn copy_on_host(target: &mut [u8], source: &[u8]) {
    if source.len() >= 2 * MIN_BYTES_PER_THREAD
        && let Some(helpers) = &*HELPERS
    {
        copy_with(helpers, target, source);
    } else {
        target.copy_from_slice(source);
    }
}

/// The calling thread copies too, and takes over the parts of helpers that are slow to wake.
fn copy_with(helpers: &ThreadPool, target: &mut [u8], source: &[u8]) {
    let wanted = (source.len() / MIN_BYTES_PER_THREAD - 1).min(helpers.current_num_threads());
    let parts = Mutex::new(target.chunks_mut(MIN_BYTES_PER_THREAD).zip(source.chunks(MIN_BYTES_PER_THREAD)));
    let next = || parts.lock().next();
    let work = || iter::from_fn(next).for_each(|(to, from)| to.copy_from_slice(from));
    helpers.in_place_scope(|scope| {
        for _ in 0..wanted {
            scope.spawn(|_| work());
        }
        work();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_copy_every_byte_of_an_uneven_length() {
        let mut source = vec![0; 5 * MIN_BYTES_PER_THREAD + 3];
        fastrand::Rng::with_seed(1).fill(&mut source);
        let mut target = vec![0; source.len()];
        copy_with(&pool(3).unwrap(), &mut target, &source);
        assert!(target == source);
    }
}
