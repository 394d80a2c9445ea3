//! Fills and small uploads, held back on the host until a kernel needs them.
//!
//! ND4J zeroes most arrays just before an op overwrites them, and uploads every scalar and list of axes only to read it
//! straight back. Remembering those writes by address saves their launches, and answers the reads with no wait.

use std::collections::BTreeMap;
use std::ops::Range;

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
    entries: BTreeMap<Address, Entry>,
    /// Some ranges between entries. Dropped scalars make the tree deep, and most arrays lie far from all of them.
    gaps: [Range<Address>; 8],
    next_gap: usize,
}

impl Deferred {
    pub fn write(&mut self, address: Address, content: Content) {
        self.forget(address, content.len());
        for gap in &mut self.gaps {
            if gap.start < address + content.len() as u64 && address < gap.end {
                *gap = 0..0;
            }
        }
        self.entries.insert(address, Entry { content, delivered: false });
    }

    /// Whether no entry touches the range.
    fn is_gap(&mut self, address: Address, bytes: usize) -> bool {
        let end = address.saturating_add(bytes as u64);
        if self.gaps.iter().any(|gap| gap.start <= address && end <= gap.end) {
            return true;
        }
        let before = self.entries.range(..end).next_back();
        let start = before.map_or(0, |(start, entry)| start + entry.content.len() as u64);
        if start <= address && bytes > SMALL_BYTES {
            self.gaps[self.next_gap] = start..self.entries.range(end..).next().map_or(Address::MAX, |(&next, _)| next);
            self.next_gap = (self.next_gap + 1) % self.gaps.len();
        }
        start <= address
    }

    /// Fills `target` and returns true if remembered writes cover it.
    pub fn read(&self, mut address: Address, mut target: &mut [u8]) -> bool {
        while !target.is_empty() {
            let Some((start, entry)) = self.entries.range(..=address).next_back() else { return false };
            let from = (address - start) as usize;
            if from >= entry.content.len() {
                return false;
            }
            let (covered, rest) = target.split_at_mut(target.len().min(entry.content.len() - from));
            match &entry.content {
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
        if self.is_gap(address, bytes) {
            return Ok(());
        }
        for (&start, entry) in self.entries.range_mut(..address.saturating_add(bytes as u64)).rev() {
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
        if self.is_gap(address, bytes) {
            return;
        }
        let end = address + bytes as u64;
        while let Some((&start, entry)) = self.entries.range(..end).next_back() {
            let (length, delivered) = (entry.content.len(), entry.delivered);
            if bytes == 0 || start + length as u64 <= address {
                break;
            }
            let head = (start < address).then(|| entry.content.part(0, (address - start) as usize));
            let tail = (start + length as u64 > end).then(|| entry.content.part((end - start) as usize, length));
            self.entries.remove(&start);
            for (start, content) in [(start, head), (end, tail)] {
                if let Some(content) = content {
                    self.entries.insert(start, Entry { content, delivered });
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
    fn a_write_into_a_known_gap_is_delivered() {
        let mut deferred = Deferred::default();
        assert_eq!(delivered(&mut deferred, 1000, 1000), []);
        deferred.write(1500, Content::Fill { value: 7, bytes: 4 });
        assert_eq!(delivered(&mut deferred, 1000, 500), []);
        assert_eq!(delivered(&mut deferred, 1000, 501), [(1500, Content::Fill { value: 7, bytes: 4 })]);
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
