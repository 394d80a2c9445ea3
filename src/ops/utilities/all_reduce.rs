//! The mean of arrays on several devices, as a reduce-scatter and then an all-gather.
//!
//! Each device averages one shard of the elements, and gets the other shards from its peers. Of n devices, each sends
//! and receives 2(n - 1)/n of an array, and all do so at once. The terms are added in the arrays' order, so the result
//! has the same bits as on one device.

use super::average::{concatenate, mean};
use super::copy::assign_anywhere;
use crate::array::{DType, Layout, Tensor};
use crate::device::{self, Device};
use crate::error::Result;
use crate::ops::perform;
use crate::{ensure, invalid};

const NAME: &str = "average";

/// A smaller copy is all latency.
const MIN_SHARD_BYTES: usize = 64 << 10;

/// Replaces each of `targets` with the mean of `arrays`. The elements pair up in c order.
pub fn propagate_mean(targets: &[Tensor], arrays: &[Tensor]) -> Result<()> {
    let first = arrays.first().ok_or_else(|| invalid!("needs at least one array"))?;
    let length = first.len();
    ensure!(targets.iter().chain(arrays).all(|array| array.len() == length), "the arrays differ in length");
    if length == 0 {
        return Ok(());
    }
    // A mean of 16-bit floats is summed in FLOAT, but need not travel so.
    let is_uniform = targets.iter().all(|target| target.dtype == first.dtype);
    let shards = reduce_scatter(arrays, if is_uniform { first.dtype } else { first.dtype.widened() })?;
    let devices = devices_of(targets);
    let wanted = devices.iter().flat_map(|&device| shards.iter().map(move |shard| (shard.clone(), device)));
    let gathered = Tensor::copy_all_to(wanted.collect())?;
    for (device, shards) in devices.into_iter().zip(gathered.chunks(shards.len())) {
        let whole = match shards {
            [only] => only.clone(),
            _ => {
                let layout = Layout::new(shards[0].dtype, &[length]);
                device::on(device, || concatenate(NAME, shards.iter().cloned().map(Ok), 0, layout))?
            }
        };
        let mut local = targets.iter().filter(|target| target.storage().device().id == device.id);
        local.try_for_each(|target| assign_anywhere(target, &whole))?;
    }
    Ok(())
}

/// The mean's consecutive parts, as vectors on different devices.
fn reduce_scatter(arrays: &[Tensor], dtype: DType) -> Result<Vec<Tensor>> {
    let (first, mut owners) = (&arrays[0], devices_of(arrays));
    let length = first.len();
    owners.truncate((first.checked_bytes()? / MIN_SHARD_BYTES).max(1));
    let flatten = |array: &Tensor| device::on(array.storage().device(), || perform(NAME, || array.flatten()));
    let vectors = arrays.iter().map(flatten).collect::<Result<Vec<_>>>()?;

    let mut wanted = Vec::new();
    for (index, &owner) in owners.iter().enumerate() {
        let [start, end] = [index, index + 1].map(|shards| length * shards / owners.len());
        for vector in &vectors {
            wanted.push((vector.narrow(0, start, end - start)?, owner));
        }
    }
    let terms = Tensor::copy_all_to(wanted)?;

    let average = |terms: &[Tensor]| {
        let shard = mean(NAME, terms.iter().cloned().map(Ok))?;
        perform(NAME, || shard.cast(dtype))
    };
    owners.iter().zip(terms.chunks(arrays.len())).map(|(owner, terms)| device::on(owner, || average(terms))).collect()
}

/// Each once.
fn devices_of(arrays: &[Tensor]) -> Vec<&'static Device> {
    let mut devices: Vec<_> = arrays.iter().map(|array| array.storage().device()).collect();
    devices.sort_by_key(|device| device.id);
    devices.dedup_by_key(|device| device.id);
    devices
}
