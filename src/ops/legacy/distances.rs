//! Legacy reductions of two arrays: distances and similarities.

use super::transforms::with_extras;
use super::{conformed, spread, table};
use crate::array::{Axes, DType, Scalar, Tensor, normalize_axes};
use crate::compute::gemm::{PairTerm, pairwise_sums};
use crate::compute::launch::{common_type, real_type};
use crate::compute::{Fold, Formula, Map, Reduce, Term, formula};
use crate::ensure;
use crate::error::Result;

const SUM: Reduce = Reduce::new(Fold::Sum);
/// With fewer sub-arrays than this on either side, most of each tile would be padding.
const MIN_TILED_ROWS: usize = 8;

table!(REDUCE3 "reduce3": fn(&Pairs) -> Result<()> {
    0 ManhattanDistance => |pairs| pairs.sum(Term::AbsDifference);
    1 EuclideanDistance => |pairs| pairs.euclidean();
    2 CosineSimilarity => |pairs| pairs.z.assign(&pairs.cosine()?);
    3 Dot => |pairs| pairs.sum(Term::Product);
    4 EqualsWithEps(3) => |pairs| pairs.fold_test(formula::Differs, SUM);
    5 CosineDistance => |pairs| Map::new(formula::OneMinus).of(&pairs.cosine()?).write(pairs.z);
    6 JaccardDistance => |pairs| pairs.jaccard();
    7 SimpleHammingDistance => |pairs| pairs.hamming();
});

/// Two operands of one shape, the axes to reduce, and the output.
pub struct Pairs<'a> {
    x: Tensor,
    y: Tensor,
    axes: Axes,
    extras: &'a [Scalar],
    z: &'a Tensor,
    /// The matrices whose rows `x` and `y` repeat, if all pairs of them are to be summed in tiles. `z` is then a matrix.
    tiled: Option<[&'a Tensor; 2]>,
}

impl Pairs<'_> {
    /// In the output's shape, but not yet rounded to its type.
    fn sums(&self, term: Term) -> Result<Tensor> {
        let Some(matrices) = self.tiled else { return self.partial(SUM.of(term), &self.x, Some(&self.y)) };
        let term = match term {
            Term::AbsDifference => PairTerm::AbsDifference,
            Term::SquaredDifference => PairTerm::SquaredDifference,
            _ => PairTerm::Product,
        };
        self.tiled_sums(term, matrices)
    }

    fn tiled_sums(&self, term: PairTerm, [x, y]: [&Tensor; 2]) -> Result<Tensor> {
        pairwise_sums(term, x, y, common_type(common_type(x.dtype, y.dtype), self.z.dtype))
    }

    fn partial(&self, reduce: Reduce, x: &Tensor, y: Option<&Tensor>) -> Result<Tensor> {
        let result = Tensor::empty(real_type(self.z.dtype), &self.z.shape)?;
        reduce.write_pairs(x, y, &self.axes, &result)?;
        Ok(result)
    }

    /// A reduction of each operand by itself. Both broadcast to the output's shape.
    fn of_each(&self, reduce: Reduce) -> Result<[Tensor; 2]> {
        let Some([x, y]) = self.tiled else {
            return Ok([self.partial(reduce, &self.x, None)?, self.partial(reduce, &self.y, None)?]);
        };
        let of_rows = |matrix: &Tensor| {
            let result = Tensor::empty(real_type(self.z.dtype), &matrix.shape[..1])?;
            reduce.write(matrix, &[1], &result).map(|()| result)
        };
        Ok([of_rows(x)?.unsqueeze(1)?, of_rows(y)?])
    }

    fn fold(&self, reduce: Reduce) -> Result<()> {
        reduce.write_pairs(&self.x, Some(&self.y), &self.axes, self.z)
    }

    /// Reduces whether each pair passes a test, whose parameters are the extra arguments.
    fn fold_test(&self, test: Formula, reduce: Reduce) -> Result<()> {
        let passes = with_extras(test, self.extras).of(&self.x).of(&self.y).run_as(DType::Bool)?;
        reduce.write(&passes, &self.axes, self.z)
    }

    fn sum(&self, term: Term) -> Result<()> {
        if self.tiled.is_some() { self.z.assign(&self.sums(term)?) } else { self.fold(SUM.of(term)) }
    }

    fn euclidean(&self) -> Result<()> {
        match self.tiled {
            Some(_) => Map::new(formula::Sqrt).of(&self.sums(Term::SquaredDifference)?).write(self.z),
            None => self.fold(SUM.of(Term::SquaredDifference).root()),
        }
    }

    fn hamming(&self) -> Result<()> {
        let Some(matrices) = self.tiled else { return self.fold_test(formula::NotEqual, SUM.mean()) };
        let counts = self.tiled_sums(PairTerm::NotEqual, matrices)?;
        Map::new(formula::Divide).of(&counts).of(matrices[0].shape[1] as f64).write(self.z)
    }

    fn cosine(&self) -> Result<Tensor> {
        let [x_norms, y_norms] = self.of_each(SUM.of(Term::Square).root())?;
        self.sums(Term::Product)?.div(&x_norms.mul(&y_norms)?)
    }

    /// One less the sum of minima over the sum of maxima. A maximum is half of `x + y + |x - y|`, so neither is stored.
    fn jaccard(&self) -> Result<()> {
        let gaps = self.sums(Term::AbsDifference)?;
        let [x_sums, y_sums] = self.of_each(SUM)?;
        Map::new(formula::Divide).of(&gaps).of(&x_sums.add(&y_sums)?.add(&gaps)?.mul(0.5)?).write(self.z)
    }
}

