//! Our own tiled kernel, which needs only the driver.

use super::Product;
use crate::array::{DType, Scalar, Tensor};
use crate::compute::abi::gemm::{GEMM_DEPTH, GEMM_LARGE_TILE, GEMM_SMALL_TILE, GemmArgs, Matrices};
use crate::compute::{Fold, Map, Reduce, formula};
use crate::device::{self, Address, Grid, Kernel, Queue};
use crate::error::Result;

const LARGE_F32: Kernel<GemmArgs> = Kernel::new("gemm/strided", "gemm_large_f32");
const F32: Kernel<GemmArgs> = Kernel::new("gemm/strided", "gemm_f32");
const F64: Kernel<GemmArgs> = Kernel::new("gemm/strided", "gemm_f64");
const INTEGER: Kernel<GemmArgs> = Kernel::new("gemm/strided", "gemm_integer");

/// A shorter split would save less than the pass that adds the splits up.
const SHORTEST_SPLIT: usize = 64;
/// The kernel counts along one split with 32 bits.
const LONGEST_SPLIT: usize = 1 << 30;
const MOST_BATCHES_PER_LAUNCH: usize = u16::MAX as usize;

pub(super) fn multiply(product: &Product) -> Result<()> {
    let Product { a, b, c, alpha, beta } = product;
    let is_whole = alpha.fract() == 0.0 && beta.fract() == 0.0;
    let dtype = if c.dtype.is_float() || is_whole { c.dtype.widened() } else { DType::F64 };
    if dtype != c.dtype {
        let result = if *beta == 0.0 { Tensor::allocate(c.arranged_alike(dtype))? } else { c.cast(dtype)? };
        multiply(&Product { a: a.cast(dtype)?, b: b.cast(dtype)?, c: result.clone(), ..*product })?;
        return c.assign(&result);
    }

    let queue = device::queue()?;
    let [batches, m, n, k] = product.sizes();
    let tiles_of = |tile: usize| m.div_ceil(tile) * n.div_ceil(tile);
    let multiprocessors = queue.device.multiprocessors;
    let (kernel, tile) = match dtype {
        DType::F32 if m.min(n) > GEMM_SMALL_TILE && batches * tiles_of(GEMM_LARGE_TILE) >= multiprocessors => {
            (LARGE_F32, GEMM_LARGE_TILE)
        }
        DType::F32 => (F32, GEMM_SMALL_TILE),
        DType::F64 => (F64, GEMM_SMALL_TILE),
        _ => (INTEGER, GEMM_SMALL_TILE),
    };
    let tiles = tiles_of(tile);

    // With too few tiles to fill the GPU, blocks share the inner axis, and their results are added in a fixed order.
    let splits = (2 * multiprocessors / (batches * tiles)).min(k / SHORTEST_SPLIT).max(k.div_ceil(LONGEST_SPLIT));
    let split_depth = k.div_ceil(splits).next_multiple_of(GEMM_DEPTH);
    let launch = Launch { kernel, tiles, split_depth };
    if split_depth >= k {
        return launch.run(&queue, product, &c.unsqueeze(0)?, *beta);
    }
    let partials = Tensor::empty(dtype, &[k.div_ceil(split_depth), batches, m, n])?;
    launch.run(&queue, product, &partials, 0.0)?;
    if *beta == 0.0 {
        Reduce::new(Fold::Sum).write(&partials, &[0], c)
    } else {
        Map::new(formula::Axpy).of(c).of(&partials.sum(&[0], false)?).parameters([*beta]).write(c)
    }
}

struct Launch {
    kernel: Kernel<GemmArgs>,
    tiles: usize,
    split_depth: usize,
}

impl Launch {
    /// `results` is `[splits, batches, m, n]`.
    fn run(&self, queue: &Queue, product: &Product, results: &Tensor, beta: f64) -> Result<()> {
        let [batches, m, n, k] = product.sizes();
        let (a, b) = (product.a.reading(queue)?, product.b.reading(queue)?);
        let c = if beta == 0.0 { results.writing(queue)? } else { results.updating(queue)? };
        for first in (0..batches).step_by(MOST_BATCHES_PER_LAUNCH) {
            let matrices = |address: Address, strides: &[isize]| Matrices {
                address: address.wrapping_add_signed((first * results.dtype.size()) as i64 * strides[0] as i64),
                batch_stride: strides[0] as i64,
                row_stride: strides[1] as i64,
                column_stride: strides[2] as i64,
            };
            let args = GemmArgs {
                a: matrices(a, &product.a.strides),
                b: matrices(b, &product.b.strides),
                c: matrices(c, &results.strides[1..]),
                m: m as i64,
                n: n as i64,
                k: k as i64,
                split_depth: self.split_depth as i64,
                split_stride: results.strides[0] as i64,
                alpha: Scalar::from(product.alpha).bits(results.dtype),
                beta: Scalar::from(beta).bits(results.dtype),
            };
            let blocks = [self.tiles, results.shape[0], (batches - first).min(MOST_BATCHES_PER_LAUNCH)];
            self.kernel.launch(queue, Grid { blocks, threads: Grid::THREADS }, &args)?;
        }
        Ok(())
    }
}
