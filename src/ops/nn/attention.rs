//! Dot-product attention, plain and with projections into several heads.
//!
//! ND4J's sequences are `[batch, features, time]`, or `[batch, heads, features, time]`. The first integer argument asks
//! for scores divided by the root of the key size, and the second for the weights as a further output.
//!
//! Our own ops have the tokens before the features, and up to two axes before those. `rs_attention` takes queries,
//! keys, values and perhaps a mask to add to the scores, and gives the output and some statistics. `rs_attention_bp`
//! takes those two and the output's gradient before the mask. The floating-point argument scales the scores.

use smallvec::smallvec;

use crate::array::{Layout, Order, Tensor};
use crate::compute::Map;
use crate::compute::attention::{Attended, Attention};
use crate::compute::formula::Affine;
use crate::compute::gemm::gemm;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};

ops! {
    "dot_product_attention":                3 -> -1, ints 2 => Composed(plain);
    "dot_product_attention_bp":             4 -> 3, ints 1 => Composed(plain_gradients);
    "multi_head_dot_product_attention":     7 -> -1, ints 2 => Composed(multi_head);
    "multi_head_dot_product_attention_bp":  8 -> 7, ints 1 => Composed(multi_head_gradients);
    "rs_attention":                         3 -> 2, floats 1 => Direct(own_shapes, own);
    "rs_attention_bp":                      6 -> 3, floats 1 => Direct(shapes::like_inputs::<3>, own_gradients);
}

/// What is subtracted from a score where ND4J's mask is 0.
const MASK_PENALTY: f64 = 1e9;

/// The view `[batch, heads, tokens, features]` of an array that may lack the heads, or the batch too.
fn in_heads(array: &Tensor) -> Result<Tensor> {
    ensure!(matches!(array.rank(), 2..=4), "the operands must have rank 2, 3 or 4, but one is {array}");
    (array.rank()..4).try_fold(array.clone(), |view, _| view.unsqueeze(0))
}

fn own_attention(call: &Call, mask: usize) -> Result<Attention> {
    Attention::check(call.take()?)?;
    let [queries, keys, values] = call.take()?.map(in_heads);
    Attention::new([queries?, keys?, values?], call.optional(mask), call.float(0)?)
}

fn own_shapes(call: &Call) -> Result<Layouts> {
    let (attention, queries) = (own_attention(call, 3)?, call.input(0)?);
    let added = 4 - queries.rank();
    let statistics = attention.statistics_layout();
    let output = Layout::new(queries.dtype, &attention.output_shape()[added..]);
    Ok(smallvec![output, Layout::new(statistics.dtype, &statistics.shape[added..])])
}

fn own(call: &Call, outputs: &[Tensor]) -> Result<()> {
    own_attention(call, 3)?.forward(&in_heads(&outputs[0])?, Some(&in_heads(&outputs[1])?))
}

fn own_gradients(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let attention = own_attention(call, 6)?;
    let [.., output, statistics, gradient] = call.take::<6>()?.map(in_heads);
    let attended = Attended { output: output?, statistics: statistics? };
    let [queries, keys, values] = [0, 1, 2].map(|index| in_heads(&outputs[index]));
    attention.backward(Some(&attended), &gradient?, [&queries?, &keys?, &values?])
}

/// With ND4J's arguments, and its mask of `[batch, keys]`.
fn attention_of(call: &Call, operands: [Tensor; 3], mask: usize) -> Result<Attention> {
    let [batch, _, tokens, features] = operands[1].dims("the keys")?;
    let penalties = |mask: &Tensor| {
        ensure!(mask.len() == batch * tokens, "the mask must have shape {:?}, but is {mask}", [batch, tokens]);
        // The penalty is beyond the range of HALF.
        let penalties = Map::new(Affine).of(mask).parameters([MASK_PENALTY, -MASK_PENALTY]);
        penalties.run_as(operands[0].dtype.widened())?.reshape(&[batch, 1, 1, tokens])
    };
    let mask = call.optional(mask).map(penalties).transpose()?;
    let scale = if call.is_set(0)? { (features as f64).sqrt().recip() } else { 1.0 };
    Attention::new(operands, mask.as_ref(), scale)
}

