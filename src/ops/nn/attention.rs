//! Dot-product attention, plain and with projections into several heads.
//!
//! Sequences are `[batch, features, time]`, or `[batch, heads, features, time]`. The first integer argument asks for
//! scores divided by the root of the key size, and the second for the weights as a further output.

use crate::array::{Order, Tensor};
use crate::compute::formula::{Affine, SoftmaxGradient};
use crate::compute::gemm::{gemm, product_shape};
use crate::compute::{Fold, Map, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "dot_product_attention":                3 -> -1, ints 2 => Composed(plain);
    "dot_product_attention_bp":             4 -> 3, ints 1 => Composed(plain_gradients);
    "multi_head_dot_product_attention":     7 -> -1, ints 2 => Composed(multi_head);
    "multi_head_dot_product_attention_bp":  8 -> 7, ints 1 => Composed(multi_head_gradients);
}

/// What is subtracted from a score where the mask is 0.
const MASK_PENALTY: f64 = 1e9;

struct Attention {
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    scale: f64,
    /// `[..., queries, keys]`, so that the softmax runs along memory. ND4J shows the transpose.
    weights: Tensor,
}

fn scaled_product(scale: f64, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let product = Tensor::empty(a.dtype, &product_shape(a, b)?)?;
    gemm(scale, a, b, 0.0, &product)?;
    Ok(product)
}

impl Attention {
    /// The mask is `[batch, keys]`.
    fn new([queries, keys, values]: [Tensor; 3], mask: Option<&Tensor>, is_scaled: bool) -> Result<Self> {
        let rank = queries.rank();
        let all = || format!("the queries are {queries}, the keys {keys} and the values {values}");
        ensure!(queries.dtype.is_float(), "the operands must have a floating-point type, but {}", all());
        let is_alike = |other: &Tensor| other.rank() == rank && other.shape[..rank - 2] == queries.shape[..rank - 2];
        ensure!(
            matches!(rank, 3 | 4) && is_alike(&keys) && is_alike(&values),
            "the operands must all have rank 3 or 4 and the same batch and heads, but {}",
            all()
        );
        let features = keys.shape[rank - 2];
        let time = keys.shape[rank - 1];
        ensure!(queries.shape[rank - 2] == features, "queries and keys must have the same features, but {}", all());
        ensure!(values.shape[rank - 1] == time, "keys and values must have the same time steps, but {}", all());

        let scale = if is_scaled { (features as f64).sqrt().recip() } else { 1.0 };
        let mut scores = scaled_product(scale, &queries.t()?, &keys)?;
        if let Some(mask) = mask {
            let shape = scores.reduced_shape(&[1, rank - 2], true);
            ensure!(mask.len() == shape[0] * time, "the mask must have shape {:?}, but is {mask}", [shape[0], time]);
            // The penalty is beyond the range of HALF.
            let penalties = Map::new(Affine).of(mask).parameters([MASK_PENALTY, -MASK_PENALTY]);
            scores = penalties.run_as(scores.dtype.widened())?.reshape(&shape)?.add(&scores)?;
        }
        let weights = scores.softmax(rank - 1)?.cast(queries.dtype)?;
        Ok(Self { queries, keys, values, scale, weights })
    }

    fn output(&self) -> Result<Tensor> {
        self.values.matmul(&self.weights.t()?)
    }

    /// The op's results, given its first.
    fn results(&self, call: &Call, output: Tensor) -> Result<Tensors> {
        let weights = call.is_set(1)?.then(|| self.weights.t()).transpose()?;
        Ok([output].into_iter().chain(weights).map(|result| result.with_order(Order::C)).collect())
    }

