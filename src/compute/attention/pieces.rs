//! Attention from products and a softmax, for so few queries at a time that their scores take bounded memory.

use super::Attention;
use crate::array::Tensor;
use crate::compute::formula::SoftmaxGradient;
use crate::compute::gemm::{gemm, product_shape};
use crate::compute::{Fold, Map, Reduce, Term};
use crate::error::Result;

/// The most scores in a piece, unless one query has more.
const MAX_SCORES: usize = 1 << 24;
const KEYS: usize = 3;

/// The start and the count along the batch, the heads and the queries.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Piece([(usize, usize); 3]);

impl Piece {
    /// An axis is divided only if those before it have been divided into single steps.
    fn all(sizes: [usize; 4], max_scores: usize) -> impl Iterator<Item = Self> + Clone {
        let [batches, heads, queries] = [0, 1, 2].map(|axis| {
            let scores = sizes[axis + 1..].iter().fold(1usize, |scores, &size| scores.saturating_mul(size));
            let (size, step) = (sizes[axis], (max_scores / scores.max(1)).max(1));
            (0..size.max(1)).step_by(step).map(move |start| (start, step.min(size - start)))
        });
        let pairs = batches.flat_map(move |batch| heads.clone().map(move |head| (batch, head)));
        pairs.flat_map(move |(batch, head)| queries.clone().map(move |query| Self([batch, head, query])))
    }

    /// Its part of an array with a row for each key.
    fn of_keys(self, array: &Tensor) -> Result<Tensor> {
        let [(batch, batches), (head, heads), _] = self.0;
        array.narrow(0, batch, batches)?.narrow(1, head, heads)
    }

    /// Its part of an array with a row for each query.
    fn of_queries(self, array: &Tensor) -> Result<Tensor> {
        self.of_keys(array)?.narrow(2, self.0[2].0, self.0[2].1)
    }
}

impl Attention {
    /// All of them, as `[batch, heads, queries, keys]`.
    pub fn weights(&self) -> Result<Tensor> {
        self.scores()?.softmax(KEYS)?.cast(self.queries.dtype)
    }

    fn scores(&self) -> Result<Tensor> {
        let keys = self.keys.t()?;
        let scores = Tensor::empty(self.queries.dtype, &product_shape(&self.queries, &keys)?)?;
        gemm(self.scale, &self.queries, &keys, 0.0, &scores)?;
        self.mask.as_ref().map_or_else(|| Ok(scores.clone()), |mask| scores.add(mask))
    }

    fn pieces(&self) -> impl Iterator<Item = Piece> + Clone + use<> {
        let shape = self.per_query(self.keys.shape[2]);
        Piece::all(std::array::from_fn(|axis| shape[axis]), MAX_SCORES)
    }

    fn part(&self, piece: Piece) -> Result<Self> {
        let mask = |mask: &Tensor| piece.of_queries(&mask.broadcast_to(&self.per_query(self.keys.shape[2]))?);
        Ok(Self {
            queries: piece.of_queries(&self.queries)?,
            keys: piece.of_keys(&self.keys)?,
            values: piece.of_keys(&self.values)?,
            mask: self.mask.as_ref().map(mask).transpose()?,
            scale: self.scale,
        })
    }
}

pub(super) fn forward(attention: &Attention, output: &Tensor, statistics: Option<&Tensor>) -> Result<()> {
    for piece in attention.pieces() {
        let part = attention.part(piece)?;
        let scores = part.scores()?;
        let weights = scores.softmax(KEYS)?;
        gemm(1.0, &weights.cast(part.queries.dtype)?, &part.values, 0.0, &piece.of_queries(output)?)?;
        let Some(statistics) = statistics else { continue };
        for (place, terms) in [scores, weights].iter().enumerate() {
            let highest = piece.of_queries(statistics)?.select(KEYS, place)?;
            if terms.is_empty() { highest.fill(0) } else { Reduce::new(Fold::Max).write(terms, &[KEYS], &highest) }?;
        }
    }
    Ok(())
}

pub(super) fn backward(attention: &Attention, gradient: &Tensor, results: [&Tensor; 3]) -> Result<()> {
    let [of_queries, of_keys, of_values] = results;
    // Sums over several pieces are not rounded to 16 bits in between.
    let has_sums = attention.pieces().any(|piece| piece.0[2].0 > 0);
    let total = |result: &Tensor| {
        if has_sums { Tensor::empty(result.dtype.widened(), &result.shape) } else { Ok(result.clone()) }
    };
    let totals = [total(of_keys)?, total(of_values)?];
    for piece in attention.pieces() {
        let (part, gradient) = (attention.part(piece)?, piece.of_queries(gradient)?);
        let weights = part.weights()?;
        let of_weights = gradient.matmul(&part.values.t()?)?;
        let means = Tensor::empty(of_weights.dtype.widened(), &of_weights.reduced_shape(&[KEYS], true))?;
        Reduce::new(Fold::Sum).of(Term::Product).write_pairs(&of_weights, Some(&weights), &[KEYS], &means)?;
        let of_scores = Map::new(SoftmaxGradient).of(&weights).of(&of_weights).of(&means).run()?;
        let kept = if piece.0[2].0 > 0 { 1.0 } else { 0.0 };
        gemm(part.scale, &of_scores, &part.keys, 0.0, &piece.of_queries(of_queries)?)?;
        gemm(part.scale, &of_scores.t()?, &part.queries, kept, &piece.of_keys(&totals[0])?)?;
        gemm(1.0, &weights.t()?, &gradient, kept, &piece.of_keys(&totals[1])?)?;
    }
    of_keys.assign(&totals[0])?;
    of_values.assign(&totals[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_batch_is_divided_before_the_heads_and_the_queries() {
        let pieces = |max_scores| Piece::all([3, 2, 5, 10], max_scores).collect::<Vec<_>>();
        assert_eq!(pieces(250), [Piece([(0, 2), (0, 2), (0, 5)]), Piece([(2, 1), (0, 2), (0, 5)])]);
        assert_eq!(pieces(30)[..2], [Piece([(0, 1), (0, 1), (0, 3)]), Piece([(0, 1), (0, 1), (3, 2)])]);
        assert_eq!(pieces(1).len(), 3 * 2 * 5);
    }
}
