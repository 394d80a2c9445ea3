//! Matrix products. This file brings the operands into one form and chooses the route.

mod builtin;
pub(super) mod implicit;
mod pairwise;
mod split;
mod tensor_cores;
mod tiling;
mod vendor;

pub use self::pairwise::{PairTerm, pairwise_sums};
use super::launch::{self, common_type, copy_if_overlapping};
use super::mixed::Mixed;
use super::{Fold, Map, Reduce, formula};
use crate::array::{DType, Layout, Shape, Tensor, broadcast_shapes};
use crate::error::Result;
use crate::queue::Mode;
use crate::{device, ensure, settings};

/// Below this many multiplications for each multiprocessor, the call into cuBLAS takes longer than our whole kernel.
const CUBLAS_FROM: usize = 1 << 22;

/// Under `bf16`, a product with a shorter side, or with fewer multiplications, would lose more to casting its factors
/// than it gains. It runs in TF32.
const MIN_ROUNDED_SIDE: usize = 256;
const MIN_ROUNDED_WORK: usize = 1 << 26;

/// `c = alpha a b + beta c`, over three batches of matrices of one type. With 16-bit factors, `c` may be FLOAT.
struct Product {
    a: Tensor,
    b: Tensor,
    c: Tensor,
    alpha: f64,
    beta: f64,
}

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
    c.expect_shape("the output", &product_shape(a, b)?)?;
    if c.is_empty() {
        return Ok(());
    }
    if a.is_empty() {
        return if beta == 0.0 { c.fill(0) } else { Map::new(formula::Multiply).of(c).of(beta).write(c) };
    }
    let sides = [c.shape[c.rank() - 2], c.shape[c.rank() - 1], a.shape[a.rank() - 1]];
    if sides.iter().all(|&side| side >= MIN_ROUNDED_SIDE)
        && c.len().saturating_mul(sides[2]) >= MIN_ROUNDED_WORK
        && let Some(mixed) = Mixed::of([a, b, c])?
    {
        return gemm(alpha, &mixed.cast(a)?, &mixed.cast(b)?, beta, c);
    }
    launch::count_multiplications(c, a.shape[a.rank() - 1]);
    let output = (c, if beta == 0.0 { Mode::Overwrite } else { Mode::Update });
    launch::product(alpha.to_bits(), &[a, b], output, || multiply(alpha, a, b, beta, c))
}

fn multiply(alpha: f64, a: &Tensor, b: &Tensor, beta: f64, c: &Tensor) -> Result<()> {
    let is_ready = |factor: &Tensor| factor.dtype == c.dtype && !factor.overlaps(c);
    if c.rank() == 2 && is_ready(a) && is_ready(b) {
        return Product { a: a.unsqueeze(0)?, b: b.unsqueeze(0)?, c: c.unsqueeze(0)?, alpha, beta }.run();
    }
    let (batch_shape, [m, n]) = (&c.shape[..c.rank() - 2], [c.shape[c.rank() - 2], c.shape[c.rank() - 1]]);
    let (batches, k) = (batch_shape.iter().product(), a.shape[a.rank() - 1]);

    let dtype = if a.dtype == b.dtype && a.dtype == c.dtype {
        c.dtype
    } else {
        common_type(common_type(a.dtype, b.dtype), c.dtype)
    };
    let has_halves = a.dtype == b.dtype && matches!(a.dtype, DType::F16 | DType::BF16) && c.dtype == DType::F32;
    let factors = if has_halves && tensor_cores::suit([m, n, k])? { a.dtype } else { dtype };
    let operand = |tensor: &Tensor, matrix: [usize; 2]| {
        let stretched =
            copy_if_overlapping(tensor, c)?.cast(factors)?.broadcast_to(&[batch_shape, &matrix].concat())?;
        stretched.reshape(&[batches, matrix[0], matrix[1]])
    };
    let (a, b) = (operand(a, [m, k])?, operand(b, [k, n])?);
    match c.reshaped_view(&[batches, m, n])?.filter(|_| c.dtype == dtype) {
        Some(c) => Product { a, b, c, alpha, beta }.run(),
        None => {
            let layout = Layout::new(dtype, &c.shape);
            let result = if beta == 0.0 { Tensor::allocate(layout)? } else { c.copy_as(layout)? };
            Product { a, b, c: result.reshape(&[batches, m, n])?, alpha, beta }.run()?;
            c.assign(&result)
        }
    }
}

/// [`gemm`] for the blocks of a factorisation: three batches of one real type, not empty, with one leading axis each.
///
/// They may lie in one matrix, but `c` shares no element with the others. The product is never in TF32, which would
/// spoil the factors.
pub fn block_gemm(alpha: f64, a: &Tensor, b: &Tensor, beta: f64, c: &Tensor) -> Result<()> {
    let product = Product { a: a.clone(), b: b.clone(), c: c.clone(), alpha, beta };
    builtin::PRODUCTS.multiply(&product.with_contiguous_rows()?)
}

impl Product {
    /// Batches, m, n and k.
    fn sizes(&self) -> [usize; 4] {
        [self.c.shape[0], self.c.shape[1], self.c.shape[2], self.a.shape[2]]
    }

    /// Every route wants the rows of C contiguous. If its columns are, they compute the transpose.
    fn with_contiguous_rows(self) -> Result<Self> {
        if self.c.fastest_first().iter().find(|&&axis| axis > 0) != Some(&1) {
            return Ok(self);
        }
        Ok(Self { a: self.b.t()?, b: self.a.t()?, c: self.c.t()?, ..self })
    }

    fn multiplications(&self) -> usize {
        self.sizes().iter().fold(1, |work, &size| work.saturating_mul(size))
    }

    fn run(mut self) -> Result<()> {
        self = self.with_contiguous_rows()?;
        let prefers_cublas = settings::get()?.is_forced("cublas");
        let is_large = self.multiplications() >= CUBLAS_FROM * device::current()?.multiprocessors;
        let route = if prefers_cublas && vendor::multiply(&self)? {
            "cuBLAS"
        } else if split::multiply(&self)? {
            "split"
        } else if is_large && vendor::multiply(&self)? {
            "cuBLAS"
        } else {
            builtin::multiply(&self)?;
            "built-in"
        };
        tracing::debug!(sizes = ?self.sizes(), dtype = %self.c.dtype, route, "gemm");
        Ok(())
    }

    /// `launch` takes results of shape `[splits, batches, m, n]`, and a beta. The splits are added in a fixed order.
    fn in_splits(&self, splits: usize, launch: impl FnOnce(&Tensor, f64) -> Result<()>) -> Result<()> {
        let Self { c, beta, .. } = self;
        if splits == 1 {
            return launch(&c.unsqueeze(0)?, *beta);
        }
        let partials = Tensor::empty(c.dtype.widened(), &[&[splits], &c.shape[..]].concat())?;
        launch(&partials, 0.0)?;
        if *beta == 0.0 {
            Reduce::new(Fold::Sum).write(&partials, &[0], c)
        } else {
            Map::new(formula::Axpy).of(c).of(&partials.sum(&[0], false)?).parameters([*beta]).write(c)
        }
    }
}

impl Tensor {
    /// The product of two matrices, or of two batches of them.
    pub fn matmul(&self, other: &Tensor) -> Result<Tensor> {
        let product = Tensor::empty(self.dtype.promote(other.dtype), &product_shape(self, other)?)?;
        gemm(1.0, self, other, 0.0, &product)?;
        Ok(product)
    }
}
