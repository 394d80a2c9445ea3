//! Linear systems, inverses and least squares, over batches of matrices.

use super::factorisations::{ensure_regular, like_input, positive_factor};
use crate::array::{DType, Layout, Tensor};
use crate::compute::linalg::{Diagonal, Lu, Svd, Triangle, Vectors, precision, solve_triangular};
use crate::compute::precision::in_float32;
use crate::compute::{Fold, Map, Reduce, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};
use crate::{bail, ensure};

ops! {
    "triangular_solve":        2 -> 1 => Composed(triangular);
    "solve":                   2 -> 1 => Composed(solve);
    "matrix_inverse":          1 -> 1, in_place => Composed(inverse);
    "lstsq" | "MatrixSolveLs": 2 -> 1 => Composed(least_squares);
    "solve_ls":                2 -> 1 => Composed(least_squares);
}

/// The CPU backend refuses to invert any matrix with a smaller determinant.
const SMALL_DETERMINANT: f64 = 1e-6;

/// The matrices and the right-hand sides.
fn system<'a>(call: &Call<'a>) -> Result<[&'a Tensor; 2]> {
    let [a, b] = call.take()?;
    let (a_batch, [a_rows, _]) = a.matrices()?;
    let (b_batch, [b_rows, _]) = b.matrices()?;
    ensure!((a_batch, a_rows) == (b_batch, b_rows), "{a} and the right-hand side {b} may differ only in their columns");
    Ok([a, b])
}

/// The flags say whether the lower triangle is the one to read, and whether to transpose it.
fn triangular(call: &Call) -> Result<Tensors> {
    let [a, b] = system(call)?;
    let stored = if call.flag_or(0, true) { Triangle::Lower } else { Triangle::Upper };
    let (a, stored) = if call.flag_or(1, false) { (a.t()?, stored.opposite()) } else { (a.clone(), stored) };
    like_input(call, [solve_triangular(&a, stored, Diagonal::Stored, b)?])
}

/// The flag asks to transpose the matrices.
fn solve(call: &Call) -> Result<Tensors> {
    let [a, b] = system(call)?;
    a.square_matrices()?;
    let lu = Lu::of(&if call.flag_or(0, false) { a.t()? } else { a.clone() })?;
    let solutions = like_input(call, [lu.solve(b)?])?;
    ensure_regular(a, &lu.pivots()?)?;
    Ok(solutions)
}

/// A small determinant alone does not make a matrix singular: a pivot must also be lost in the rounding of another.
fn inverse(call: &Call) -> Result<Tensors> {
    let a = call.input(0)?;
    let (batch, size) = a.square_matrices()?;
    let lu = Lu::of(a)?;
    let identity = Tensor::empty(lu.packed.dtype, &[size, size])?;
    identity.set_identity()?;
    let inverses = like_input(call, [lu.solve(&identity.broadcast_to(&a.shape)?)?])?;

    let pivots = lu.pivots()?.abs()?.cast(DType::F64)?;
    let is_small = Reduce::new(Fold::Product).run(&pivots, &[batch.len()], true)?.less(SMALL_DETERMINANT)?;
    let noise = is_small.choose(&pivots.max(&[batch.len()], true)?.mul(precision(a.dtype))?, 0)?;
    ensure_regular(a, &pivots.less_or_equal(&noise)?.choose(0, &pivots)?)?;
    Ok(inverses)
}

/// The flag chooses the normal equations over the SVD. Only they use the floating-point argument: the weight of `|x|^2`
/// in the loss. Where many solutions are equally good, both ways give the shortest.
fn least_squares(call: &Call) -> Result<Tensors> {
    let [a, b] = system(call)?;
    if a.is_empty() || b.is_empty() {
        return Ok(vec![Tensor::allocate(Layout::shapeless(a.dtype))?]);
    }
    let is_fast = call.flag_or(0, true);
    like_input(call, [if is_fast { by_normal_equations(a, b, call.float_or(0, 0.0))? } else { by_svd(a, b)? }])
}

/// In DOUBLE, since these equations lose twice as many digits as the problem itself.
fn by_normal_equations(a: &Tensor, b: &Tensor, penalty: f64) -> Result<Tensor> {
    let solve = |gram: Tensor, sides: &Tensor| {
        Map::new(formula::Add).of(&gram.diagonal()?).of(penalty).write(&gram.diagonal()?)?;
        let lower = positive_factor(&gram, "the normal equations")?;
        let halfway = solve_triangular(&lower, Triangle::Lower, Diagonal::Stored, sides)?;
        solve_triangular(&lower.t()?, Triangle::Upper, Diagonal::Stored, &halfway)
    };
    let (a, b, [m, n]) = (a.cast(DType::F64)?, b.cast(DType::F64)?, a.matrices()?.1);
    let at = a.t()?;
    if m >= n { solve(at.matmul(&a)?, &at.matmul(&b)?) } else { at.matmul(&solve(a.matmul(&at)?, &b)?) }
}

fn by_svd(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let Svd { values, u: Some(u), v: Some(v) } = Svd::of(a, Vectors::Thin, Vectors::Thin)? else {
        bail!("the singular vectors of {a} are missing");
    };
    let (batch, [m, n]) = a.matrices()?;
    let values = values.unsqueeze(values.rank())?;
    let noise = values.narrow(batch.len(), 0, 1)?.mul(precision(a.dtype) * m.max(n) as f64)?;
    in_float32(|| v.matmul(&values.greater(&noise)?.choose(&u.t()?.matmul(b)?.div(&values)?, 0)?))
}
