//! Finds a custom op, and lists them all for Java.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Op, Table, hash};
use crate::error::{Error, Result};

/// Sorted by module, since the order in which they were added is the linker's.
pub fn tables() -> Vec<&'static Table> {
    let mut tables: Vec<_> = inventory::iter::<Table>().collect();
    tables.sort_by_key(|table| table.module);
    tables
}

pub fn all() -> impl Iterator<Item = &'static Op> {
    tables().into_iter().flat_map(|table| table.ops)
}

pub fn find(hash: i64) -> Result<&'static Op> {
    static BY_HASH: LazyLock<FxHashMap<i64, &Op>> = LazyLock::new(|| all().map(|op| (hash::of(op.name), op)).collect());
    BY_HASH.get(&hash).copied().ok_or_else(|| Error::Unsupported(format!("the custom op with hash {hash}")))
}

/// The format of `getAllCustomOps`. A synonym has an entry of its own, with the original's hash.
pub fn listing() -> String {
    let entries = |op: &'static Op| {
        let Op { inputs, outputs, floats, ints, .. } = op;
        let hash = hash::of(op.name);
        let in_place = u8::from(op.allows_in_place);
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
