//! Matrix products. This file brings the operands into one form, and `product` chooses the route.

mod arithmetic;
mod direct;
mod double;
mod epilogue;
mod float;
mod pairwise;
mod product;
mod schedule;
mod sliced;
mod tails;
mod tensor_cores;
mod tiling;
mod vendor;
mod warpgroups;

use smallvec::SmallVec;

pub(super) use self::arithmetic::Arithmetic;
pub use self::epilogue::{Activation, Epilogue};
pub use self::pairwise::{PairTerm, pairwise_sums};
use self::product::{Product, is_computed_in_float};
use super::launch::{self, common_type, copy_if_overlapping};
use super::mixed::Mixed;
use super::{Map, formula};
use crate::array::{DType, Layout, Shape, Tensor, broadcast_shapes};
use crate::ensure;
use crate::error::Result;
use crate::queue::Mode;

/// Under `bf16`, a product of two FLOAT factors with a shorter side, or with fewer multiplications, would lose more to
/// casting them than it gains.
const MIN_ROUNDED_SIDE: usize = 64;
const MIN_ROUNDED_WORK: usize = 1 << 26;

/// The shape of the product of two matrices, or of two batches of them, whose leading axes broadcast.
pub fn product_shape(a: &Layout, b: &Layout) -> Result<Shape> {
    let (Some((a_batch, [m, k])), Some((b_batch, [depth, n]))) =
        (a.shape.split_last_chunk(), b.shape.split_last_chunk())
    else {
        crate::bail!("both operands must be matrices or batches of matrices, but a is {a} and b is {b}");
    };
    ensure!(k == depth, "inner dimensions differ: a is {a} and b is {b}, after any transposes. b needs {k} rows.");
    let mut shape = broadcast_shapes(a_batch, b_batch)?;
    shape.push(*m);
    shape.push(*n);
    Ok(shape)
}

/// `c = alpha a b + beta c`. With a beta of 0, `c` is not read. HALF and BFLOAT16 accumulate in float32.
pub fn gemm(alpha: f64, a: &Tensor, b: &Tensor, beta: f64, c: &Tensor) -> Result<()> {
    record([alpha, beta], a, b, &Epilogue::NONE, c)
}

/// `c = activation(a b + bias) + residual`, rounded to the type of `c` only at the end.
pub fn linear(a: &Tensor, b: &Tensor, epilogue: &Epilogue, c: &Tensor) -> Result<()> {
    record([1.0, 0.0], a, b, epilogue, c)
}

fn record(scales @ [alpha, beta]: [f64; 2], a: &Tensor, b: &Tensor, epilogue: &Epilogue, c: &Tensor) -> Result<()> {
    c.expect_shape("the output", &product_shape(a, b)?)?;
    epilogue.check(c)?;
    if c.is_empty() {
        return Ok(());
    }
    if a.is_empty() {
        return match (epilogue.is_empty(), beta == 0.0) {
            (false, _) => epilogue.apply(&Tensor::zeros(c.dtype.widened(), &c.shape)?, c),
            (true, true) => c.fill(0),
            (true, false) => Map::new(formula::Multiply).of(c).of(beta).write(c),
        };
    }
    if let Some(mixed) = rounding(a, b, c)? {
        let rounded =
            |factor: &Tensor| if factor.dtype == DType::F32 { mixed.cast(factor) } else { Ok(factor.clone()) };
        return record(scales, &rounded(a)?, &rounded(b)?, epilogue, c);
    }
    launch::count_multiplications(c, a.shape[a.rank() - 1]);
    let inputs: SmallVec<[_; 4]> = [a, b].into_iter().chain(epilogue.addends()).collect();
    let description = (alpha.to_bits(), epilogue.bias.is_some(), epilogue.activation);
    let output = (c, if beta == 0.0 { Mode::Overwrite } else { Mode::Update });
    launch::product(description, &inputs, output, || multiply(scales, a, b, epilogue, c))
}

