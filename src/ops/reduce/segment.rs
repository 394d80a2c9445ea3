//! Reductions over the rows that share a segment's number.

use std::cell::OnceCell;

use super::histogram::length_to_hold;
use crate::array::{DType, Scalar, Shape, Tensor};
use crate::compute::index::occurrences;
use crate::compute::scatter::{Routes, Scatter};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};
use Reduction::*;

ops! {
    "segment_sum":                2 -> 1         => Composed(|call| sorted(call, Sum));
    "segment_mean":               2 -> 1         => Composed(|call| sorted(call, Mean));
    "segment_prod":               2 -> 1         => Composed(|call| sorted(call, Product));
    "segment_max":                2 -> 1         => Composed(|call| sorted(call, Max));
    "segment_min":                2 -> 1         => Composed(|call| sorted(call, Min));
    "unsorted_segment_sum":       2 -> 1         => Composed(|call| unsorted(call, Sum));
    "unsorted_segment_mean":      2 -> 1         => Composed(|call| unsorted(call, Mean));
    "unsorted_segment_sqrt_n":    2 -> 1         => Composed(|call| unsorted(call, SumOverRoot));
    "unsorted_segment_prod":      2 -> 1         => Composed(|call| unsorted(call, Product));
    "unsorted_segment_max":       2 -> 1         => Composed(|call| unsorted(call, Max));
    "unsorted_segment_min":       2 -> 1         => Composed(|call| unsorted(call, Min));
    "segment_sum_bp":             3 -> 2         => Composed(|call| gradients(call, Sum));
    "segment_mean_bp":            3 -> 2         => Composed(|call| gradients(call, Mean));
    "segment_prod_bp":            3 -> 2         => Composed(|call| gradients(call, Product));
    "segment_max_bp":             3 -> 2         => Composed(|call| gradients(call, Max));
    "segment_min_bp":             3 -> 2         => Composed(|call| gradients(call, Min));
    "unsorted_segment_sum_bp":    3 -> 2, ints 1 => Composed(|call| gradients(call, Sum));
    "unsorted_segment_mean_bp":   3 -> 2, ints 1 => Composed(|call| gradients(call, Mean));
    "unsorted_segment_sqrt_n_bp": 3 -> 2, ints 1 => Composed(|call| gradients(call, SumOverRoot));
    "unsorted_segment_prod_bp":   3 -> 2, ints 1 => Composed(|call| gradients(call, Product));
    "unsorted_segment_max_bp":    3 -> 2, ints 1 => Composed(|call| gradients(call, Max));
    "unsorted_segment_min_bp":    3 -> 2, ints 1 => Composed(|call| gradients(call, Min));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Sum,
    Mean,
    /// The sum over the square root of the number of rows.
    SumOverRoot,
    Product,
    Max,
    Min,
}

struct Segments {
    rows: Tensor,
    /// The segment of each row.
    ids: Tensor,
    count: usize,
    /// Whether the numbers are known never to fall.
    is_rising: bool,
    routes: OnceCell<Routes>,
}

impl Segments {
    fn of(call: &Call, count: usize) -> Result<Self> {
        let [x, ids] = call.take()?;
        let rows = if x.rank() == 0 { x.unsqueeze(0)? } else { x.clone() };
        ensure!(ids.len() == rows.shape[0], "needs a segment for each row of {x}, but got {ids}");
        Ok(Self { rows, ids: ids.flatten()?, count, is_rising: false, routes: OnceCell::new() })
    }

    fn reduced_shape(&self) -> Shape {
        [self.count].iter().chain(&self.rows.shape[1..]).copied().collect()
    }

    /// Applies the rows of `values` to rows that start as `initial`.
    fn combined(&self, values: &Tensor, steps: &[Scatter], initial: Scalar, dtype: DType) -> Result<Tensor> {
        let result = Tensor::full(dtype, &self.reduced_shape(), initial)?;
        let routes = match self.routes.get() {
            Some(routes) => routes,
            None => {
                let make = if self.is_rising { Routes::rising } else { Routes::sorted };
                let routes = make(&self.ids, self.count, &result)?;
                self.routes.get_or_init(|| routes)
            }
        };
        steps.iter().try_for_each(|step| step.by(routes, &result, values))?;
        Ok(result)
    }

    fn sizes(&self) -> Result<Tensor> {
        occurrences(&self.ids, self.count)
    }

    /// `no_extreme` is the maximum or minimum of a segment without rows.
    fn reduced(&self, reduction: Reduction, no_extreme: Scalar) -> Result<Tensor> {
        let rows = &self.rows;
        let dtype = self.rows.dtype;
        let result = match reduction {
            Sum => self.combined(rows, &[Scatter::Add], 0.into(), dtype)?,
            Mean | SumOverRoot => {
                let totals = self.combined(rows, &[Scatter::Add], 0.into(), dtype.widened())?;
                averaged(&totals, &self.sizes()?, reduction)?
            }
            Product => self.combined(rows, &[Scatter::Multiply], 1.into(), dtype)?,
            // Starting from any one of a segment's own rows cannot change its maximum or minimum.
            Max => self.combined(rows, &[Scatter::Assign, Scatter::Maximum], no_extreme, dtype)?,
            Min => self.combined(rows, &[Scatter::Assign, Scatter::Minimum], no_extreme, dtype)?,
        };
        result.with_order(rows.order).cast(dtype)
    }

