//! The gradients of the reductions. The inputs are x, the gradient of the result, and perhaps the axes.

use super::reductions::{NORM_2, is_unbiased};
use crate::array::{Axes, DType, Tensor};
use crate::compute::formula::{Equal, Multiply, SafeDivide, Select, TimesDeviation, TimesSign};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Fold, Map, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "reduce_sum_bp":      -1 -> 1 => Spread(|sum, output| output.assign(&sum.gradient));
    "reduce_mean_bp":     -2 -> 1 => Spread(|mean, output| output.assign(&mean.wide_gradient()?.div(mean.terms())?));
    "reduce_prod_bp":     -1 -> 1 => Spread(product);
    "reduce_max_bp":      -1 -> 1 => Spread(|max, output| max.route(Reduce::new(Fold::ArgMax), &max.gradient, output));
    "reduce_min_bp":      -1 -> 1 => Spread(|min, output| min.route(Reduce::new(Fold::ArgMin), &min.gradient, output));
    "reduce_norm1_bp":    -1 -> 1 => Spread(norm_1);
    "reduce_norm2_bp":    -1 -> 1 => Spread(norm_2);
    "reduce_norm_max_bp": -1 -> 1 => Spread(norm_max);
    "reduce_sqnorm_bp":   -1 -> 1 => Spread(squared_norm);
    "reduce_variance_bp": -1 -> 1 => Spread(variance);
    "reduce_stdev_bp":    -1 -> 1 => Spread(standard_deviation);
    "reduce_dot_bp":      -1 -> 2 => Direct(shapes::like_inputs::<2>, dot);
}

/// The operands of a reduction's backward pass.
struct Reduced<'a> {
    x: &'a Tensor,
    axes: Axes,
    /// With the reduced axes kept, so that it broadcasts against x.
    gradient: Tensor,
    is_unbiased: bool,
}

impl<'a> Reduced<'a> {
    /// `at` is the index of the gradient among the inputs.
    fn of(call: &Call<'a>, at: usize) -> Result<Self> {
        let x = call.input(0)?;
        let gradient = call.input(at)?;
        let axes = call.axes(at + 1, x)?;
        let shape = x.reduced_shape(&axes, true);
        ensure!(
            gradient.len() == 1 || gradient.len() == shape.iter().product::<usize>(),
            "reducing {x} over axes {axes:?} gives shape {shape:?}, but the gradient is {gradient}"
        );
        let gradient = gradient.reshape(if gradient.len() == 1 { &[] } else { &shape })?;
        Ok(Self { x, axes, gradient, is_unbiased: is_unbiased(call) })
    }

    /// The number of elements that each result reduces.
    fn terms(&self) -> usize {
        self.x.pick(&self.axes).len()
    }

    fn degrees_of_freedom(&self) -> usize {
        self.terms().saturating_sub(self.is_unbiased.into()).max(1)
    }

    /// The type of what is computed once per result. 16 bits would be too few.
    fn wide_type(&self) -> DType {
        self.x.dtype.floating().widened()
    }

    fn wide_gradient(&self) -> Result<Tensor> {
        self.gradient.cast(self.wide_type())
    }

    fn statistic(&self, reduce: Reduce) -> Result<Tensor> {
        let result = Tensor::empty(self.wide_type(), &self.x.reduced_shape(&self.axes, true))?;
        reduce.write(self.x, &self.axes, &result)?;
        Ok(result)
    }

    /// Writes `values` at the position that `search` finds for each result, and zero elsewhere.
    fn route(&self, search: Reduce, values: &Tensor, output: &Tensor) -> Result<()> {
        Map::new(Select).of(&self.x.is_found(search, &self.axes)?).of(values).of(0).write(output)
    }

    /// Writes each element's distance from its mean, times `factor`.
    fn scale_deviations(&self, factor: &Tensor, output: &Tensor) -> Result<()> {
        let mean = self.statistic(Reduce::new(Fold::Sum).mean())?;
        Map::new(TimesDeviation).of(self.x).of(factor).of(&mean).write(output)
    }
}

/// Spreads the gradient of each result over the elements that it reduced.
struct Spread(fn(&Reduced, &Tensor) -> Result<()>);

impl Body for Spread {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        if outputs[0].is_empty() { Ok(()) } else { self.0(&Reduced::of(call, 1)?, &outputs[0]) }
    }
}

/// Each element's slope is the product of the others. Zeros are counted apart, so that nothing is divided by zero.
fn product(product: &Reduced, output: &Tensor) -> Result<()> {
    let x = product.x.cast(product.wide_type())?;
    let axes = &product.axes;
    // Each use has its own, which is then never stored. Of a count in floating point, only 0 and 1 need be exact.
    let is_zero = || Map::new(Equal).of(&x).of(0).run_as(x.dtype);
    let factors = || x.choose(&x, 1);
    let zeros = is_zero()?.sum(axes, true)?;
    let whole = Reduce::new(Fold::Product).run(&factors()?, axes, true)?.mul(&product.gradient)?;
    Map::new(Select).of(&zeros.greater(&is_zero()?)?).of(0).of(&whole.div(&factors()?)?).write(output)
}

fn norm_1(norm: &Reduced, output: &Tensor) -> Result<()> {
    Map::new(TimesSign).of(norm.x).of(&norm.gradient).write(output)
}

fn norm_2(norm: &Reduced, output: &Tensor) -> Result<()> {
    let factor = norm.wide_gradient()?.zip(SafeDivide, &norm.statistic(NORM_2)?)?;
    Map::new(Multiply).of(norm.x).of(&factor).write(output)
}

fn norm_max(norm: &Reduced, output: &Tensor) -> Result<()> {
    norm.route(Reduce::new(Fold::ArgMax).of(Term::Abs), &norm.x.zip(TimesSign, &norm.gradient)?, output)
}

fn squared_norm(norm: &Reduced, output: &Tensor) -> Result<()> {
    Map::new(Multiply).of(norm.x).of(&norm.wide_gradient()?.mul(2)?).write(output)
}

fn variance(spread: &Reduced, output: &Tensor) -> Result<()> {
    spread.scale_deviations(&spread.wide_gradient()?.mul(2.0 / spread.degrees_of_freedom() as f64)?, output)
}

fn standard_deviation(spread: &Reduced, output: &Tensor) -> Result<()> {
    let divisor = spread.statistic(Reduce::variance(spread.is_unbiased).root())?.mul(spread.degrees_of_freedom())?;
    spread.scale_deviations(&spread.wide_gradient()?.zip(SafeDivide, &divisor)?, output)
}

/// The inputs are x, y, the gradient, and perhaps the axes.
fn dot(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, y] = call.take()?;
    let dot = Reduced::of(call, 2)?;
    y.expect_shape("y", &x.shape)?;
    let x = copy_if_overlapping(x, &outputs[0])?;
    let gradient = copy_if_overlapping(&dot.gradient, &outputs[0])?;
    Map::new(Multiply).of(y).of(&*gradient).write(&outputs[0])?;
    Map::new(Multiply).of(&*x).of(&*gradient).write(&outputs[1])
}
