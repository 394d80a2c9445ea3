//! Weights and reduction modes, for every loss that has them.
//!
//! The inputs are the predictions, the weights and the labels. The first integer argument is the mode.

use crate::array::{DType, Tensor};
use crate::compute::{Fold, Reduce, Term, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};
use crate::{bail, invalid};

/// A loss before its weights.
pub trait Loss {
    /// Whether there may be a weight for each element, though a term covers several. A term then has their mean.
    const AVERAGES_WEIGHTS: bool = false;

    /// One term for each element, or for each example.
    fn terms(&self, call: &Call, pair: &Pair) -> Result<Tensor>;

    /// The gradients of the sum of `terms * weights`, by the predictions and by the labels.
    fn gradients(&self, call: &Call, pair: &Pair, weights: &Tensor) -> Result<[Tensor; 2]>;
}

/// Predictions and labels of one shape, in the type to compute in.
pub struct Pair {
    pub predictions: Tensor,
    pub labels: Tensor,
    result_type: DType,
}

impl Pair {
    pub fn new(predictions: &Tensor, labels: &Tensor) -> Result<Self> {
        labels.expect_shape("the labels", &predictions.shape)?;
        let result_type = predictions.dtype.floating();
        let wide = result_type.widened();
        Ok(Self { predictions: predictions.cast(wide)?, labels: labels.cast(wide)?, result_type })
    }

    pub fn results<const N: usize>(&self, wide: [Tensor; N]) -> Result<Tensors> {
        wide.iter().map(|result| result.cast(self.result_type)).collect()
    }
}

/// The sum of `x * y` along `axis`, which stays with size 1.
pub fn dot(x: &Tensor, y: &Tensor, axis: usize) -> Result<Tensor> {
    let sums = Tensor::empty(x.dtype, &x.reduced_shape(&[axis], true))?;
    Reduce::new(Fold::Sum).of(Term::Product).write_pairs(x, Some(y), &[axis], &sums)?;
    Ok(sums)
}

/// ND4J's `LossReduce`.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Unreduced,
    Sum,
    MeanByWeight,
    MeanByCount,
}

struct Weighted {
    pair: Pair,
    terms: Tensor,
    /// They broadcast to the shape of the terms.
    weights: Tensor,
    /// How many of the given weights each of those is the mean of.
    averaged: usize,
    mode: Mode,
}

impl Weighted {
    fn new<L: Loss>(loss: &L, call: &Call) -> Result<Self> {
        let mode = match call.int(0)? {
            0 => Mode::Unreduced,
            1 => Mode::Sum,
            2 => Mode::MeanByWeight,
            3 => Mode::MeanByCount,
            other => bail!("the reduction mode must be 0, 1, 2 or 3, but is {other}"),
        };
        let [predictions, weights, labels] = call.take()?;
        let pair = Pair::new(predictions, labels)?;
        let terms = loss.terms(call, &pair)?;
        let mut weights = weights.cast(terms.dtype)?;
        let mut averaged = 1;
        if L::AVERAGES_WEIGHTS && weights.shape == predictions.shape && weights.len() > terms.len() {
            averaged = weights.len() / terms.len();
            weights = weights.sum_to(&terms.shape)?.div(averaged)?;
        }
        Ok(Self { weights: fitted(&weights, &terms)?, averaged, pair, terms, mode })
    }

    fn sum(&self) -> Result<Tensor> {
        let sum = Tensor::empty(self.terms.dtype, &[])?;
        let products = Reduce::new(Fold::Sum).of(Term::Product);
        products.write_pairs(&self.terms, Some(&self.weights), &self.terms.all_axes(), &sum)?;
        Ok(sum)
    }

    /// What a mean divides by. It stays on the GPU.
    fn denominator(&self) -> Result<Option<Tensor>> {
        let term = match self.mode {
            Mode::Unreduced | Mode::Sum => return Ok(None),
            Mode::MeanByWeight => Term::Value,
            Mode::MeanByCount => Term::NonZero,
        };
        let total = Tensor::empty(self.terms.dtype, &[])?;
        Reduce::new(Fold::Sum).of(term).write(&self.weights, &self.weights.all_axes(), &total)?;
        total.mul(self.terms.len() / self.weights.len().max(1)).map(Some)
    }
}

/// A vector of weights suits a vector of terms, whichever way each lies.
fn fitted(weights: &Tensor, terms: &Tensor) -> Result<Tensor> {
    if weights.len() == 1 {
        return weights.reshape(&[]);
    }
    if weights.len() == terms.len() && weights.long_axes().count() == 1 && terms.long_axes().count() == 1 {
        return weights.reshape(&terms.shape);
    }
    let fits = weights.rank() <= terms.rank() && weights.broadcast_strides(&terms.shape).is_ok();
    let misfit = || invalid!("the weights {weights} do not broadcast to the loss, of shape {:?}", terms.shape);
    fits.then(|| weights.clone()).ok_or_else(misfit)
}

/// A mean over no weight at all is zero.
fn divided(sum: &Tensor, denominator: &Option<Tensor>) -> Result<Tensor> {
    denominator.as_ref().map_or_else(|| Ok(sum.clone()), |denominator| sum.zip(formula::SafeDivide, denominator))
}

/// The chain rule: `x` times the gradient of the loss, if the fourth input gives one.
fn chained(call: &Call, x: Tensor) -> Result<Tensor> {
    match call.optional(3) {
        Some(gradient) => x.mul(&gradient.cast(x.dtype)?),
        None => Ok(x),
    }
}

pub fn value(loss: &impl Loss, call: &Call) -> Result<Tensors> {
    let weighted = Weighted::new(loss, call)?;
    let value = match weighted.mode {
        Mode::Unreduced => weighted.terms.mul(&weighted.weights)?,
        _ => divided(&weighted.sum()?, &weighted.denominator()?)?,
    };
    weighted.pair.results([value])
}

/// By each of the three inputs. A fourth input is the gradient of the loss. Without one, the loss counts as summed.
pub fn gradients(loss: &impl Loss, call: &Call) -> Result<Tensors> {
    let weighted = Weighted::new(loss, call)?;
    let Weighted { pair, terms, weights, averaged, mode } = &weighted;
    let denominator = weighted.denominator()?;
    let shares = chained(call, divided(weights, &denominator)?)?.broadcast_to(&terms.shape)?;
    let [by_predictions, by_labels] = loss.gradients(call, pair, &shares)?;

    let slopes = match mode {
        // One weight cancels out of its own mean.
        Mode::MeanByWeight if weights.len() == 1 => Tensor::zeros(terms.dtype, &[])?,
        Mode::MeanByWeight => terms.sub(&divided(&weighted.sum()?, &denominator)?)?,
        _ => terms.clone(),
    };
    let by_weights = divided(&chained(call, slopes)?.sum_to(&weights.shape)?, &denominator)?;
    let given = &call.input(1)?.shape;
    let by_weights = match averaged {
        1 => by_weights.reshape(given)?,
        _ => by_weights.div(*averaged)?.broadcast_to(given)?,
    };
    pair.results([by_predictions, by_weights, by_labels])
}
