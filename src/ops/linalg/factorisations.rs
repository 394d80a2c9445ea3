//! Factorisations of batches of matrices, and determinants.

use crate::array::{DType, Order, Tensor};
use crate::compute::linalg::{self, Cholesky, Lu, Qr, Svd, ThinQr, Vectors, first_where};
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
    "matrix_determinant":     1 -> 1 => Composed(|call| determinants(call, Lu::determinants));
    "log_matrix_determinant": 1 -> 1 => Composed(|call| determinants(call, Lu::log_determinants));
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
    let (batch, size) = a.square_matrices()?;
    let lu = Lu::of(a)?;
    let results = [like_input(call, [lu.packed.clone()])?, vec![lu.permutation(dtype)?]].concat();
    // Nothing is divided by the last pivot, so ND4J lets that one be zero.
    ensure_regular(a, &lu.pivots()?.narrow(batch.len(), 0, size.saturating_sub(1))?)?;
    Ok(results)
}

/// Fails if a matrix has a zero among its pivots, which lie along the last axis. It waits, and so should come last.
pub(super) fn ensure_regular(a: &Tensor, pivots: &Tensor) -> Result<()> {
    match first_where(Term::Zero, pivots)? {
        Some(position) => bail!("matrix {} of {a} is singular", position / pivots.shape[pivots.rank() - 1]),
        None => Ok(()),
    }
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
    let (batch, _) = a.square_matrices()?;
    if a.is_empty() || dry_run::is_active() {
        return positive_factor(a, "the input");
    }
    let (sides, largest) = ([batch.len(), batch.len() + 1], Reduce::new(Fold::Max).of(Term::Abs));
    let gaps = largest.run(&a.sub(&a.t()?)?, &sides, false)?.cast(DType::F64)?.flatten()?;
    let tolerance = if a.dtype.size() == 2 { 1e-2 } else { linalg::precision(a.dtype).sqrt() };
    let limits = largest.run(a, &sides, false)?.cast(DType::F64)?.flatten()?.mul(tolerance)?;
    let lower = positive_factor(a, "the input");
    if let Some(index) = first_where(Term::Zero, &gaps.less_or_equal(&limits)?)? {
        let gap: f64 = gaps.select(0, index)?.item()?;
        bail!("matrix {index} of {a} is not symmetric: mirrored elements differ by {gap}");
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

fn determinants(call: &Call, values: fn(&Lu) -> Result<Tensor>) -> Result<Tensors> {
    let a = call.input(0)?;
    a.square_matrices()?;
    Ok(vec![values(&Lu::of(a)?)?.cast(a.dtype.floating())?.with_order(Order::C)])
}

/// The flag asks for a square `q`.
fn qr(call: &Call) -> Result<Tensors> {
    let a = call.input(0)?;
    let (batch, [m, n]) = a.matrices()?;
    let rows = batch.len();
    let inner = if call.flag_or(0, false) { m } else { m.min(n) };
    let (q, r, tau) = if inner < m {
        ThinQr::of(a).and_then(|qr| Ok((qr.q()?, qr.r()?, None)))?
    } else {
        Qr::of(a).and_then(|qr| Ok((qr.q(m)?, qr.r(m)?, Some(qr.tau))))?
    };

    let signs = Tensor::full(q.dtype, &linalg::batch_of(batch, &[inner]), 1)?;
    let reflected = n.min(m.saturating_sub(1));
    let chosen = |values: &Tensor| values.narrow(rows, 0, reflected);
    let plus = &Tensor::scalar(q.dtype, 1)?;
    let minus = &Tensor::scalar(q.dtype, -1)?;
    // ND4J gives each diagonal element of r the sign of the input's, with zero as negative.
    let is_right = chosen(&a.diagonal()?)?.greater(0)?.equal(&chosen(&r.diagonal()?)?.greater(0)?)?;
    chosen(&signs)?.assign(&is_right.choose(plus, minus)?)?;
    if let Some(tau) = tau.filter(|_| reflected < m.min(n)) {
        // The last column has no reflection. Its sign makes q's determinant that of a reflection for each other one.
        let turns = chosen(&tau)?.choose(plus, minus)?.mul(&chosen(&signs)?)?;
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