    /// For each element, the product of the others in its segment. Zeros cannot be divided out, so they are counted.
    fn other_factors(&self) -> Result<Tensor> {
        let is_zero = self.rows.equal(0)?;
        let factors = is_zero.choose(1, &self.rows)?;
        let zeros = self.combined(&is_zero, &[Scatter::Add], 0.into(), DType::F32)?.gather(0, &self.ids)?;
        let products = self.combined(&factors, &[Scatter::Multiply], 1.into(), factors.dtype.widened())?;
        zeros.equal(&is_zero)?.choose(&products.gather(0, &self.ids)?.div(&factors)?, 0)
    }
}

/// Divides each row by the size of its segment, or by the root of that.
fn averaged(rows: &Tensor, sizes: &Tensor, reduction: Reduction) -> Result<Tensor> {
    let sizes = sizes.maximum(1)?;
    let divisors = if reduction == Mean { sizes } else { sizes.cast(DType::F64)?.sqrt()? };
    rows.div(&(1..rows.rank()).try_fold(divisors, |divisors, axis| divisors.unsqueeze(axis))?)
}

/// For a vector of integers. It waits for the GPU unless the host has them.
pub fn never_falls(numbers: &Tensor) -> Result<bool> {
    let steps = numbers.len().saturating_sub(1);
    Ok(match numbers.known_values() {
        Some(known) => known.is_sorted_by_key(|number| number.to::<i64>()),
        None => {
            steps == 0 || !numbers.narrow(0, 1, steps)?.less(&numbers.narrow(0, 0, steps)?)?.total()?.item::<bool>()?
        }
    })
}

/// The numbers must not fall, and the last decides how many segments there are.
fn sorted(call: &Call, reduction: Reduction) -> Result<Tensors> {
    let segments = Segments::of(call, length_to_hold(call.input(1)?)?)?;
    let ids = &segments.ids;
    ensure!(never_falls(ids)?, "the segments {ids} must be in rising order; the unsorted op takes any order");
    Ok(vec![Segments { is_rising: true, ..segments }.reduced(reduction, 0.into())?])
}

/// The number of segments is the third input or an integer argument.
fn unsorted(call: &Call, reduction: Reduction) -> Result<Tensors> {
    let count = call.optional(2).map_or_else(|| call.int(0), Tensor::item)?;
    ensure!(count >= 0, "the number of segments cannot be negative, but is {count}");
    let segments = Segments::of(call, count as usize)?;
    let [least, greatest] = symmetric_range(segments.rows.dtype);
    Ok(vec![segments.reduced(reduction, if reduction == Max { least } else { greatest })?])
}

/// The lowest and the highest finite value of a type. The lowest is minus the highest, or zero for an unsigned type.
fn symmetric_range(dtype: DType) -> [Scalar; 2] {
    let all_ones = u64::MAX >> (64 - 8 * dtype.size());
    if dtype.is_float() {
        let below_infinity = Scalar::Real(f64::INFINITY).bits(dtype) - 1;
        let greatest: f64 = Scalar::decode(dtype, &below_infinity.to_le_bytes()).to();
        [-greatest, greatest].map(Scalar::Real)
    } else if dtype.is_unsigned() {
        [0, all_ones].map(Scalar::Unsigned)
    } else {
        [-1, 1].map(|sign| Scalar::Signed(sign * (all_ones / 2) as i64))
    }
}

/// The second output is the segments' numbers. Rows that tie for an extreme each get the whole gradient.
fn gradients(call: &Call, reduction: Reduction) -> Result<Tensors> {
    let [x, ids, gradient] = call.take()?;
    let gradient = if gradient.rank() == 0 { gradient.unsqueeze(0)? } else { gradient.clone() };
    let segments = Segments::of(call, gradient.shape[0])?;
    gradient.expect_shape("the gradient", &segments.reduced_shape())?;
    let spread = |per_segment: &Tensor| per_segment.gather(0, &segments.ids);
    let result = match reduction {
        Sum => spread(&gradient)?,
        Mean | SumOverRoot if segments.count > ids.len() => {
            averaged(&spread(&gradient)?, &spread(&segments.sizes()?)?, reduction)?
        }
        Mean | SumOverRoot => spread(&averaged(&gradient, &segments.sizes()?, reduction)?)?,
        Product => segments.other_factors()?.mul(&spread(&gradient)?)?,
        Max | Min => {
            let extremes = spread(&segments.reduced(reduction, 0.into())?)?;
            segments.rows.equal(&extremes)?.choose(&spread(&gradient)?, 0)?
        }
    };
    Ok(vec![result.reshape(&x.shape)?.with_order(x.order).cast(x.dtype)?, ids.clone()])
}