    /// Of the queries, the keys and the values.
    fn gradients(&self, gradient: &Tensor) -> Result<[Tensor; 3]> {
        let last = self.weights.rank() - 1;
        gradient.expect_shape("the gradient", &product_shape(&self.values, self.weights.t()?.layout())?)?;
        let of_weights = gradient.t()?.matmul(&self.values)?;
        let means = Tensor::empty(of_weights.dtype.widened(), &of_weights.reduced_shape(&[last], true))?;
        Reduce::new(Fold::Sum).of(Term::Product).write_pairs(&of_weights, Some(&self.weights), &[last], &means)?;
        let of_scores = Map::new(SoftmaxGradient).of(&self.weights).of(&of_weights).of(&means).run()?;
        Ok([
            scaled_product(self.scale, &self.keys, &of_scores.t()?)?,
            scaled_product(self.scale, &self.queries, &of_scores)?,
            gradient.matmul(&self.weights)?,
        ])
    }
}

fn like_inputs(call: &Call, gradients: impl IntoIterator<Item = Tensor>) -> Result<Tensors> {
    let like = |(gradient, input): (Tensor, &Tensor)| {
        Ok(gradient.reshape(&input.shape)?.cast(input.dtype)?.with_order(input.order))
    };
    gradients.into_iter().zip(call.inputs).map(like).collect()
}

fn plain(call: &Call) -> Result<Tensors> {
    let attention = Attention::new(call.take()?.map(Tensor::clone), call.optional(3), call.is_set(0)?)?;
    attention.results(call, attention.output()?)
}

fn plain_gradients(call: &Call) -> Result<Tensors> {
    let attention = Attention::new(call.take()?.map(Tensor::clone), call.optional(4), call.is_set(0)?)?;
    like_inputs(call, attention.gradients(call.input(3)?)?)
}

/// `[batch, heads, size, time]` as `[batch, heads size, time]`.
fn merge_heads(sequence: &Tensor) -> Result<Tensor> {
    let [batch, heads, size, time] = sequence.dims("a sequence with heads")?;
    sequence.reshape(&[batch, heads * size, time])
}

/// The inputs are the queries, keys and values, a `[heads, size, features]` projection for each, and the output's.
fn attend_in_heads(call: &Call, mask: usize) -> Result<Attention> {
    let inputs = call.take::<7>()?;
    let project = |index: usize, role: &str| {
        let sequence = inputs[index];
        let projection = inputs[index + 3];
        let [batch, features, time] = sequence.dims(role)?;
        let [heads, size, width] = projection.dims("a projection")?;
        ensure!(width == features, "{role} are {sequence}, but their projection {projection} takes {width} features");
        projection.rows()?.matmul(sequence)?.reshape(&[batch, heads, size, time])
    };
    let projected = [project(0, "the queries")?, project(1, "the keys")?, project(2, "the values")?];
    let merged = inputs[5].shape[0] * inputs[5].shape[1];
    let [_, width] = inputs[6].dims("the output's projection")?;
    inputs[6].expect_shape("the output's projection", &[merged, width])?;
    Attention::new(projected, call.optional(mask), call.is_set(0)?)
}

fn multi_head(call: &Call) -> Result<Tensors> {
    let attention = attend_in_heads(call, 7)?;
    attention.results(call, call.input(6)?.transpose().matmul(&merge_heads(&attention.output()?)?)?)
}

fn multi_head_gradients(call: &Call) -> Result<Tensors> {
    let attention = attend_in_heads(call, 8)?;
    let inputs = call.take::<8>()?;
    let attended = attention.output()?;
    let [.., output_projection, gradient] = inputs;
    gradient.expect_shape("the gradient", &[attended.shape[0], output_projection.shape[1], attended.shape[3]])?;
    let of_attended = output_projection.matmul(gradient)?.reshape(&attended.shape)?;

    let mut of_sequences = Vec::new();
    let mut of_projections = Vec::new();
    for (index, of_projected) in attention.gradients(&of_attended)?.iter().enumerate() {
        let of_projected = merge_heads(of_projected)?;
        of_sequences.push(inputs[index + 3].rows()?.transpose().matmul(&of_projected)?);
        of_projections.push(of_projected.t()?.matrix_gradient(&inputs[index].t()?)?);
    }
    of_projections.push(merge_heads(&attended)?.t()?.matrix_gradient(&gradient.t()?)?);
    like_inputs(call, of_sequences.into_iter().chain(of_projections))
}