/// Uninitialised, and arranged so that the heads of a token form one vector.
fn by_token(model: &Tensor, shape: &[usize]) -> Result<Tensor> {
    Tensor::allocate(Layout::packed(model.dtype, shape, &[3, 1, 2, 0]))
}

fn attend(attention: &Attention, statistics: Option<&Tensor>) -> Result<Tensor> {
    let output = by_token(attention.operands()[2], &attention.output_shape())?;
    attention.forward(&output, statistics)?;
    Ok(output)
}

fn gradients(attention: &Attention, attended: Option<&Attended>, gradient: &Tensor) -> Result<[Tensor; 3]> {
    let [queries, keys, values] = attention.operands().map(|operand| by_token(operand, &operand.shape));
    let results = [queries?, keys?, values?];
    attention.backward(attended, gradient, results.each_ref())?;
    Ok(results)
}

/// The op's results. `finish` makes the first from the heads' outputs. ND4J shows the weights as keys by queries.
fn results(
    call: &Call,
    attention: &Attention,
    has_heads: bool,
    finish: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensors> {
    if !call.is_set(1)? {
        return Ok(vec![finish(&attend(attention, None)?)?.with_order(Order::C)]);
    }
    let (weights, [.., values]) = (attention.weights()?, attention.operands());
    let output = by_token(values, &attention.output_shape())?;
    gemm(1.0, &weights, values, 0.0, &output)?;
    Ok([finish(&output)?, to_sequence(&weights, has_heads)?].map(|result| result.with_order(Order::C)).into())
}

fn like_inputs(call: &Call, gradients: impl IntoIterator<Item = Tensor>) -> Result<Tensors> {
    let like = |(gradient, input): (Tensor, &Tensor)| {
        Ok(gradient.reshape(&input.shape)?.cast(input.dtype)?.with_order(input.order))
    };
    gradients.into_iter().zip(call.inputs).map(like).collect()
}

fn from_sequence(sequence: &Tensor) -> Result<Tensor> {
    if sequence.rank() == 3 { sequence.t()?.unsqueeze(1) } else { sequence.t() }
}

fn to_sequence(array: &Tensor, has_heads: bool) -> Result<Tensor> {
    if has_heads { array.t() } else { array.t()?.squeeze(1) }
}

/// Also says whether the operands have an axis of heads.
fn plain_attention(call: &Call, mask: usize) -> Result<(Attention, bool)> {
    let operands @ [queries, keys, values] = call.take()?;
    ensure!(
        matches!(operands.map(|operand| operand.rank()), [3, 3, 3] | [4, 4, 4]),
        "the operands must all have rank 3 or 4, but the queries are {queries}, the keys {keys} and the values {values}"
    );
    let operands = [from_sequence(queries)?, from_sequence(keys)?, from_sequence(values)?];
    Ok((attention_of(call, operands, mask)?, queries.rank() == 4))
}

fn plain(call: &Call) -> Result<Tensors> {
    let (attention, has_heads) = plain_attention(call, 3)?;
    results(call, &attention, has_heads, |output| to_sequence(output, has_heads))
}

fn plain_gradients(call: &Call) -> Result<Tensors> {
    let (attention, has_heads) = plain_attention(call, 4)?;
    let [queries, _, values, gradient] = call.take()?;
    let last = queries.rank() - 1;
    gradient.expect_shape("the gradient", &[&values.shape[..last], &queries.shape[last..]].concat())?;
    let gradients = gradients(&attention, None, &from_sequence(gradient)?)?;
    like_inputs(call, gradients.iter().map(|gradient| to_sequence(gradient, has_heads)).collect::<Result<Tensors>>()?)
}

/// `[batch, heads, time, size]` as `[batch, time, heads size]`.
fn merge_heads(array: &Tensor) -> Result<Tensor> {
    let [batch, heads, time, size] = array.dims("a sequence with heads")?;
    array.swap_axes(1, 2)?.reshape(&[batch, time, heads * size])
}

/// Multiplies the vectors of `[batch, time, features]` by a matrix, and divides each result into heads.
fn into_heads(vectors: &Tensor, matrix: &Tensor, [heads, size]: [usize; 2]) -> Result<Tensor> {
    vectors.times_matrix(matrix)?.reshape(&[vectors.shape[0], vectors.shape[1], heads, size])?.swap_axes(1, 2)
}

/// `[batch, time, features]`, with the batch and the time one axis in memory, so that one product serves all.
fn vectors_of(sequence: &Tensor) -> Result<Tensor> {
    let vectors = sequence.t()?;
    vectors.rows()?.reshape(&vectors.shape)
}

/// The inputs are the queries, keys and values, a `[heads, size, features]` projection for each, and the output's.
/// Also returns the vectors that were projected.
fn attend_in_heads(call: &Call, mask: usize) -> Result<(Attention, Tensors)> {
    let inputs = call.take::<7>()?;
    let mut vectors = Tensors::new();
    let mut project = |index: usize, role: &str| {
        let (sequence, projection) = (inputs[index], inputs[index + 3]);
        let [_, features, _] = sequence.dims(role)?;
        let [heads, size, width] = projection.dims("a projection")?;
        ensure!(width == features, "{role} are {sequence}, but their projection {projection} takes {width} features");
        let is_same = |other: &&Tensor| other.dtype == sequence.dtype && other.is_same_view(sequence);
        let earlier = inputs[..index].iter().position(is_same).map(|earlier| vectors[earlier].clone());
        vectors.push(earlier.map_or_else(|| vectors_of(sequence), Ok)?);
        into_heads(&vectors[index], &projection.rows()?.transpose(), [heads, size])
    };
    let projected = [project(0, "the queries")?, project(1, "the keys")?, project(2, "the values")?];
    let merged = inputs[5].shape[0] * inputs[5].shape[1];
    let [_, width] = inputs[6].dims("the output's projection")?;
    inputs[6].expect_shape("the output's projection", &[merged, width])?;
    Ok((attention_of(call, projected, mask)?, vectors))
}

fn multi_head(call: &Call) -> Result<Tensors> {
    let (attention, _) = attend_in_heads(call, 7)?;
    results(call, &attention, true, |heads| call.input(6)?.transpose().matmul(&merge_heads(heads)?.t()?))
}

fn multi_head_gradients(call: &Call) -> Result<Tensors> {
    let (attention, vectors) = attend_in_heads(call, 8)?;
    let inputs @ [.., output_projection, gradient] = call.take::<8>()?;
    let statistics = Tensor::allocate(attention.statistics_layout())?;
    let attended = Attended { output: attend(&attention, Some(&statistics))?, statistics };
    let [batch, heads, time, size] = attended.output.dims("the heads")?;
    gradient.expect_shape("the gradient", &[batch, output_projection.shape[1], time])?;
    let gradient = vectors_of(gradient)?;
    let of_attended = into_heads(&gradient, &output_projection.transpose(), [heads, size])?;

    let mut of_sequences = Vec::new();
    let mut of_projections = Vec::new();
    for (index, of_projected) in gradients(&attention, Some(&attended), &of_attended)?.iter().enumerate() {
        let of_projected = merge_heads(of_projected)?;
        of_sequences.push(inputs[index + 3].rows()?.transpose().matmul(&of_projected.t()?)?);
        of_projections.push(of_projected.matrix_gradient(&vectors[index])?);
    }
    of_projections.push(merge_heads(&attended.output)?.matrix_gradient(&gradient)?);
    like_inputs(call, of_sequences.into_iter().chain(of_projections))
}
