//! Attention, `softmax(scale queries keys' + mask) values`, and its gradients, in memory that is linear in the tokens.
//!
//! Every array is `[batch, heads, tokens, features]`, with any strides. This file checks them and chooses the route.

mod flash;
mod pieces;

use self::flash::Flash;
use super::launch::copy_if_overlapping;
use crate::abi::attention::ATTENTION_ROWS;
use crate::array::{DType, Layout, Shape, Tensor};
use crate::ensure;
use crate::error::Result;

/// Storing the scores is faster than tiles that hold this many times as many, and far more features than these.
const MAX_PADDING: usize = 4;
const MAX_THIN_FEATURES: usize = 16;
/// With fewer scores, the launches that tiles save matter more.
const MIN_STORED_SCORES: usize = 1 << 18;

#[derive(Clone)]
pub struct Attention {
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    /// It broadcasts to `[batch, heads, queries, keys]`.
    mask: Option<Tensor>,
    scale: f64,
}

/// What a forward pass leaves, which spares the backward pass another.
#[derive(Clone)]
pub struct Attended {
    pub output: Tensor,
    /// For each query, its highest score and the weight of that score.
    pub statistics: Tensor,
}

impl Attention {
    pub fn new([queries, keys, values]: [Tensor; 3], mask: Option<&Tensor>, scale: f64) -> Result<Self> {
        Self::check([&queries, &keys, &values])?;
        let [batch, heads, tokens, _] = queries.dims("the queries")?;
        if let Some(mask) = mask {
            mask.broadcast_strides(&[batch, heads, tokens, keys.shape[2]]).map_err(|error| error.within("the mask"))?;
        }
        Ok(Self { queries, keys, values, mask: mask.cloned(), scale })
    }

    /// For operands of any one rank, with tokens and features last.
    pub fn check(operands @ [queries, keys, values]: [&Tensor; 3]) -> Result<()> {
        let all = || {
            format!("with tokens before features the queries are {queries}, the keys {keys} and the values {values}")
        };
        let rank = queries.rank();
        let are_real = operands.iter().all(|operand| operand.dtype.is_float());
        ensure!(are_real, "the operands must have a floating-point type, but {}", all());
        let is_alike = |other: &Tensor| other.rank() == rank && other.shape[..rank - 2] == queries.shape[..rank - 2];
        ensure!(
            rank >= 2 && is_alike(keys) && is_alike(values),
            "the operands must all have the same batch and heads, but {}",
            all()
        );
        let (tokens, features) = (keys.shape[rank - 2], keys.shape[rank - 1]);
        ensure!(queries.shape[rank - 1] == features, "queries and keys must have the same features, but {}", all());
        ensure!(values.shape[rank - 2] == tokens, "keys and values must have the same time steps, but {}", all());
        Ok(())
    }

    pub fn operands(&self) -> [&Tensor; 3] {
        [&self.queries, &self.keys, &self.values]
    }

    pub fn output_shape(&self) -> Shape {
        self.per_query(self.values.shape[3])
    }

    pub fn statistics_layout(&self) -> Layout {
        Layout::new(self.queries.dtype.widened(), &self.per_query(2))
    }

    fn per_query(&self, width: usize) -> Shape {
        self.queries.shape[..3].iter().copied().chain([width]).collect()
    }

    pub fn forward(&self, output: &Tensor, statistics: Option<&Tensor>) -> Result<()> {
        self.check_results(output, statistics)?;
        let apart = self.apart_from(&[output, statistics.unwrap_or(output)])?;
        match apart.flash()? {
            Some(flash) => flash.forward(output, statistics).map(drop),
            None => pieces::forward(&apart, output, statistics),
        }
    }

    /// Writes the gradients of the queries, the keys and the values, given that of the output.
    pub fn backward(&self, attended: Option<&Attended>, gradient: &Tensor, results: [&Tensor; 3]) -> Result<()> {
        gradient.expect_shape("the gradient", &self.output_shape())?;
        if let Some(Attended { output, statistics }) = attended {
            self.check_results(output, Some(statistics))?;
        }
        for (result, operand) in results.iter().zip(self.operands()) {
            result.expect_shape("an operand's gradient", &operand.shape)?;
        }
        let (apart, gradient) = (self.apart_from(&results)?, apart_from(gradient, &results)?);
        let Some(flash) = apart.flash()? else { return pieces::backward(&apart, &gradient, results) };
        let attended = match attended {
            Some(Attended { output, statistics }) => {
                Attended { output: output.clone(), statistics: apart_from(statistics, &results)? }
            }
            None => flash.forward(&Tensor::empty(self.queries.dtype.widened(), &self.output_shape())?, None)?,
        };
        flash.backward(&attended, &gradient, results)
    }

    /// `None` if the work should go in pieces.
    fn flash(&self) -> Result<Option<Flash>> {
        let sides = [&self.queries, &self.keys].map(|operand| operand.shape[2]);
        let [real, padded] = [1, ATTENTION_ROWS as usize]
            .map(|tile| sides[0].next_multiple_of(tile).saturating_mul(sides[1].next_multiple_of(tile)));
        let is_thin = |operand: &&Tensor| operand.dtype == DType::F32 && operand.shape[3] <= MAX_THIN_FEATURES;
        let is_wasteful = real < padded / MAX_PADDING && self.operands().iter().all(is_thin);
        let scores = real.saturating_mul(self.queries.shape[0] * self.queries.shape[1]);
        if is_wasteful && scores >= MIN_STORED_SCORES { Ok(None) } else { Flash::of(self) }
    }

    fn check_results(&self, output: &Tensor, statistics: Option<&Tensor>) -> Result<()> {
        output.expect_shape("the output", &self.output_shape())?;
        statistics.map_or(Ok(()), |statistics| statistics.expect_shape("the statistics", &self.per_query(2)))
    }

    fn apart_from(&self, results: &[&Tensor]) -> Result<Self> {
        let [queries, keys, values] = self.operands().map(|operand| apart_from(operand, results));
        let mask = self.mask.as_ref().map(|mask| apart_from(mask, results)).transpose()?;
        Ok(Self { queries: queries?, keys: keys?, values: values?, mask, scale: self.scale })
    }
}

fn apart_from(input: &Tensor, results: &[&Tensor]) -> Result<Tensor> {
    results.iter().try_fold(input.clone(), |input, result| Ok(copy_if_overlapping(&input, result)?.into_owned()))
}
