//! Fills and small uploads, held back on the host until a kernel needs them.
//!
//! ND4J zeroes most arrays just before an op overwrites them, and uploads every scalar and list of axes only to read it
//! straight back. Remembering those writes by address saves their launches, and answers the reads with no wait.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Address;
use crate::error::Result;

/// The longest upload that is remembered: a list of 32 axes or sizes.
pub(super) const SMALL_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Fill { value: u8, bytes: usize },
    Bytes(SmallVec<[u8; 16]>),
}

impl Content {
    fn len(&self) -> usize {
        match self {
            Self::Fill { bytes, .. } => *bytes,
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    fn part(&self, from: usize, to: usize) -> Self {
        match self {
            Self::Fill { value, .. } => Self::Fill { value: *value, bytes: to - from },
            Self::Bytes(bytes) => Self::Bytes(bytes[from..to].into()),
        }
    }
}

struct Entry {
    content: Content,
    /// Whether device memory holds the content too.
    delivered: bool,
}

/// Disjoint ranges of device memory whose content the host knows.
#[derive(Default)]
pub(super) struct Deferred {
    ranges: BTreeMap<Address, Entry>,
    /// Undelivered writes that each cover a whole small allocation. Thousands of dropped scalars await the garbage
    /// collector here, where they do not slow the search for ranges.
    allocations: FxHashMap<Address, Content>,
}

/// Where a small allocation would start that holds this address.
fn allocation_start(address: Address) -> Address {
    address - address % SMALL_BYTES as u64
}

impl Deferred {
    pub fn write(&mut self, address: Address, content: Content) {
        self.forget(address, content.len());
        self.ranges.insert(address, Entry { content, delivered: false });
    }

    /// Like [`Deferred::write`], for content that covers a whole allocation.
    pub fn write_allocation(&mut self, address: Address, content: Content) {
        if content.len() > SMALL_BYTES || address != allocation_start(address) {
            return self.write(address, content);
        }
        self.forget(address, content.len());
        self.allocations.insert(address, content);
    }

    /// Makes an ordinary range of the small allocation that holds `address`, if there is one.
    fn demote(&mut self, address: Address) {
        if let Some((start, content)) = self.allocations.remove_entry(&allocation_start(address)) {
            self.ranges.insert(start, Entry { content, delivered: false });
        }
    }

    /// Prepares for a range that spans several allocations.
    pub fn demote_all(&mut self) {
        self.ranges
            .extend(self.allocations.drain().map(|(start, content)| (start, Entry { content, delivered: false })));
    }

    /// Fills `target` and returns true if remembered writes cover it.
    pub fn read(&self, mut address: Address, mut target: &mut [u8]) -> bool {
        while !target.is_empty() {
            let in_range = || self.ranges.range(..=address).next_back().map(|(start, entry)| (start, &entry.content));
            let found = self.allocations.get_key_value(&allocation_start(address)).or_else(in_range);
            let Some((start, content)) = found else { return false };
            let from = (address - start) as usize;
            if from >= content.len() {
                return false;
            }
            let (covered, rest) = target.split_at_mut(target.len().min(content.len() - from));
            match content {
                Content::Fill { value, .. } => covered.fill(*value),
                Content::Bytes(bytes) => covered.copy_from_slice(&bytes[from..from + covered.len()]),
            }
            (address, target) = (address + covered.len() as u64, rest);
        }
        true
    }

    /// Passes each undelivered write that touches the range to `send`.
    pub fn deliver(
        &mut self,
        address: Address,
        bytes: usize,
        mut send: impl FnMut(Address, &Content) -> Result<()>,
    ) -> Result<()> {
        if bytes <= SMALL_BYTES {
            self.demote(address);
        }
        for (&start, entry) in self.ranges.range_mut(..address.saturating_add(bytes as u64)).rev() {
            if start + entry.content.len() as u64 <= address {
                break;
            }
            if !entry.delivered {
                send(start, &entry.content)?;
                entry.delivered = true;
            }
        }
        Ok(())
    }

    /// Drops what is known of a range, delivered or not.
    pub fn forget(&mut self, address: Address, bytes: usize) {
        if bytes <= SMALL_BYTES {
            if self.allocations.get(&address).is_some_and(|content| content.len() <= bytes) {
                self.allocations.remove(&address);
                return;
            }
            self.demote(address);
        }
        let end = address + bytes as u64;
        while let Some((&start, entry)) = self.ranges.range(..end).next_back() {
            let (length, delivered) = (entry.content.len(), entry.delivered);
            if bytes == 0 || start + length as u64 <= address {
                break;
            }
            let head = (start < address).then(|| entry.content.part(0, (address - start) as usize));
            let tail = (start + length as u64 > end).then(|| entry.content.part((end - start) as usize, length));
            self.ranges.remove(&start);
            for (start, content) in [(start, head), (end, tail)] {
                if let Some(content) = content {
                    self.ranges.insert(start, Entry { content, delivered });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delivered(deferred: &mut Deferred, address: Address, bytes: usize) -> Vec<(Address, Content)> {
        let mut sent = Vec::new();
        let send = |start, content: &Content| {
            sent.insert(0, (start, content.clone()));
            Ok(())
        };
        deferred.deliver(address, bytes, send).unwrap();
        sent
    }

    #[test]
    fn an_overwritten_fill_is_never_delivered() {
        let mut deferred = Deferred::default();
        deferred.write(100, Content::Fill { value: 0, bytes: 40 });
        deferred.forget(100, 40);
        assert_eq!(delivered(&mut deferred, 0, 1000), []);
    }

    #[test]
    fn a_small_allocation_behaves_as_any_range() {
        let mut deferred = Deferred::default();
        for start in [256, 512, 768] {
            deferred.write_allocation(start, Content::Bytes([1, 2, 3][..].into()));
        }
        let mut target = [0; 2];
        assert!(deferred.read(257, &mut target) && target == [2, 3]);
        deferred.forget(256, 2);
        assert_eq!(delivered(&mut deferred, 256, 3), [(258, Content::Bytes([3][..].into()))]);
        deferred.forget(512, 3);
        deferred.demote_all();
        assert_eq!(delivered(&mut deferred, 0, 1000), [(768, Content::Bytes([1, 2, 3][..].into()))]);
    }

    #[test]
    fn a_write_inside_another_splits_it() {
        let mut deferred = Deferred::default();
        deferred.write(100, Content::Bytes([1, 2, 3, 4, 5][..].into()));
        deferred.write(101, Content::Fill { value: 9, bytes: 2 });
        let expected = [
            (100, Content::Bytes([1][..].into())),
            (101, Content::Fill { value: 9, bytes: 2 }),
            (103, Content::Bytes([4, 5][..].into())),
        ];
        assert_eq!(delivered(&mut deferred, 100, 5), expected);
        let mut target = [0; 5];
        assert!(deferred.read(100, &mut target) && target == [1, 9, 9, 4, 5]);
    }

    #[test]
    fn a_write_is_delivered_once_and_stays_readable() {
        let mut deferred = Deferred::default();
        deferred.write(100, Content::Bytes([1, 2, 3][..].into()));
        assert_eq!(delivered(&mut deferred, 103, 9), []);
        assert_eq!(delivered(&mut deferred, 102, 9).len(), 1);
        assert_eq!(delivered(&mut deferred, 100, 9), []);
        let mut target = [0; 2];
        assert!(deferred.read(101, &mut target) && target == [2, 3]);
        assert!(!deferred.read(102, &mut target));
    }
}
