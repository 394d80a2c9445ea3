//! The steps of Barnes-Hut t-SNE and of nearest-neighbour search.

use rustc_hash::FxHashMap;

use crate::array::{DType, Layout, Tensor};
use crate::compute::index::runs;
use crate::compute::scatter::{Outcome, Routes, Scatter};
use crate::compute::{Fold, Reduce, Term, on_host};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, OnHost, Tensors, ops};
use crate::ops::index::gather::as_indices;
use crate::ops::reduce::segment::never_falls;

ops! {
    "barnes_edge_forces": 4 -> 1, ints 1 => Composed(edge_forces);
    "barnes_gains":       3 -> 1, in_place => Composed(gains);
    "barnes_symmetrized": 3 -> 3, ints -1 => OnHost(Composed(symmetrise));
    "cell_contains":      3 -> 1, ints 1 => Composed(cell_contains);
    "knn_mindistance":    3 -> 1 => Composed(distance_to_box);
}

/// A sparse square matrix in compressed rows: the first three inputs are where each row starts, the columns and the
/// values. The integer argument is the number of rows.
struct Edges {
    row_count: usize,
    /// The row of each entry.
    owners: Tensor,
    columns: Tensor,
    values: Tensor,
}

impl Edges {
    fn of(call: &Call) -> Result<Self> {
        let [starts, columns, values] = call.take()?;
        let count = if call.ints.is_empty() { starts.len().saturating_sub(1) } else { call.size(0, "the row count")? };
        ensure!(count < starts.len(), "{count} rows need one start more than that, but the starts are {starts}");
        let starts = as_indices(&starts.flatten()?.narrow(0, 0, count + 1)?)?;
        let most = columns.len().min(values.len());
        let [first, last] = [starts.select(0, 0)?.item::<usize>()?, starts.select(0, count)?.item()?];
        let is_valid = first == 0 && last <= most && never_falls(&starts)?;
        ensure!(is_valid, "the rows' starts must rise from 0 to at most {most}, the number of entries");
        let used = |entries: &Tensor| entries.flatten()?.narrow(0, 0, last);
        let owners = runs(&starts.narrow(0, 1, count)?, last)?;
        Ok(Self { row_count: count, owners, columns: used(columns)?, values: used(values)? })
    }
}

/// The pull on each point of the fourth input from its neighbours.
fn edge_forces(call: &Call) -> Result<Tensors> {
    let edges = Edges::of(call)?;
    let points = call.input(3)?;
    points.dims::<2>("the points")?;
    let owners = &edges.owners;
    let offsets = points.gather(0, owners)?.sub(&points.gather(0, &edges.columns)?)?;
    let spreads = Reduce::new(Fold::Sum).of(Term::Square).run(&offsets, &[1], true)?.add(1)?;
    let pulls = offsets.mul(&edges.values.unsqueeze(1)?.div(&spreads)?)?;
    let forces = Tensor::zeros(points.dtype, &points.shape)?;
    Scatter::Add.by(&Routes::rising(owners, points.shape[0], &forces)?, Outcome::Updated, &forces, &pulls)?;
    Ok(vec![forces])
}

/// A step size grows where the gradient and the last step differ in sign, and shrinks elsewhere.
fn gains(call: &Call) -> Result<Tensors> {
    let [gains, gradient, step] = call.take()?;
    gradient.expect_shape("the gradient", &gains.shape)?;
    step.expect_shape("the last step", &gains.shape)?;
    let differs = gradient.sign()?.not_equal(&step.sign()?)?;
    Ok(vec![differs.choose(&gains.add(0.2)?, &gains.mul(0.8)?)?.maximum(0.01)?.with_order(gains.order)])
}

/// The rows of the mean of a matrix and its transpose. Each lists its entries in the order in which they are first met.
fn symmetric_rows(count: usize, entries: impl Iterator<Item = (usize, (i64, f64))>) -> Result<Vec<Vec<(i64, f64)>>> {
    let mut rows = vec![Vec::new(); count];
    let mut places = FxHashMap::default();
    for (row, (column, value)) in entries {
        ensure!((0..count as i64).contains(&column), "column {column} is outside a matrix of {count} rows");
        for (row, column) in [(row, column), (column as usize, row as i64)] {
            let place = *places.entry((row, column)).or_insert_with(|| {
                rows[row].push((column, 0.0));
                rows[row].len() - 1
            });
            rows[row][place].1 += value / 2.0;
        }
    }
    Ok(rows)
}

fn symmetrise(call: &Call) -> Result<Tensors> {
    let edges = Edges::of(call)?;
    let entries = edges.columns.to_vec::<i64>()?.into_iter().zip(edges.values.to_vec::<f64>()?);
    let entries = edges.owners.to_vec::<usize>()?.into_iter().zip(entries);
    let rows = on_host::run(|| symmetric_rows(edges.row_count, entries))??;
    let ends = rows.iter().scan(0, |end, row| Some(std::mem::replace(end, *end + row.len()) + row.len()));
    let starts: Vec<_> = [0].into_iter().chain(ends).collect();
    let (columns, values): (Vec<_>, Vec<_>) = rows.into_iter().flatten().unzip();
    let index_type = call.input(0)?.dtype;
    Ok(vec![
        Tensor::from_values(index_type, &[1, starts.len()], &starts)?,
        Tensor::from_values(index_type, &[1, columns.len()], &columns)?,
        Tensor::from_values(edges.values.dtype, &[1, values.len()], &values)?,
    ])
}

/// Whether a box, given by its centre and half-widths, holds a point. The integer argument counts the coordinates.
fn cell_contains(call: &Call) -> Result<Tensors> {
    let count = call.size(0, "the number of coordinates")?;
    let [centre, reach, point] = call.take()?.map(|input| input.flatten()?.narrow(0, 0, count));
    let centre = centre?;
    let reach = reach?;
    let point = point?;
    let is_outside = point.less(&centre.sub(&reach)?)?.maximum(&point.greater(&centre.add(&reach)?)?)?;
    Ok(vec![is_outside.cast(DType::I64)?.total()?.equal(0)?])
}

/// From a point to the nearest point between two corners.
fn distance_to_box(call: &Call) -> Result<Tensors> {
    let [point, low, high] = call.take()?;
    let is_alike = low.len() == point.len() && high.len() == point.len();
    ensure!(is_alike, "the point {point} and the corners {low} and {high} must have one length");
    let (point, distance) = (point.flatten()?, Tensor::allocate(Layout::new(point.dtype, &[]))?);
    let nearest = point.maximum(&low.flatten()?)?.minimum(&high.flatten()?)?;
    Reduce::new(Fold::Sum).of(Term::SquaredDifference).root().write_pairs(&point, Some(&nearest), &[0], &distance)?;
    Ok(vec![distance])
}
