//! Legacy reductions of two arrays: distances and similarities.

use super::reductions::reduced_axes;
use super::transforms::with_extras;
use super::{conformed, spread, table};
use crate::array::{Axes, DType, Scalar, Tensor};
use crate::compute::launch::real_type;
use crate::compute::{Fold, Formula, Map, Reduce, Term, formula};
use crate::ensure;
use crate::error::Result;

const SUM: Reduce = Reduce::new(Fold::Sum);

table!(REDUCE3 "reduce3": fn(&Pairs) -> Result<()> {
    0 ManhattanDistance => |pairs| pairs.fold(SUM.of(Term::AbsDifference));
    1 EuclideanDistance => |pairs| pairs.fold(SUM.of(Term::SquaredDifference).root());
    2 CosineSimilarity => |pairs| pairs.z.assign(&pairs.cosine()?);
    3 Dot => |pairs| pairs.fold(SUM.of(Term::Product));
    4 EqualsWithEps(3) => |pairs| pairs.fold_test(formula::Differs, SUM);
    5 CosineDistance => |pairs| Map::new(formula::OneMinus).of(&pairs.cosine()?).write(pairs.z);
    6 JaccardDistance => |pairs| pairs.jaccard();
    7 SimpleHammingDistance => |pairs| pairs.fold_test(formula::NotEqual, SUM.mean());
});

/// Two operands of one shape, the axes to reduce, and the output.
pub struct Pairs<'a> {
    x: Tensor,
    y: Tensor,
    axes: Axes,
    extras: &'a [Scalar],
    z: &'a Tensor,
}

impl Pairs<'_> {
    fn fold(&self, reduce: Reduce) -> Result<()> {
        reduce.write_pairs(&self.x, Some(&self.y), &self.axes, self.z)
    }

    /// A reduction in the output's shape, but not yet rounded to its type.
    fn partial(&self, reduce: Reduce, x: &Tensor, y: Option<&Tensor>) -> Result<Tensor> {
        let result = Tensor::empty(real_type(self.z.dtype), &self.z.shape)?;
        reduce.write_pairs(x, y, &self.axes, &result)?;
        Ok(result)
    }

    /// Reduces whether each pair passes a test, whose parameters are the extra arguments.
    fn fold_test(&self, test: Formula, reduce: Reduce) -> Result<()> {
        let passes = with_extras(test, self.extras).of(&self.x).of(&self.y).run_as(DType::Bool)?;
        reduce.write(&passes, &self.axes, self.z)
    }

    fn cosine(&self) -> Result<Tensor> {
        let norm = |operand| self.partial(SUM.of(Term::Square).root(), operand, None);
        let dot = self.partial(SUM.of(Term::Product), &self.x, Some(&self.y))?;
        dot.div(&norm(&self.x)?.mul(&norm(&self.y)?)?)
    }

    /// One less the sum of minima over the sum of maxima. A maximum is half of `x + y + |x - y|`, so neither is stored.
    fn jaccard(&self) -> Result<()> {
        let gaps = self.partial(SUM.of(Term::AbsDifference), &self.x, Some(&self.y))?;
        let sums = self.partial(SUM, &self.x, None)?.add(&self.partial(SUM, &self.y, None)?)?;
        Map::new(formula::Divide).of(&gaps).of(&sums.add(&gaps)?.mul(0.5)?).write(self.z)
    }
}

/// Compares each sub-array of x with the same one of y, or with all of y if that is as long as one.
pub fn compare(number: i32, [x, y, z]: [&Tensor; 3], axes: Option<&Tensor>, extras: &[Scalar]) -> Result<()> {
    REDUCE3.run(number, extras, |body| {
        let axes = reduced_axes(axes, x)?;
        let is_paired = y.len() == x.len() || axes.len() == x.rank();
        let y = if is_paired { conformed(y, x)?.into_owned() } else { spread(y, x, &axes)?.broadcast_to(&x.shape)? };
        body(&Pairs { x: x.clone(), y, axes, extras, z })
    })
}

/// Compares each sub-array of x with every sub-array of y.
pub fn compare_all(number: i32, [x, y, z]: [&Tensor; 3], axes: &Tensor, extras: &[Scalar]) -> Result<()> {
    let rows = |array: &Tensor| {
        let axes = reduced_axes(Some(axes), array)?;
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
        body(&Pairs { x, y, axes: Axes::from_slice(&[2]), extras, z })
    })
}
