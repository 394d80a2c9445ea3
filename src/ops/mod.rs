//! The catalogue. Every op is one row of a table, in the folder of its family.
//!
//! ND4J has two kinds of op. Custom ops are found by the hash of their name and calculate their output shapes;
//! [`framework`] holds what they share. [`legacy`] ops are found by family and number, and Java shapes their output.

mod conv;
mod create;
mod elementwise;
pub mod framework;
mod graph;
mod image;
mod index;
pub mod legacy;
pub mod linalg;
mod loss;
#[cfg(test)]
mod manual;
mod nn;
mod reduce;
mod rnn;
mod shape;
mod strings;
mod training;
pub mod utilities;

use crate::array::{Tensor, escapes, peer_copies};
use crate::error::{Error, Result};
use crate::{device, queue};

/// Runs one op: with the device's queue open, so that its work stays together, and with its name on any error.
pub fn perform<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    tracing::trace!(op = name);
    let run = || {
        let result = queue::op_scope(name, || {
            let result = body();
            escapes::write_back().and(result)
        })?;
        if device::has_several() {
            write_back_peer_copies()?;
        }
        Ok(result)
    };
    run().map_err(|error: Error| error.within(name))
}

/// Writes the outputs that live on other devices. Only their elements are written: the gaps may be another thread's.
fn write_back_peer_copies() -> Result<()> {
    let write_back = |(original, copy): (Tensor, Tensor)| utilities::copy::assign_anywhere(&original, &copy);
    peer_copies::take_written()?.into_iter().try_for_each(write_back)
}
