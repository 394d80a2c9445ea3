//! The catalogue. Every op is one row of a table, in the file of its family.
//!
//! ND4J has two kinds of op. [`custom`] ops are found by the hash of their name and calculate their output shapes;
//! their rows are under `array` and `network`. [`legacy`] ops are found by family and number, and Java shapes their
//! output.

mod array;
pub mod blas;
pub mod custom;
pub mod legacy;
#[cfg(test)]
mod manual;
mod network;
pub mod utilities;

use crate::array::{Tensor, peer_copies};
use crate::device::{self, profile};
use crate::error::{Error, Result};
use crate::settings;

/// Runs one op: under the device's lock, so that its launches stay together, and with its name on any error.
pub fn perform<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    tracing::trace!(op = name);
    let run = || {
        let queue = device::queue()?;
        let (result, device) = (profile::op(name, &queue, body), queue.device);
        let result = queue.finish().and(result)?;
        if device::has_several() {
            write_back_peer_copies()?;
        }
        if settings::get()?.sync {
            device.flush_and_sync()?;
        }
        Ok(result)
    };
    run().map_err(|error: Error| error.within(name))
}

/// Writes the outputs that live on other devices. Only their elements are written: the gaps may be another thread's.
fn write_back_peer_copies() -> Result<()> {
    let write_back = |(original, copy): (Tensor, Tensor)| {
        device::on(original.storage().device(), || original.assign(&copy.copy_span_to_current_device()?))
    };
    peer_copies::take_written()?.into_iter().try_for_each(write_back)
}
