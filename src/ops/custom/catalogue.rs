//! Finds a custom op, and lists them all for Java.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Op, hash};
use crate::error::{Error, Result};
use crate::ops::{array, network};

pub fn all() -> impl Iterator<Item = &'static Op> {
    array::FAMILIES.iter().chain(network::FAMILIES).copied().flatten()
}

pub fn find(hash: i64) -> Result<&'static Op> {
    static BY_HASH: LazyLock<FxHashMap<i64, &Op>> = LazyLock::new(|| all().map(|op| (hash::of(op.name), op)).collect());
    BY_HASH.get(&hash).copied().ok_or_else(|| Error::Unsupported(format!("the custom op with hash {hash}")))
}

/// The format of `getAllCustomOps`. A synonym has an entry of its own, with the original's hash.
pub fn listing() -> String {
    let entries = |op: &'static Op| {
        let Op { inputs, outputs, floats, ints, .. } = op;
        let (hash, in_place) = (hash::of(op.name), u8::from(op.allows_in_place));
        let entry = move |name| format!("{name}:{hash}:{inputs}:{outputs}:{in_place}:{floats}:{ints}:;");
        [&op.name].into_iter().chain(op.synonyms).map(entry)
    };
    all().flat_map(entries).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_name_is_declared_twice() {
        let mut seen = HashSet::new();
        let names = all().flat_map(|op| [&op.name].into_iter().chain(op.synonyms));
        assert_eq!(names.filter(|name| !seen.insert(*name)).collect::<Vec<_>>(), [] as [&&str; 0]);
    }
}
