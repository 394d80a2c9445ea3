//! Constant buffers: the extra arguments of legacy ops. They stay on the host, and reach kernels by value.
//!
//! Java asks for one on every op, never deletes the handle, and wraps its address in a data buffer that it does delete.
//! So a constant lives as long as such a wrapper, and constants whose values keep changing do not pile up.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{DType, Scalar};
use crate::device::Address;

#[derive(PartialEq, Eq, Hash)]
pub struct Constant {
    pub dtype: DType,
    pub len: usize,
    /// Words, for their alignment. Never empty, so that the address is the constant's own.
    words: Vec<u64>,
}

impl Constant {
    pub fn address(&self) -> Address {
        self.words.as_ptr() as Address
    }

    pub fn values(&self) -> Vec<Scalar> {
        let bytes: Vec<_> = self.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        bytes.chunks(self.dtype.size()).take(self.len).map(|element| Scalar::decode(self.dtype, element)).collect()
    }
}

#[derive(Default)]
struct Table {
    /// Each constant, with the number of times that Java has asked for it and not yet released it.
    claims: FxHashMap<Arc<Constant>, usize>,
    by_address: BTreeMap<Address, Arc<Constant>>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

/// Interns `values` as `dtype`. The constant lives until a matching [`release`].
pub fn claim(values: &[Scalar], dtype: DType) -> Address {
    let mut bytes = Scalar::encode_all(values.iter().copied(), dtype);
    bytes.resize(bytes.len().max(1).next_multiple_of(8), 0);
    let words = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
    let constant = Arc::new(Constant { dtype, len: values.len(), words });

    let table = &mut *TABLE.lock();
    let entry = table.claims.entry(constant);
    let address = entry.key().address();
    table.by_address.entry(address).or_insert_with(|| entry.key().clone());
    *entry.or_default() += 1;
    address
}

pub fn find(address: Address) -> Option<Arc<Constant>> {
    TABLE.lock().by_address.get(&address).cloned()
}

/// Ignores an address that is not a constant's.
pub fn release(address: Address) {
    let table = &mut *TABLE.lock();
    let Some(constant) = table.by_address.get(&address) else { return };
    match table.claims.get_mut(constant) {
        Some(claims) if *claims > 1 => *claims -= 1,
        _ => {
            table.claims.remove(constant);
            table.by_address.remove(&address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_constants_share_memory_until_the_last_release() {
        let claim = || claim(&[0.5.into(), 2.0.into()], DType::F16);
        let address = claim();
        assert_eq!(claim(), address);
        release(address);
        assert_eq!(find(address).unwrap().values(), [0.5.into(), 2.0.into()]);
        release(address);
        assert!(find(address).is_none());
    }
}
