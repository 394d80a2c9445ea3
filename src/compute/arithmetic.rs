//! NumPy-like arithmetic, so that a composed op reads like its formula. Each call makes a new tensor.

use super::formula::{self, Formula};
use super::{Fold, Map, Operand, Reduce};
use crate::array::{Axes, DType, Order, Scalar, Tensor};
use crate::error::Result;

macro_rules! unary {
    ($($method:ident: $formula:ident),*) => {$(
        pub fn $method(&self) -> Result<Tensor> {
            self.map(formula::$formula)
        }
    )*};
}

macro_rules! binary {
    ($through:ident; $($method:ident: $formula:ident),*) => {$(
        pub fn $method<'a>(&'a self, other: impl Into<Operand<'a>>) -> Result<Tensor> {
            self.$through(formula::$formula, other)
        }
    )*};
}

macro_rules! reductions {
    ($($method:ident: $reduce:expr),*) => {$(
        pub fn $method(&self, axes: &[usize], keep_axes: bool) -> Result<Tensor> {
            $reduce.run(self, axes, keep_axes)
        }
    )*};
}

/// A floating-point type that holds every whole number up to `highest`. Positions and counts in such a type can share a
/// launch with the arithmetic around them, which integers cannot.
pub fn counting_type(highest: usize) -> DType {
    if highest <= 1 << f32::MANTISSA_DIGITS { DType::F32 } else { DType::F64 }
}

impl Tensor {
    pub fn map(&self, formula: Formula) -> Result<Tensor> {
        Map::new(formula).of(self).run()
    }

    /// A formula of this tensor and another, or a number.
    pub fn zip<'a>(&'a self, formula: Formula, other: impl Into<Operand<'a>>) -> Result<Tensor> {
        Map::new(formula).of(self).of(other).run()
    }

    /// Like [`Tensor::zip`], with a BOOL result.
    pub fn test<'a>(&'a self, formula: Formula, other: impl Into<Operand<'a>>) -> Result<Tensor> {
        Map::new(formula).of(self).of(other).run_as(DType::Bool)
    }

    /// `then` where this tensor is not zero, else `otherwise`.
    pub fn choose<'a>(&'a self, then: impl Into<Operand<'a>>, otherwise: impl Into<Operand<'a>>) -> Result<Tensor> {
        Map::new(formula::Select).of(self).of(then).of(otherwise).run()
    }

    unary!(
        neg: Negate, abs: Abs, sign: Sign, square: Square, sqrt: Sqrt, exp: Exp, log: Log, tanh: Tanh,
        sigmoid: Sigmoid
    );

    binary!(
        zip; add: Add, sub: Subtract, rsub: ReverseSubtract, mul: Multiply, div: Divide, rdiv: ReverseDivide,
        maximum: Maximum, minimum: Minimum
    );

    binary!(
        test; equal: Equal, not_equal: NotEqual, less: Less, less_or_equal: LessOrEqual, greater: Greater,
        greater_or_equal: GreaterOrEqual
    );

    reductions!(
        sum: Reduce::new(Fold::Sum),
        mean: Reduce::new(Fold::Sum).mean(),
        max: Reduce::new(Fold::Max),
        min: Reduce::new(Fold::Min),
        argmax: Reduce::new(Fold::ArgMax)
    );

    pub fn all_axes(&self) -> Axes {
        (0..self.rank()).collect()
    }

    /// The sum of all elements, as a scalar.
    pub fn total(&self) -> Result<Tensor> {
        self.sum(&self.all_axes(), false)
    }

    /// Undoes a broadcast from `shape` by summing, as its gradient does.
    pub fn sum_to(&self, shape: &[usize]) -> Result<Tensor> {
        let stretched = crate::array::Layout::new(self.dtype, shape).broadcast_strides(&self.shape)?;
        let axes: Axes = (0..self.rank()).filter(|&axis| stretched[axis] == 0 && self.shape[axis] != 1).collect();
        if axes.is_empty() { self.reshape(shape) } else { self.sum(&axes, false)?.reshape(shape) }
    }

    /// Whether each element is the one that `search`, such as an argmax, finds along `axes`.
    pub fn is_found(&self, search: Reduce, axes: &[usize]) -> Result<Tensor> {
        let count = self.pick(axes).len();
        let found = Tensor::empty(counting_type(count), &self.reduced_shape(axes, true))?;
        search.write(self, axes, &found)?;
        let places = Tensor::sequence(found.dtype, count, 0, 1)?;
        let marks = Tensor::allocate(self.arranged_alike(DType::Bool))?;
        let places = places.reshape(&self.reduced_shape(&self.other_axes(axes), true))?;
        Map::new(formula::Equal).of(&places).of(&found).write(&marks).map(|()| marks)
    }

    /// `count` values from `start` on, `step` apart.
    pub fn sequence(dtype: DType, count: usize, start: impl Into<Scalar>, step: impl Into<Scalar>) -> Result<Tensor> {
        let sequence = Tensor::empty(dtype, &[count])?;
        Map::new(formula::Sequence).parameters([start.into(), step.into()]).indexed(Order::C).write(&sequence)?;
        Ok(sequence)
    }
}
