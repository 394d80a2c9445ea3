//! Direct access from one GPU to another's memory, over NVLink or PCIe.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Device;
use crate::cuda::driver::{CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, has_status, query};
use crate::error::Result;
use crate::settings;

/// Whether each pair that has been tried is linked, by the two numbers in rising order.
static LINKS: Mutex<BTreeMap<[usize; 2], bool>> = Mutex::new(BTreeMap::new());

impl Device {
    pub fn can_access(&self, peer: &Device) -> Result<bool> {
        let driver = self.context.driver;
        // SAFETY: both handles came from the driver, and the result is written to a live integer.
        Ok(query(|answer| unsafe { driver.cuDeviceCanAccessPeer(answer, self.handle, peer.handle) })? != 0)
    }

    /// Lets the two reach each other where the driver allows, and says whether they can. It may leave either context
    /// current. A link slows every later allocation, so it is made only for a pair that exchanges data.
    pub fn link_with(&self, peer: &Device) -> bool {
        let pair = [self.id.min(peer.id), self.id.max(peer.id)];
        *LINKS.lock().entry(pair).or_insert_with(|| {
            let route = match self.try_link(peer) {
                Ok(true) => return true,
                Ok(false) => "they have no peer access".into(),
                Err(error) => error.to_string(),
            };
            tracing::info!("Copies between GPUs {} and {} go through the host's memory: {route}", pair[0], pair[1]);
            false
        })
    }

    fn try_link(&self, peer: &Device) -> Result<bool> {
        let is_possible = settings::get()?.peer_access && self.can_access(peer)? && peer.can_access(self)?;
        if is_possible {
            self.enable_access_to(peer)?;
            peer.enable_access_to(self)?;
        }
        Ok(is_possible)
    }

    fn enable_access_to(&self, peer: &Device) -> Result<()> {
        self.enter()?;
        // SAFETY: contexts are never destroyed, and 0 is the only valid value of the flags.
        match unsafe { self.context.driver.cuCtxEnablePeerAccess(peer.context.handle, 0) } {
            // Other libraries in the process share our contexts.
            Err(error) if has_status(&error, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) => Ok(()),
            outcome => outcome,
        }
    }
}