/// `None` unless FLOAT factors are to be rounded to BFLOAT16. One is whenever the other has that type already.
fn rounding(a: &Tensor, b: &Tensor, c: &Tensor) -> Result<Option<Mixed>> {
    let sides = [c.shape[c.rank() - 2], c.shape[c.rank() - 1], a.shape[a.rank() - 1]];
    let is_large =
        sides.iter().all(|&side| side >= MIN_ROUNDED_SIDE) && c.len().saturating_mul(sides[2]) >= MIN_ROUNDED_WORK;
    match [a.dtype, b.dtype] {
        _ if !matches!(c.dtype, DType::F32 | DType::BF16) => Ok(None),
        [DType::F32, DType::F32] if is_large => Mixed::of([a, b]),
        [DType::F32, DType::BF16] => Mixed::of([a]),
        [DType::BF16, DType::F32] => Mixed::of([b]),
        _ => Ok(None),
    }
}

fn multiply([alpha, beta]: [f64; 2], a: &Tensor, b: &Tensor, epilogue: &Epilogue, c: &Tensor) -> Result<()> {
    let is_ready = |factor: &Tensor| factor.dtype == c.dtype && !factor.overlaps(c);
    if c.rank() == 2 && is_ready(a) && is_ready(b) && epilogue.is_empty() {
        return Product::new(alpha, a.unsqueeze(0)?, b.unsqueeze(0)?, beta, c.unsqueeze(0)?).run();
    }
    let (batch_shape, [m, n]) = (&c.shape[..c.rank() - 2], [c.shape[c.rank() - 2], c.shape[c.rank() - 1]]);
    let (batches, k) = (batch_shape.iter().product(), a.shape[a.rank() - 1]);

    let can_write = |factors| factors == c.dtype || is_computed_in_float(factors) && is_computed_in_float(c.dtype);
    let factors = if a.dtype == b.dtype && can_write(a.dtype) {
        a.dtype
    } else {
        common_type(common_type(a.dtype, b.dtype), c.dtype)
    };
    let in_batches = |tensor: &Tensor, dtype, matrix: [usize; 2]| {
        let stretched = copy_if_overlapping(tensor, c)?.cast(dtype)?.broadcast_to(&[batch_shape, &matrix].concat())?;
        stretched.reshape(&[batches, matrix[0], matrix[1]])
    };
    let epilogue = epilogue.try_map(|addend| in_batches(addend, addend.dtype, [m, n]))?;
    let (a, b) = (in_batches(a, factors, [m, k])?, in_batches(b, factors, [k, n])?);
    let run = |c| Product { a, b, c, alpha, beta, epilogue }.with_batches_as_rows()?.run();
    match c.reshaped_view(&[batches, m, n])?.filter(|_| can_write(factors)) {
        Some(c) => run(c),
        None => {
            let layout = Layout::new(if can_write(factors) { c.dtype } else { factors }, &c.shape);
            let result = if beta == 0.0 { Tensor::allocate(layout)? } else { c.copy_as(layout)? };
            run(result.reshape(&[batches, m, n])?)?;
            c.assign(&result)
        }
    }
}

/// [`gemm`] for the blocks of a factorisation: three batches of one real type, not empty, with one leading axis each.
///
/// They may lie in one matrix, but `c` shares no element with the others. The product is never in TF32, which would
/// spoil the factors.
pub fn block_gemm(alpha: f64, a: &Tensor, b: &Tensor, beta: f64, c: &Tensor) -> Result<()> {
    Product::new(alpha, a.clone(), b.clone(), beta, c.clone()).run_unrounded()
}

impl Tensor {
    /// The product of two matrices, or of two batches of them.
    pub fn matmul(&self, other: &Tensor) -> Result<Tensor> {
        let product = Tensor::empty(self.dtype.promote(other.dtype), &product_shape(self, other)?)?;
        gemm(1.0, self, other, 0.0, &product)?;
        Ok(product)
    }
}
