//! Factorisations of batches of matrices, and determinants.

use crate::array::{DType, Tensor};
use crate::compute::linalg::{self, Cholesky, Lu, Outline, Qr, Svd, Triangle, Vectors, matrices, square_matrices};
use crate::compute::{Fold, Reduce, Term};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, OnHost, Tensors, ops};
use crate::queue::dry_run;
use crate::{bail, ensure};

ops! {
    "lu":                     1 -> 2 => Composed(lu);
    "cholesky":               1 -> 1, in_place => Composed(cholesky);
    "qr":                     1 -> 2 => Composed(qr);
    "svd":                    1 -> 1, ints 3 => Composed(svd);
    "eig":                    1 -> 2 => OnHost(Composed(|call| like_input(call, linalg::eigen(call.input(0)?)?)));
    "sqrtm":                  1 -> 1 => OnHost(Composed(square_root));
    "matrix_determinant":     1 -> 1 => Composed(|call| determinants(call, Outline::determinant));
    "log_matrix_determinant": 1 -> 1 => Composed(|call| determinants(call, Outline::log_determinant));
    "logdet":                 1 -> 1 => Composed(positive_log_determinants);
}

/// Results in the floating-point type and the order of the first input.
pub(super) fn like_input(call: &Call, results: impl IntoIterator<Item = Tensor>) -> Result<Tensors> {
    let a = call.input(0)?;
    results.into_iter().map(|result| Ok(result.cast(a.dtype.floating())?.with_order(a.order))).collect()
}

/// The integer argument is the code of the permutation's type.
fn lu(call: &Call) -> Result<Tensors> {
    let a = call.input(0)?;
    let dtype = DType::from_code(call.int_or(0, DType::I32 as i64) as i32)?;
    ensure!(matches!(dtype, DType::I32 | DType::I64), "the permutation must be INT32 or INT64, not {dtype}");
    let (_, size) = square_matrices(a)?;
    let lu = Lu::of(a)?;
    // Nothing is divided by the last pivot, so ND4J lets that one be zero.
    let stalls = |outline: &Outline| outline.first_zero_pivot().is_some_and(|step| step + 1 < size);
    if let Some(index) = lu.outlines.iter().position(stalls) {
        bail!("matrix {index} of {a} is singular");
    }
    Ok([like_input(call, [lu.packed.clone()])?, vec![lu.permutation(dtype)?]].concat())
}

/// The lower Cholesky factors of matrices that must be positive definite. `role` names them in the error.
pub(super) fn positive_factor(a: &Tensor, role: &str) -> Result<Tensor> {
    match Cholesky::of(a)? {
        Cholesky { lower, failure: None } => Ok(lower),
        Cholesky { failure: Some((index, order)), .. } => {
            bail!("matrix {index} of {role} {a} is not positive definite: its minor of order {order} is not positive")
        }
    }
}

/// The factors of matrices that must also be symmetric, but for rounding, as in a product of a matrix and its
/// transpose. The GPU is given all the work before anything is read.
fn symmetric_factor(a: &Tensor) -> Result<Tensor> {
    let (batch, _) = square_matrices(a)?;
    if a.is_empty() || dry_run::is_active() {
        return positive_factor(a, "the input");
    }
    let (sides, largest) = ([batch.len(), batch.len() + 1], Reduce::new(Fold::Max).of(Term::Abs));
    let measures = Tensor::empty(DType::F64, &linalg::batch_of(batch, &[2]))?;
    largest.write(&a.sub(&a.t()?)?, &sides, &measures.select(batch.len(), 0)?)?;
    largest.write(a, &sides, &measures.select(batch.len(), 1)?)?;
    let lower = positive_factor(a, "the input");
    let tolerance = if a.dtype.size() == 2 { 1e-2 } else { linalg::precision(a.dtype).sqrt() };
    for (index, &[gap, size]) in measures.to_vec::<f64>()?.as_chunks().0.iter().enumerate() {
        ensure!(gap <= tolerance * size, "matrix {index} of {a} is not symmetric: mirrored elements differ by {gap}");
    }
    lower
}

fn cholesky(call: &Call) -> Result<Tensors> {
    like_input(call, [symmetric_factor(call.input(0)?)?])
}

fn positive_log_determinants(call: &Call) -> Result<Tensors> {
    let roots = symmetric_factor(call.input(0)?)?.diagonal()?;
    like_input(call, [roots.log()?.sum(&[roots.rank() - 1], false)?.mul(2)?])
}

fn determinants(call: &Call, value: fn(&Outline) -> f64) -> Result<Tensors> {
    let a = call.input(0)?;
    let (batch, _) = square_matrices(a)?;
    let values: Vec<_> = Lu::of(a)?.outlines.iter().map(value).collect();
    Ok(vec![Tensor::from_values(a.dtype.floating(), batch, &values)?])
}

/// The flag asks for a square `q`.
fn qr(call: &Call) -> Result<Tensors> {
    let a = call.input(0)?;
    let (batch, [m, n]) = matrices(a)?;
    let qr = Qr::of(a)?;
    let rows = batch.len();
    let inner = if call.flag_or(0, false) { m } else { m.min(n) };
    let q = qr.q(inner)?;
    let r = qr.packed.narrow(rows, 0, inner)?.triangle(Triangle::Upper, 0)?;

    let signs = Tensor::full(q.dtype, &linalg::batch_of(batch, &[inner]), 1)?;
    let reflected = n.min(m.saturating_sub(1));
    let chosen = |values: &Tensor| values.narrow(rows, 0, reflected);
    let plus = &Tensor::scalar(q.dtype, 1)?;
    let minus = &Tensor::scalar(q.dtype, -1)?;
    // ND4J gives each diagonal element of r the sign of the input's, with zero as negative.
    let is_right = chosen(&a.diagonal()?)?.greater(0)?.equal(&chosen(&r.diagonal()?)?.greater(0)?)?;
    chosen(&signs)?.assign(&is_right.choose(plus, minus)?)?;
    if reflected < m.min(n) {
        // The last column has no reflection. Its sign makes q's determinant that of a reflection for each other one.
        let turns = chosen(&qr.tau)?.choose(plus, minus)?.mul(&chosen(&signs)?)?;
        Reduce::new(Fold::Product).write(&turns, &[rows], &signs.select(rows, reflected)?)?;
    }
    like_input(call, [q.mul(&signs.unsqueeze(rows)?)?, r.mul(&signs.unsqueeze(rows + 1)?)?])
}

/// Whether `u` and `v` are square, and whether they are wanted at all, come as flags or as integer arguments.
fn svd(call: &Call) -> Result<Tensors> {
    // Beside flags, the one integer argument is a size at which the CPU backend changes its method.
    let switch = |index| call.flags.get(index).map_or_else(|| call.is_set(index), |&flag| Ok(flag));
    let vectors = match [switch(0)?, switch(1)?] {
        [_, false] => Vectors::None,
        [false, true] => Vectors::Thin,
        [true, true] => Vectors::Full,
    };
    let Svd { values, u, v } = Svd::of(call.input(0)?, vectors, vectors)?;
    like_input(call, [Some(values), u, v].into_iter().flatten())
}

fn square_root(call: &Call) -> Result<Tensors> {
    like_input(call, [linalg::square_root(call.input(0)?)?])
}
