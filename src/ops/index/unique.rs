//! Ops that find equal values. Their results keep the order of the input.

use crate::array::{DType, Layout, Tensor};
use crate::compute::compact::positions;
use crate::compute::index::occurrences;
use crate::compute::scan::Scan;
use crate::compute::search::Haystack;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "unique":             1 -> 2 => Composed(unique);
    "unique_with_counts": 1 -> 3 => Composed(unique_with_counts);
    "listdiff":           2 -> 2 => Composed(difference);
}

/// The distinct values, and for each element its place among them.
fn distinct(x: &Tensor) -> Result<[Tensor; 2]> {
    let x = x.flatten()?;
    let found = Haystack::of(&x)?.first_positions(&x)?;
    let own = Tensor::sequence(DType::I32, x.len(), 0, 1)?;
    // A NaN is not found, and so is the first of its kind.
    let firsts = found.minimum(&own)?;
    let is_first = firsts.equal(&own)?;
    let places = Tensor::empty(DType::I64, &x.shape)?;
    Scan::SUM.exclusive(true).write(&is_first, 0, &places)?;
    let places = places.gather(0, &firsts)?;
    Ok([x.gather(0, &positions(&is_first)?)?, places])
}

fn unique(call: &Call) -> Result<Tensors> {
    let [values, places] = distinct(call.input(0)?)?;
    Ok(vec![if values.is_empty() { Tensor::allocate(Layout::shapeless(values.dtype))? } else { values }, places])
}

fn unique_with_counts(call: &Call) -> Result<Tensors> {
    let [values, places] = distinct(call.input(0)?)?;
    let counts = occurrences(&places, values.len())?;
    Ok(vec![values, places, counts])
}

/// Whether each element of the first vector is absent from the second. The shorter one is indexed, since its table is
/// the more likely to stay in the cache.
fn is_absent(x: &Tensor, others: &Tensor) -> Result<Tensor> {
    if others.len() <= x.len() {
        return Haystack::of(others)?.first_positions(x)?.equal(others.len());
    }
    let haystack = Haystack::of(x)?;
    let hits = occurrences(&haystack.first_positions(others)?, x.len() + 1)?;
    hits.select(0, x.len())?.fill(0)?;
    hits.gather(0, &haystack.first_positions(x)?)?.equal(0)
}

/// The elements of the first vector that the second lacks, and their positions.
fn difference(call: &Call) -> Result<Tensors> {
    let [x, unwanted] = call.take()?;
    x.dims::<1>("the values")?;
    unwanted.dims::<1>("the values to remove")?;
    ensure!(x.dtype == unwanted.dtype, "cannot remove {unwanted} from {x}: their types must be equal");
    let kept = positions(&is_absent(x, unwanted)?)?;
    Ok(vec![x.gather(0, &kept)?, kept])
}
