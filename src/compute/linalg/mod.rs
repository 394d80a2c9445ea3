//! Factorisations of matrices and of batches of them, in LAPACK's conventions. This file chooses the route.
//!
//! Results are in DOUBLE for DOUBLE and integer inputs, and otherwise in FLOAT. Inputs are never changed.

mod blocked;
mod builtin;
mod host;
mod jacobi;
mod lu;
mod orthogonal;
mod qr;
mod small;
mod spectral;
mod triangular;
mod vendor;

pub use self::host::{eigen, square_root};
pub use self::lu::Lu;
pub use self::qr::{Qr, ThinQr};
pub use self::triangular::{Diagonal, Triangle, solve_triangular};
use super::launch::{count_multiplications, real_type};
use super::sort::Sort;
use super::{Fold, Map, Reduce, Term, formula};
use crate::array::{Axes, DType, Layout, Shape, Tensor};
use crate::cuda::cusolver::Cusolver;
use crate::error::{Error, Result};
use crate::queue::{self, dry_run};
use crate::{device, invalid, settings};

/// Below about this many multiplications for each matrix, our own route finishes before cuSOLVER's many launches would.
const CUSOLVER_FROM: usize = 1 << 20;

/// A way to factorise. Every tensor is a [`column_major`] batch of one type, and `a` is overwritten as in LAPACK.
trait Route {
    fn getrf(&self, a: &Tensor, pivots: &Tensor) -> Result<()>;
    /// Of the lower triangle.
    fn potrf(&self, a: &Tensor) -> Result<Triangular>;
    fn geqrf(&self, a: &Tensor, tau: &Tensor) -> Result<()>;
    fn orgqr(&self, a: &Tensor, tau: &Tensor) -> Result<()>;
    fn syevd(&self, a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()>;
    /// `a` has at least as many rows as columns.
    fn gesvd(&self, a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()>;
}

/// Cholesky's factors, with zeros above them, and LAPACK's `info` for each.
struct Triangular {
    lower: Tensor,
    info: Tensor,
}

/// Our kernels take a whole batch at once, where cuSOLVER takes one matrix after another.
fn is_cusolver_faster(routine: &str, a: &Tensor) -> Result<bool> {
    let (batch, [m, n]) = a.matrices()?;
    let count: usize = batch.iter().product();
    let is_large = (m * n).saturating_mul(m.min(n)) / count >= CUSOLVER_FROM;
    Ok(is_large
        && match routine {
            // Jacobi's method works in DOUBLE.
            "gesvd" => !device::current()?.has_fast_doubles(),
            "syevd" => true,
            // Up to that size the time goes to the chain of panels. Our batches share it, and our LU's panel, which
            // looks for its pivots in one block's registers, takes half as long as cuSOLVER's.
            "getrf" => m.max(n) > blocked::max_strip_height(a.dtype),
            _ => count == 1 || m > blocked::max_strip_height(a.dtype),
        })
}

/// Runs a routine on the route that suits `a`, unless there is nothing to compute.
fn run<T>(routine: &str, a: &Tensor, body: impl FnOnce(&dyn Route) -> Result<T>) -> Result<Option<T>> {
    if a.is_empty() || dry_run::is_active() {
        return Ok(None);
    }
    let [m, n] = a.matrices()?.1;
    let prefers_cusolver = is_cusolver_faster(routine, a)? || settings::get()?.is_forced("cusolver");
    let library = if prefers_cusolver && m * n <= i32::MAX as usize { queue::vendor::<Cusolver>()? } else { None };
    count_multiplications(a, m.min(n));
    tracing::debug!(matrices = %a, route = if library.is_some() { "cuSOLVER" } else { "built-in" }, "{routine}");
    match library {
        Some(library) => body(&vendor::Vendor::new(library)?).map(Some),
        None => body(&builtin::Builtin).map(Some),
    }
}

/// The batch with one leading axis. Of a [`column_major`] or packed one, that is a view.
fn flat_batch(a: &Tensor) -> Result<Tensor> {
    let (batch, [m, n]) = a.matrices()?;
    a.reshape(&[batch.iter().product(), m, n])
}

/// One row for each matrix.
fn by_matrix(values: &Tensor) -> Result<Tensor> {
    flat_batch(&values.unsqueeze(values.rank())?)?.select(2, 0)
}

/// The shape of a batch of items.
pub fn batch_of(batch: &[usize], item: &[usize]) -> Shape {
    batch.iter().chain(item).copied().collect()
}

/// The relative spacing of the numbers in which matrices of this type are factorised.
pub fn precision(dtype: DType) -> f64 {
    if real_type(dtype) == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Uninitialised matrices, one after another.
fn column_major(dtype: DType, batch: &[usize], sides: [usize; 2]) -> Result<Tensor> {
    let fastest_first: Axes = [batch.len(), batch.len() + 1].into_iter().chain((0..batch.len()).rev()).collect();
    Tensor::allocate(Layout::packed(dtype, &batch_of(batch, &sides), &fastest_first))
}

fn working_copy(a: &Tensor) -> Result<Tensor> {
    let (batch, sides) = a.matrices()?;
    let copy = column_major(real_type(a.dtype), batch, sides)?;
    copy.assign(a)?;
    Ok(copy)
}

/// Room for one value for each element of a diagonal.
fn diagonal_values(dtype: DType, a: &Layout) -> Result<Tensor> {
    let (batch, [m, n]) = a.matrices()?;
    Tensor::empty(dtype, &batch_of(batch, &[m.min(n)]))
}

/// The position in c order of the first element that is [`Term::Zero`] or [`Term::NonZero`]. It waits for the GPU, but
/// however large a batch is, its first failure is then the only number that the host reads.
pub fn first_where(term: Term, values: &Tensor) -> Result<Option<usize>> {
    if values.is_empty() || dry_run::is_active() {
        return Ok(None);
    }
    let position: i64 = Reduce::new(Fold::First).of(term).run(values, &values.all_axes(), false)?.item()?;
    Ok(position.try_into().ok())
}

fn no_convergence(a: &Layout, index: usize) -> Error {
    invalid!("the iteration did not converge on matrix {index} of {a}: does it hold NaN or infinity?")
}

/// `values` has some for each matrix of `a`, along its last axis. It waits.
fn ensure_finite(a: &Layout, values: &Tensor) -> Result<()> {
    match first_where(Term::Zero, &Map::new(formula::IsFinite).of(values).run_as(DType::Bool)?)? {
        Some(position) => Err(no_convergence(a, position / values.shape[values.rank() - 1])),
        None => Ok(()),
    }
}

/// Column `i` of each is its old column `order[i]`.
fn reordered(matrices: &Tensor, order: &Tensor) -> Result<Tensor> {
    let (columns, last) = (matrices.t()?, order.rank());
    columns.gather_along(last - 1, &order.unsqueeze(last)?.broadcast_to(&columns.shape)?)?.t()
}

/// The values in rising order, and their vectors in that order too.
fn sort_eigenvalues(values: &Tensor, vectors: Option<&Tensor>) -> Result<(Tensor, Option<Tensor>)> {
    let sorted = Sort::Ascending.with_positions(values, values.rank() - 1)?;
    Ok((sorted.values, vectors.map(|vectors| reordered(vectors, &sorted.positions)).transpose()?))
}

/// `a = l l'`
pub struct Cholesky {
    pub lower: Tensor,
    /// The first matrix that is not positive definite, and the order of its first leading minor that is not positive.
    pub failure: Option<(usize, i32)>,
}

impl Cholesky {
    /// Reads the lower triangle alone.
    pub fn of(a: &Tensor) -> Result<Self> {
        a.square_matrices()?;
        let copy = working_copy(a)?;
        let Some(Triangular { lower, info }) = run("potrf", &copy, |route| route.potrf(&copy))? else {
            return Ok(Self { lower: copy, failure: None });
        };
        let order = |index| Result::Ok((index, info.select(0, index)?.item()?));
        let failure = first_where(Term::NonZero, &info)?.map(order).transpose()?;
        Ok(Self { lower, failure })
    }
}

/// The rising eigenvalues of symmetric matrices, and perhaps the eigenvectors as columns.
pub fn symmetric_eigen(a: &Tensor, with_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    a.square_matrices()?;
    let vectors = working_copy(a)?;
    let values = diagonal_values(vectors.dtype, a)?;
    run("syevd", &vectors, |route| route.syevd(&vectors, &values, with_vectors))?;
    Ok((values, with_vectors.then_some(vectors)))
}

/// Which singular vectors of one side are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectors {
    None,
    /// One for each singular value.
    Thin,
    /// A whole basis.
    Full,
}

/// `a = u diag(values) v'`, with falling values.
pub struct Svd {
    pub values: Tensor,
    pub u: Option<Tensor>,
    pub v: Option<Tensor>,
}

impl Svd {
    pub fn of(a: &Tensor, left: Vectors, right: Vectors) -> Result<Self> {
        let (batch, [m, n]) = a.matrices()?;
        if m < n {
            return Self::of(&a.t()?, right, left).map(|Self { values, u, v }| Self { values, u: v, v: u });
        }
        let copy = working_copy(a)?;
        let room = |wanted, sides| (wanted != Vectors::None).then(|| column_major(copy.dtype, batch, sides));
        let u = room(left, [m, if left == Vectors::Full { m } else { n }]).transpose()?;
        let (values, vt) = (diagonal_values(copy.dtype, a)?, room(right, [n, n]).transpose()?);
        if let Some(u) = u.as_ref().filter(|_| n == 0) {
            u.set_identity()?;
        }
        run("gesvd", &copy, |route| route.gesvd(&copy, &values, u.as_ref(), vt.as_ref()))?;
        Ok(Self { values, u, v: vt.map(|vt| vt.t()).transpose()? })
    }
}
