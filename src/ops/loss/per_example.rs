//! Distances with a term for each example.

use super::weighted::{Loss, Pair, dot};
use crate::array::{Axes, Tensor, axis_index};
use crate::error::Result;
use crate::ops::framework::Call;

/// One less the dot product of unit vectors. The second integer argument is their axis.
pub struct Cosine;

impl Loss for Cosine {
    const AVERAGES_WEIGHTS: bool = true;

    fn terms(&self, call: &Call, Pair { predictions, labels, .. }: &Pair) -> Result<Tensor> {
        dot(predictions, labels, axis_index(call.int(1)?, labels.rank())?)?.rsub(1)
    }

    fn gradients(&self, _: &Call, Pair { predictions, labels, .. }: &Pair, weights: &Tensor) -> Result<[Tensor; 2]> {
        let opposite = weights.neg()?;
        Ok([labels.mul(&opposite)?, predictions.mul(&opposite)?])
    }
}

/// Over all pairs of an example's elements, twice the mean square of how much their errors differ. That is four times
/// the sample variance of the errors.
pub struct Pairwise;

impl Pairwise {
    /// The errors less their example's mean, the axes of an example, and the factor on its sum of squares.
    fn centred(pair: &Pair) -> Result<(Tensor, Axes, f64)> {
        let errors = pair.predictions.sub(&pair.labels)?;
        let axes = errors.other_axes(&[0]);
        let count = errors.pick(&axes).len();
        let factor = if count > 1 { 4.0 / (count - 1) as f64 } else { 0.0 };
        Ok((errors.sub(&errors.mean(&axes, true)?)?, axes, factor))
    }
}

impl Loss for Pairwise {
    const AVERAGES_WEIGHTS: bool = true;

    fn terms(&self, _: &Call, pair: &Pair) -> Result<Tensor> {
        let (errors, axes, factor) = Self::centred(pair)?;
        errors.square()?.sum(&axes, true)?.mul(factor)
    }

    fn gradients(&self, _: &Call, pair: &Pair, weights: &Tensor) -> Result<[Tensor; 2]> {
        let (errors, _, factor) = Self::centred(pair)?;
        let by_predictions = errors.mul(&weights.mul(2.0 * factor)?)?;
        let by_labels = by_predictions.neg()?;
        Ok([by_predictions, by_labels])
    }
}