/// Compares each sub-array of x with the same one of y, or with all of y if that is as long as one.
pub fn compare(number: i32, [x, y, z]: [&Tensor; 3], axes: &[i64], extras: &[Scalar]) -> Result<()> {
    REDUCE3.run(number, extras, |body| {
        let axes = normalize_axes(axes, x.rank())?;
        let is_paired = y.len() == x.len() || axes.len() == x.rank();
        let y = if is_paired { conformed(y, x)?.into_owned() } else { spread(y, x, &axes)?.broadcast_to(&x.shape)? };
        body(&Pairs { x: x.clone(), y, axes, extras, z, tiled: None })
    })
}

/// Compares each sub-array of x with every sub-array of y.
pub fn compare_all(number: i32, [x, y, z]: [&Tensor; 3], axes: &[i64], extras: &[Scalar]) -> Result<()> {
    let rows = |array: &Tensor| {
        let axes = normalize_axes(axes, array.rank())?;
        let others = array.other_axes(&axes);
        array.permute(&[&others[..], &axes].concat())?.reshape(&[array.pick(&others).len(), array.pick(&axes).len()])
    };
    REDUCE3.run(number, extras, |body| {
        let left = rows(x)?;
        let right = rows(y)?;
        ensure!(left.shape[1] == right.shape[1], "the sub-arrays of {x} and {y} must have the same length");
        let shape = [left.shape[0], right.shape[0], left.shape[1]];
        let x = left.unsqueeze(1)?.broadcast_to(&shape)?;
        let y = right.broadcast_to(&shape)?;
        let pairs = Pairs { x, y, axes: Axes::from_slice(&[2]), extras, z, tiled: None };
        let is_real = [&left, &right, z].iter().all(|array| array.dtype.is_float());
        let suits_tiles = is_real && shape[0].min(shape[1]) >= MIN_TILED_ROWS && shape[2] > 0;
        if !suits_tiles || z.len() != shape[0] * shape[1] {
            return body(&pairs);
        }
        match z.reshaped_view(&shape[..2])? {
            Some(matrix) => body(&Pairs { z: &matrix, tiled: Some([&left, &right]), ..pairs }),
            None => body(&pairs),
        }
    })
}
