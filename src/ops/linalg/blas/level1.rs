//! Level 1.

use crate::array::{DType, Tensor};
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::error::Result;

/// A norm below this may have lost digits, as the squares of its terms underflow.
const MIN_SAFE_NORM: f64 = 1e-140;

pub fn dot(x: &Tensor, y: &Tensor) -> Result<f64> {
    let sum = Tensor::empty(x.dtype, &[])?;
    Reduce::new(Fold::Sum).of(Term::Product).write_pairs(x, Some(y), &[0], &sum)?;
    sum.item()
}

/// It does not overflow or underflow unless the norm itself does.
pub fn nrm2(x: &Tensor) -> Result<f64> {
    let norm_of = |x: &Tensor| {
        let norm = Tensor::empty(DType::F64, &[])?;
        Reduce::new(Fold::Sum).of(Term::Square).root().write(x, &[0], &norm)?;
        norm.item::<f64>()
    };
    let norm = norm_of(x)?;
    if (MIN_SAFE_NORM..f64::INFINITY).contains(&norm) {
        return Ok(norm);
    }
    let largest: f64 = Reduce::new(Fold::Max).of(Term::Abs).run(x, &[0], false)?.item()?;
    Ok(if largest.is_normal() { largest * norm_of(&x.div(largest)?)? } else { norm })
}

/// The position of the largest magnitude, counted from 1. It is 0 for an empty vector.
pub fn iamax(x: &Tensor) -> Result<i32> {
    if x.is_empty() {
        return Ok(0);
    }
    Ok(Reduce::new(Fold::ArgMax).of(Term::Abs).run(x, &[0], false)?.item::<i32>()? + 1)
}

pub fn scal(alpha: f64, x: &Tensor) -> Result<()> {
    Map::new(formula::Multiply).of(x).of(alpha).write(x)
}

pub fn swap(x: &Tensor, y: &Tensor) -> Result<()> {
    let old_x = x.duplicate()?;
    x.assign(y)?;
    y.assign(&old_x)
}
