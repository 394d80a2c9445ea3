//! Divides a product among the blocks of one of our kernels, and launches it.

use super::product::is_computed_in_float;
use super::{Activation, Product};
use crate::abi::common::{Type, VEC_SIZE};
use crate::abi::gemm::{GEMM_DEPTH, GemmArgs, Matrices};
use crate::array::{DType, Scalar, Tensor};
use crate::compute::launch::Launch;
use crate::compute::{Fold, Map, Reduce, formula};
use crate::device::{self, Address, Grid, Kernel};
use crate::error::Result;

/// A shorter split would save less than the pass that adds the splits up.
const MIN_SPLIT: usize = 64;
/// The kernels count the bytes along one split with 32 bits.
const MAX_SPLIT: usize = 1 << 28;
const MAX_BATCHES_PER_LAUNCH: usize = u16::MAX as usize;

const FINISH: Kernel<GemmArgs> = Kernel::new("gemm/finish", "gemm_finish");
/// One of its threads adds all the splits of a result. More of them take a reduction.
const MAX_FINISHED_SPLITS: usize = 48;

/// A kernel, and how it divides a product among blocks.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub kernel: Kernel<GemmArgs>,
    /// Its rows and columns.
    pub tile: [usize; 2],
    pub threads: u32,
}

impl Tiling {
    pub const fn strided(module: &'static str, name: &'static str, tile: [usize; 2]) -> Self {
        Self { kernel: Kernel::new(module, name), tile, threads: Grid::THREADS }
    }

    pub fn tiles(&self, product: &Product) -> usize {
        product.c.shape[1].div_ceil(self.tile[0]) * product.c.shape[2].div_ceil(self.tile[1])
    }

    /// With too few tiles to fill the GPU, blocks share the inner axis, and their results are added in a fixed order.
    pub fn multiply(&self, product: &Product) -> Result<()> {
        let [batches, _, _, k] = product.sizes();
        let wanted = 2 * device::current()?.multiprocessors / (batches * self.tiles(product));
        // The second launch takes about as long as four of the shortest splits.
        let possible = if k > 4 * MIN_SPLIT { k / MIN_SPLIT } else { 1 };
        self.multiply_in(wanted.min(possible), product)
    }

    /// In at most so many splits, unless they would be too long.
    pub fn multiply_in(&self, splits: usize, product: &Product) -> Result<()> {
        let [batches, m, n, k] = product.sizes();
        let split_depth = k.div_ceil(splits.max(k.div_ceil(MAX_SPLIT))).next_multiple_of(GEMM_DEPTH);
        let splits = k.div_ceil(split_depth);
        let launch = |product: &Product, partials: Option<&Tensor>| {
            let grid = Grid { blocks: [self.tiles(product), splits, batches], threads: self.threads };
            submit(&self.kernel, grid, product, partials, |args| GemmArgs {
                split_depth: split_depth as i64,
                tile: self.tile.map(|side| side as u32),
                tiles: [m.div_ceil(self.tile[0]) as u32, n.div_ceil(self.tile[1]) as u32],
                ..args
            })
        };
        if splits == 1 {
            return launch(product, None);
        }
        let dtype = product.a.dtype.widened();
        let partials = Tensor::empty(dtype, &[splits, batches, m, n.next_multiple_of(VEC_SIZE)])?;
        let first = partials.select(0, 0)?.narrow(2, 0, n)?;
        launch(&Product::new(product.alpha, product.a.clone(), product.b.clone(), 0.0, first), Some(&partials))?;
        add_up(&partials, product)
    }
}

/// `partials` is `[splits, batches, m, n]` with rows padded to whole vectors, and includes alpha.
fn add_up(partials: &Tensor, product: &Product) -> Result<()> {
    let ([batches, m, n, _], splits) = (product.sizes(), partials.shape[0]);
    if is_computed_in_float(product.c.dtype) && splits <= MAX_FINISHED_SPLITS {
        // The kernel reads the partial results as A.
        let whole = partials.reshape(&[splits * batches, m, partials.shape[3]])?;
        let product = Product { a: whole.clone(), b: whole, alpha: 1.0, ..product.clone() };
        let blocks = [Grid::covering(m * n.div_ceil(VEC_SIZE)).blocks[0], 1, batches];
        return submit(&FINISH, Grid { blocks, threads: Grid::THREADS }, &product, None, |args| GemmArgs {
            k: splits as i64,
            split_depth: partials.strides[0] as i64,
            ..args
        });
    }
    let partials = &partials.narrow(3, 0, n)?;
    let dtype = if product.epilogue.is_empty() { product.c.dtype } else { partials.dtype };
    product.through_sums(dtype, |Product { c, beta, .. }| {
        if *beta == 0.0 {
            return Reduce::new(Fold::Sum).write(partials, &[0], c);
        }
        Map::new(formula::Axpy).of(c).of(&partials.sum(&[0], false)?).parameters([*beta]).write(c)
    })
}

/// If there are `partials`, C is the first of them. The grid's batches may be more than one launch can take.
fn submit(
    kernel: &Kernel<GemmArgs>,
    grid: Grid,
    product: &Product,
    partials: Option<&Tensor>,
    complete: impl Fn(GemmArgs) -> GemmArgs,
) -> Result<()> {
    let (Product { a, b, c, alpha, beta, epilogue }, [batches, m, n, k]) = (product, product.sizes());
    let launch = Launch::new()?;
    let read = |tensor: Option<&Tensor>| tensor.map_or(Ok(Matrices::default()), |it| matrices(it, launch.read(it)?));
    let target = matrices(c, if *beta == 0.0 { launch.overwrite(partials.unwrap_or(c))? } else { launch.update(c)? })?;
    let (addend, beta) = match &epilogue.bias {
        Some(bias) => (read(Some(bias))?, 1.0),
        None => (if *beta == 0.0 { Matrices::default() } else { target }, *beta),
    };
    let inputs = [read(Some(a))?, read(Some(b))?, addend, read(epilogue.residual.as_ref())?];
    for first in (0..batches).step_by(MAX_BATCHES_PER_LAUNCH) {
        let from_first = |all: Matrices| {
            let skipped = (first * all.dtype.size()) as i64 * all.batch_stride;
            Matrices { address: all.address.wrapping_add_signed(skipped), ..all }
        };
        let [a, b, addend, residual] = inputs.map(from_first);
        let scale = |value: f64| Scalar::from(value).bits(c.dtype.widened());
        let args = complete(GemmArgs {
            a,
            b,
            c: from_first(target),
            addend,
            residual,
            m: m as i64,
            n: n as i64,
            k: k as i64,
            split_depth: k as i64,
            split_stride: partials.map_or(0, |partials| partials.strides[0] as i64),
            alpha: scale(*alpha),
            beta: scale(beta),
            activation: Activation::code(epilogue.activation),
            tile: [0; 2],
            tiles: [0; 2],
        });
        let blocks = [grid.blocks[0], grid.blocks[1], (batches - first).min(MAX_BATCHES_PER_LAUNCH)];
        launch.submit(kernel, Grid { blocks, ..grid }, &args)?;
        if batches == 1 && partials.is_none() && c.dtype == DType::F32 && !grid.is_empty() {
            // SAFETY: they are the launch's.
            unsafe { launch.queue.offer_epilogue(&args) };
        }
    }
    Ok(())
}

fn matrices(batch: &Tensor, address: Address) -> Result<Matrices> {
    let [batch_stride, row_stride, column_stride] = [0, 1, 2].map(|axis| batch.strides[axis] as i64);
    Ok(Matrices { address, batch_stride, row_stride, column_stride, dtype: Type::of(batch.dtype)? })
}
