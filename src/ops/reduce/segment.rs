//! Reductions over the rows that share a segment's number.

use std::borrow::Cow;

use smallvec::smallvec;

use crate::array::{DType, Layout, Scalar, Shape, Tensor};
use crate::compute::Map;
use crate::compute::formula::{Divide, Multiply, Select};
use crate::compute::index::{gather, occurrences};
use crate::compute::launch::{copy_if_overlapping, real_type};
use crate::compute::scatter::{Outcome, Routes, Scatter};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, ops, shapes};
use crate::ops::index::gather::gather_into;
use Reduction::*;

ops! {
    "segment_sum":                2 -> 1         => Sorted(Sum);
    "segment_mean":               2 -> 1         => Sorted(Mean);
    "segment_prod":               2 -> 1         => Sorted(Product);
    "segment_max":                2 -> 1         => Sorted(Max);
    "segment_min":                2 -> 1         => Sorted(Min);
    "unsorted_segment_sum":       2 -> 1         => Unsorted(Sum);
    "unsorted_segment_mean":      2 -> 1         => Unsorted(Mean);
    "unsorted_segment_sqrt_n":    2 -> 1         => Unsorted(SumOverRoot);
    "unsorted_segment_prod":      2 -> 1         => Unsorted(Product);
    "unsorted_segment_max":       2 -> 1         => Unsorted(Max);
    "unsorted_segment_min":       2 -> 1         => Unsorted(Min);
    "segment_sum_bp":             3 -> 2         => Gradients(Sum);
    "segment_mean_bp":            3 -> 2         => Gradients(Mean);
    "segment_prod_bp":            3 -> 2         => Gradients(Product);
    "segment_max_bp":             3 -> 2         => Gradients(Max);
    "segment_min_bp":             3 -> 2         => Gradients(Min);
    "unsorted_segment_sum_bp":    3 -> 2, ints 1 => Gradients(Sum);
    "unsorted_segment_mean_bp":   3 -> 2, ints 1 => Gradients(Mean);
    "unsorted_segment_sqrt_n_bp": 3 -> 2, ints 1 => Gradients(SumOverRoot);
    "unsorted_segment_prod_bp":   3 -> 2, ints 1 => Gradients(Product);
    "unsorted_segment_max_bp":    3 -> 2, ints 1 => Gradients(Max);
    "unsorted_segment_min_bp":    3 -> 2, ints 1 => Gradients(Min);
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

impl Reduction {
    /// `no_extreme` is the maximum or minimum of a segment without rows.
    fn write(self, routes: &Routes, rows: &Tensor, no_extreme: Scalar, output: &Tensor) -> Result<()> {
        let (step, outcome, without_rows) = match self {
            Sum => (Scatter::Add, Outcome::Reduced, 0.into()),
            Mean => (Scatter::Add, Outcome::Mean, 0.into()),
            SumOverRoot => (Scatter::Add, Outcome::OverRoot, 0.into()),
            Product => (Scatter::Multiply, Outcome::Reduced, 1.into()),
            Max => (Scatter::Maximum, Outcome::Reduced, no_extreme),
            Min => (Scatter::Minimum, Outcome::Reduced, no_extreme),
        };
        output.fill(without_rows)?;
        step.by(routes, outcome, output, rows)
    }
}

struct Segments {
    rows: Tensor,
    /// The segment of each row.
    ids: Tensor,
    count: usize,
}

impl Segments {
    fn of(call: &Call, count: usize) -> Result<Self> {
        let [x, ids] = call.take()?;
        let rows = as_rows(x)?;
        ensure!(ids.len() == rows.shape[0], "needs a segment for each row of {x}, but got {ids}");
        Ok(Self { rows, ids: ids.flatten()?, count })
    }

    /// The same, out of the way of an output.
    fn apart_from(self, output: &Tensor) -> Result<Self> {
        let [rows, ids] = [&self.rows, &self.ids].map(|input| copy_if_overlapping(input, output).map(Cow::into_owned));
        Ok(Self { rows: rows?, ids: ids?, ..self })
    }

    fn reduced_layout(&self, dtype: DType) -> Layout {
        let shape: Shape = [self.count].iter().chain(&self.rows.shape[1..]).copied().collect();
        Layout::ordered(dtype, &shape, self.rows.order)
    }

    /// A row for each segment, from `values`, which have the shape of the rows.
    fn reduced(&self, reduction: Reduction, routes: &Routes, values: &Tensor) -> Result<Tensor> {
        let result = Tensor::allocate(self.reduced_layout(self.rows.dtype.widened()))?;
        reduction.write(routes, values, 0.into(), &result).map(|()| result)
    }

    /// Gives each row what its segment has.
    fn spread(&self, per_segment: &Tensor) -> Result<Tensor> {
        let result = Tensor::allocate(self.rows.like(per_segment.dtype))?;
        gather(per_segment, 0, &self.ids, &result).map(|()| result)
    }

    /// What a mean of this kind divides each segment by, in a shape that broadcasts against the rows.
    fn divisors(&self, reduction: Reduction, dtype: DType) -> Result<Tensor> {
        let sizes = occurrences(&self.ids, self.count)?.cast(real_type(dtype))?.maximum(1)?;
        let divisors = if reduction == Mean { sizes } else { sizes.sqrt()? };
        (1..self.rows.rank()).try_fold(divisors, |divisors, axis| divisors.unsqueeze(axis))
    }

    /// For each element, the product of the others in its segment. Zeros cannot be divided out, so they are counted.
    fn other_factors(&self, routes: &Routes) -> Result<Tensor> {
        let is_zero = self.rows.equal(0)?;
        let factors = is_zero.choose(1, &self.rows)?;
        let zeros = self.spread(&self.reduced(Sum, routes, &is_zero)?)?;
        let products = self.spread(&self.reduced(Product, routes, &factors)?)?;
        zeros.equal(&is_zero)?.choose(&products.div(&factors)?, 0)
    }
}

fn as_rows(x: &Tensor) -> Result<Tensor> {
    if x.rank() == 0 { x.unsqueeze(0) } else { Ok(x.clone()) }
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
struct Sorted(Reduction);

impl Body for Sorted {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let segments = Segments::of(call, 0)?;
        let last: i64 =
            segments.ids.len().checked_sub(1).map_or(Ok(-1), |last| segments.ids.select(0, last)?.item())?;
        let count = usize::try_from(last).map_or(0, |last| last + 1);
        Ok(smallvec![Segments { count, ..segments }.reduced_layout(call.input(0)?.dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let output = &outputs[0];
        let Segments { rows, ids, count } = Segments::of(call, output.shape[0])?.apart_from(output)?;
        ensure!(never_falls(&ids)?, "the segments {ids} must be in rising order; the unsorted op takes any order");
        self.0.write(&Routes::rising(&ids, count, output)?, &rows, 0.into(), output)
    }
}

/// The number of segments is the third input or an integer argument.
struct Unsorted(Reduction);

impl Body for Unsorted {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let count = call.optional(2).map_or_else(|| call.int(0), Tensor::item)?;
        ensure!(count >= 0, "the number of segments cannot be negative, but is {count}");
        Ok(smallvec![Segments::of(call, count as usize)?.reduced_layout(call.input(0)?.dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let output = &outputs[0];
        let Segments { rows, ids, count } = Segments::of(call, output.shape[0])?.apart_from(output)?;
        let [least, greatest] = symmetric_range(rows.dtype);
        let no_extreme = if self.0 == Max { least } else { greatest };
        self.0.write(&Routes::sorted(&ids, count, output)?, &rows, no_extreme, output)
    }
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
struct Gradients(Reduction);

impl Body for Gradients {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_inputs::<2>(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (ids, gradient, output) = (call.input(1)?, as_rows(call.input(2)?)?, &as_rows(&outputs[0])?);
        let ids = copy_if_overlapping(ids, output)?;
        let segments = Segments::of(call, gradient.shape[0])?.apart_from(output)?;
        gradient.expect_shape("the gradient", &segments.reduced_layout(gradient.dtype).shape)?;
        let routes = || Routes::sorted(&segments.ids, segments.count, output);
        match self.0 {
            Sum => gather_into(&gradient, 0, &segments.ids, output),
            Mean | SumOverRoot => {
                let divisors = segments.divisors(self.0, gradient.dtype)?;
                if segments.count > ids.len() {
                    let divisors = divisors.gather(0, &segments.ids)?;
                    Map::new(Divide).of(&segments.spread(&gradient)?).of(&divisors).write(output)
                } else {
                    gather_into(&gradient.div(&divisors)?, 0, &segments.ids, output)
                }
            }
            Product => {
                let others = segments.other_factors(&routes()?)?;
                Map::new(Multiply).of(&others).of(&segments.spread(&gradient)?).write(output)
            }
            Max | Min => {
                let extremes = segments.spread(&segments.reduced(self.0, &routes()?, &segments.rows)?)?;
                Map::new(Select)
                    .of(&segments.rows.equal(&extremes)?)
                    .of(&segments.spread(&gradient)?)
                    .of(0)
                    .write(output)
            }
        }?;
        outputs[1].assign(&ids)
    }
}
