//! Loss functions and their gradients.

mod cross_entropy;
mod ctc;
mod ctc_beam;
mod per_example;
mod pointwise;
mod weighted;

use self::cross_entropy::Softmax;
use self::per_example::{Cosine, Pairwise};
use self::pointwise::{ABSOLUTE, HINGE, HUBER, LOG, POISSON, SIGMOID, SQUARED};
use self::weighted::{gradients, value};
use crate::array::Tensor;
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Tensors, ops, shapes};

ops! {
    "absolute_difference_loss":        3 -> 1, ints 1 => Composed(|call| value(&ABSOLUTE, call));
    "absolute_difference_loss_grad":   3 -> 3, ints 1 => Composed(|call| gradients(&ABSOLUTE, call));
    "mean_sqerr_loss":                 3 -> 1, ints 1 => Composed(|call| value(&SQUARED, call));
    "mean_sqerr_loss_grad":            3 -> 3, ints 1 => Composed(|call| gradients(&SQUARED, call));
    "huber_loss":                      3 -> 1, floats 1, ints 1 => Composed(|call| value(&HUBER, call));
    "huber_loss_grad":                 3 -> 3, floats 1, ints 1 => Composed(|call| gradients(&HUBER, call));
    "hinge_loss":                      3 -> 1, ints 1 => Composed(|call| value(&HINGE, call));
    "hinge_loss_grad":                 3 -> 3, ints 1 => Composed(|call| gradients(&HINGE, call));
    "log_loss":                        3 -> 1, floats 1, ints 1 => Composed(|call| value(&LOG, call));
    "log_loss_grad":                   3 -> 3, floats 1, ints 1 => Composed(|call| gradients(&LOG, call));
    "log_poisson_loss":                3 -> 1, in_place, ints 1 => Composed(|call| value(&POISSON, call));
    "log_poisson_loss_grad":           3 -> 3, ints 1 => Composed(|call| gradients(&POISSON, call));
    "sigm_cross_entropy_loss":         3 -> 1, floats 1, ints 1 => Composed(|call| value(&SIGMOID, call));
    "sigm_cross_entropy_loss_grad":    3 -> 3, floats 1, ints 1 => Composed(|call| gradients(&SIGMOID, call));
    "softmax_cross_entropy_loss":      3 -> 1, floats 1, ints 1 => Composed(|call| value(&Softmax, call));
    "softmax_cross_entropy_loss_grad": 3 -> 3, floats 1, ints 1 => Composed(|call| gradients(&Softmax, call));
    "cosine_distance_loss":            3 -> 1, ints 2 => Composed(|call| value(&Cosine, call));
    "cosine_distance_loss_grad":       3 -> 3, ints 2 => Composed(|call| gradients(&Cosine, call));
    "mean_pairwssqerr_loss":           3 -> 1, ints 1 => Composed(|call| value(&Pairwise, call));
    "mean_pairwssqerr_loss_grad":      3 -> 3, ints 1 => Composed(|call| gradients(&Pairwise, call));

    "softmax_cross_entropy_loss_with_logits":             2 -> 1 => Composed(cross_entropy::unweighted);
    "softmax_cross_entropy_loss_with_logits_grad":        2 -> 2 => Composed(cross_entropy::unweighted_gradients);
    "sparse_softmax_cross_entropy_loss_with_logits":      2 -> 1 => Composed(cross_entropy::sparse);
    "sparse_softmax_cross_entropy_loss_with_logits_grad": 2 -> 1 => Composed(cross_entropy::sparse_gradient);
    "weighted_cross_entropy_with_logits":                 3 -> 1, in_place => Direct(shapes::like_input, favouring);
    "l2_loss":                                            1 -> 1 => Composed(half_sum_of_squares);
}

/// The sigmoid loss, with a weight for the positive labels of all classes or of each.
fn favouring(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [labels, logits, weights] = call.take()?;
    logits.expect_shape("the logits", &labels.shape)?;
    let weights = weights.flatten()?;
    if weights.len() != 1 {
        weights.expect_shape("the weights", &labels.shape[labels.rank().saturating_sub(1)..])?;
    }
    Map::new(formula::WeightedSigmoidLoss).of(logits).of(labels).of(&weights).write(&outputs[0])
}

fn half_sum_of_squares(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let sum = Tensor::empty(x.dtype.floating().widened(), &[])?;
    Reduce::new(Fold::Sum).of(Term::Square).write(x, &x.all_axes(), &sum)?;
    Ok(vec![Map::new(formula::Multiply).of(&sum).of(0.5).run_as(x.dtype)?])
}
