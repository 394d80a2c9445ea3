//! Ops that find equal values, by sorting. Their results keep the order of the input.

use crate::array::{DType, Layout, Tensor};
use crate::compute::count::occurrences;
use crate::compute::scan::Scan;
use crate::compute::scatter::Scatter;
use crate::compute::sort::{Sort, Sorted};
use crate::compute::{Fold, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "unique":             1 -> 2 => Composed(unique);
    "unique_with_counts": 1 -> 3 => Composed(unique_with_counts);
    "listdiff":           2 -> 2 => Composed(difference);
}

/// For each element of a vector, the position of the first that equals it. A NaN equals only itself.
fn first_occurrences(x: &Tensor) -> Result<Tensor> {
    let Sorted { values, positions } = Sort::Ascending.with_positions(x, 0)?;
    let length = x.len();
    let steps = length.saturating_sub(1);
    let runs = Tensor::zeros(DType::I64, &[length])?;
    let changes = values.narrow(0, 1, steps)?.not_equal(&values.narrow(0, 0, steps)?)?;
    Scan::SUM.write(&changes, 0, &runs.narrow(0, 1, steps)?)?;

    let earliest = Tensor::full(DType::I64, &[length], length)?;
    let firsts = Tensor::empty(DType::I64, &[length])?;
    Scatter::Minimum.along(&earliest, 0, &runs, &positions)?;
    Scatter::Assign.along(&firsts, 0, &positions, &earliest.gather(0, &runs)?)?;
    Ok(firsts)
}

/// Where a vector of BOOL is true.
fn positions_of(mask: &Tensor) -> Result<Tensor> {
    let count = Reduce::new(Fold::Sum).of(Term::NonZero).run(mask, &[0], false)?.item()?;
    Ok(Sort::Descending.first(mask, 0, count)?.positions)
}

/// The distinct values, and for each element its place among them.
fn distinct(x: &Tensor) -> Result<[Tensor; 2]> {
    let x = x.flatten()?;
    let firsts = first_occurrences(&x)?;
    let is_first = firsts.equal(&Tensor::sequence(DType::I64, x.len(), 0, 1)?)?;
    let places = Scan::SUM.exclusive(true).run(&is_first.cast(DType::I64)?, 0)?;
    Ok([x.gather(0, &positions_of(&is_first)?)?, places.gather(0, &firsts)?])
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

/// The elements of the first vector that the second lacks, and their positions.
fn difference(call: &Call) -> Result<Tensors> {
    let [x, unwanted] = call.take()?;
    let [length] = x.dims("the values")?;
    let [skipped] = unwanted.dims("the values to remove")?;
    ensure!(x.dtype == unwanted.dtype, "cannot remove {unwanted} from {x}: their types must be equal");
    let firsts = first_occurrences(&Tensor::joined(&[unwanted.clone(), x.clone()], 0)?)?;
    let positions = positions_of(&firsts.narrow(0, skipped, length)?.greater_or_equal(skipped)?)?;
    Ok(vec![x.gather(0, &positions)?, positions])
}
