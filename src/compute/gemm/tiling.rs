//! Divides a product among the blocks of one of our kernels, and launches it.

use super::Product;
use crate::abi::common::Array;
use crate::abi::gemm::{GEMM_DEPTH, GemmArgs, Matrices};
use crate::array::{DType, Scalar, Tensor};
use crate::compute::launch::Launch;
use crate::device::{self, Address, Grid, Kernel};
use crate::error::Result;

/// The kernels count the bytes along one split with 32 bits.
const MAX_SPLIT: usize = 1 << 28;
const MAX_BATCHES_PER_LAUNCH: usize = u16::MAX as usize;

/// A kernel, and how it divides a product among blocks.
pub(super) struct Tiling {
    pub kernel: Kernel<GemmArgs>,
    /// Its rows and columns.
    pub tile: [usize; 2],
    pub threads: u32,
    /// A shorter split would save less than the pass that adds the splits up.
    pub min_split: usize,
}

impl Tiling {
    pub const fn strided(module: &'static str, name: &'static str, tile: usize) -> Self {
        Self { kernel: Kernel::new(module, name), tile: [tile; 2], threads: Grid::THREADS, min_split: 64 }
    }

    pub fn tiles(&self, product: &Product) -> usize {
        product.c.shape[1].div_ceil(self.tile[0]) * product.c.shape[2].div_ceil(self.tile[1])
    }

    /// With too few tiles to fill the GPU, blocks share the inner axis, and their results are added in a fixed order.
    pub fn multiply(&self, product: &Product) -> Result<()> {
        let [batches, _, _, k] = product.sizes();
        let wanted = 2 * device::current()?.multiprocessors / (batches * self.tiles(product));
        // The second launch takes about as long as four of the shortest splits.
        let possible = if k > 4 * self.min_split { k / self.min_split } else { 1 };
        let splits = wanted.min(possible).max(k.div_ceil(MAX_SPLIT));
        let split_depth = k.div_ceil(splits).next_multiple_of(GEMM_DEPTH);
        product.in_splits(k.div_ceil(split_depth), |results, beta| self.launch(product, split_depth, results, beta))
    }

    /// `results` is `[splits, batches, m, n]`.
    fn launch(&self, product: &Product, split_depth: usize, results: &Tensor, beta: f64) -> Result<()> {
        let [batches, m, n, k] = product.sizes();
        let launch = &Launch::new()?;
        let (a, b) = (launch.read(&product.a)?, launch.read(&product.b)?);
        let c = if beta == 0.0 { Array::writing(results, launch)? } else { Array::updating(results, launch)? };
        for first in (0..batches).step_by(MAX_BATCHES_PER_LAUNCH) {
            let matrices = |address: Address, dtype: DType, strides: &[isize]| Matrices {
                address: address.wrapping_add_signed((first * dtype.size()) as i64 * strides[0] as i64),
                batch_stride: strides[0] as i64,
                row_stride: strides[1] as i64,
                column_stride: strides[2] as i64,
            };
            let args = GemmArgs {
                a: matrices(a, product.a.dtype, &product.a.strides),
                b: matrices(b, product.b.dtype, &product.b.strides),
                c: matrices(c.address, results.dtype, &results.strides[1..]),
                m: m as i64,
                n: n as i64,
                k: k as i64,
                split_depth: split_depth as i64,
                split_stride: results.strides[0] as i64,
                alpha: Scalar::from(product.alpha).bits(results.dtype.widened()),
                beta: Scalar::from(beta).bits(results.dtype.widened()),
                c_type: c.dtype,
            };
            let blocks = [self.tiles(product), results.shape[0], (batches - first).min(MAX_BATCHES_PER_LAUNCH)];
            launch.submit(&self.kernel, Grid { blocks, threads: self.threads }, &args)?;
        }
        Ok(())
    }
}
