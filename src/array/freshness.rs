//! Which sides of a storage hold its current bytes.
//!
//! A thread that writes on the host takes no lock that an op takes, so the order of steps keeps its write from being
//! lost. It stores first, and then calls [`Freshness::try_mark_host_written`]. An op changes the state first, and then
//! uploads if the state was stale. So either the op's upload sees the store, or the writer sees the op's change: after
//! a read it makes the device side stale again, and after a write it fails, and stores on the device instead.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

const HOST: u64 = 1;
const DEVICE: u64 = 2;
/// The bits above the two flags count writes, so that a download can tell that one overtook it.
const WRITE: u64 = 4;

pub(super) struct Freshness(AtomicU64);

/// The state before a download.
#[derive(Clone, Copy)]
pub(super) struct Snapshot(u64);

fn written(old: u64, side: u64) -> u64 {
    (old & !(HOST | DEVICE)) + WRITE + side
}

impl Freshness {
    pub fn on_device() -> Self {
        Self(DEVICE.into())
    }

    pub fn on_both() -> Self {
        Self((HOST | DEVICE).into())
    }

    pub fn is_host_fresh(&self) -> bool {
        self.0.load(Acquire) & HOST != 0
    }

    pub fn is_device_fresh(&self) -> bool {
        self.0.load(Acquire) & DEVICE != 0
    }

    pub fn writes(&self) -> u64 {
        self.0.load(Acquire) / WRITE
    }

    pub fn mark_host_written(&self) {
        self.mark_written(HOST);
    }

    /// Returns false, and changes nothing, if the host side is stale.
    pub fn try_mark_host_written(&self) -> bool {
        self.0.fetch_update(AcqRel, Acquire, |old| (old & HOST != 0).then(|| written(old, HOST))).is_ok()
    }

    /// Returns whether the device side was stale.
    pub fn mark_device_written(&self) -> bool {
        self.mark_written(DEVICE) & DEVICE == 0
    }

    /// Returns whether the device side was stale.
    pub fn mark_device_fresh(&self) -> bool {
        !self.is_device_fresh() && self.0.fetch_or(DEVICE, AcqRel) & DEVICE == 0
    }

    pub fn mark_host_fresh(&self) {
        self.0.fetch_or(HOST, AcqRel);
    }

    /// `None` if the host side is fresh.
    pub fn start_download(&self) -> Option<Snapshot> {
        Some(Snapshot(self.0.load(Acquire))).filter(|state| state.0 & HOST == 0)
    }

    /// The host side stays stale if a write has overtaken the download.
    pub fn finish_download(&self, Snapshot(before): Snapshot) {
        let _ = self.0.compare_exchange(before, before | HOST, AcqRel, Acquire);
    }

    fn mark_written(&self, side: u64) -> u64 {
        self.0.fetch_update(AcqRel, Acquire, |old| Some(written(old, side))).unwrap_or_else(|old| old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_write_before_an_op_is_uploaded_and_one_after_it_is_refused() {
        let freshness = Freshness::on_both();
        assert!(freshness.try_mark_host_written());
        assert!(freshness.mark_device_written());
        assert!(!freshness.try_mark_host_written());
        assert!(freshness.is_device_fresh() && !freshness.is_host_fresh());
    }

    #[test]
    fn a_host_write_during_an_upload_calls_for_another() {
        let freshness = Freshness::on_both();
        freshness.mark_host_written();
        assert!(freshness.mark_device_fresh());
        assert!(freshness.try_mark_host_written());
        assert!(freshness.mark_device_fresh());
        assert!(!freshness.mark_device_fresh());
    }

    #[test]
    fn an_overtaken_download_leaves_the_host_side_stale() {
        let freshness = Freshness::on_device();
        let before = freshness.start_download().unwrap();
        freshness.mark_device_written();
        freshness.finish_download(before);
        assert!(!freshness.is_host_fresh());
    }
}
