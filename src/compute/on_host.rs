//! Long computations on the host. Other threads have the GPU meanwhile.

use crate::error::Result;
use crate::queue;

/// Runs `body`, which must use no tensor.
pub fn run<R>(body: impl FnOnce() -> R) -> Result<R> {
    queue::current()?.unlocked(body)
}

/// [`run`] for each of many items, on all cores. The results are in the items' order.
pub fn for_each<T: Send, R: Send>(items: impl IntoIterator<Item = T>, body: impl Fn(T) -> R + Sync) -> Result<Vec<R>> {
    run(|| halve(items.into_iter().collect(), &body))
}

fn halve<T: Send, R: Send>(mut items: Vec<T>, body: &(impl Fn(T) -> R + Sync)) -> Vec<R> {
    if items.len() < 2 {
        return items.into_iter().map(body).collect();
    }
    let later = items.split_off(items.len() / 2);
    let (mut results, rest) = rayon_core::join(|| halve(items, body), || halve(later, body));
    results.extend(rest);
    results
}
