//! Large FLOAT products on tensor cores, through the kernel that convolutions use for split products.

use super::Product;
use super::implicit::{self, Arithmetic, Tiling};
use crate::abi::common::Divisor;
use crate::abi::conv::{GroupedArray, ImplicitGemmArgs, IndexAxis, ProductIndex};
use crate::array::{DType, Tensor};
use crate::compute::launch::Launch;
use crate::compute::precision;
use crate::device::{self, Grid};
use crate::error::Result;

/// Below this many multiplications for each multiprocessor, splitting never pays.
const MIN_WORK: usize = 1 << 20;
/// The time of a plain matrix product, over that of the plain implicit GEMM whose time we can estimate.
const PLAIN_PRODUCT_COST: f64 = 0.8;

/// Returns false, having done nothing, unless splitting is the fastest way.
pub(super) fn multiply(product: &Product) -> Result<bool> {
    let Some(tiling) = tiling(product)? else { return Ok(false) };
    product.in_splits(tiling.splits, |results, beta| launch(product, &tiling, results, beta)).map(|()| true)
}

fn tiling(product: &Product) -> Result<Option<Tiling>> {
    let (Product { a, b, c, .. }, [batches, m, n, k]) = (product, product.sizes());
    let (arithmetic, multiprocessors) = (Arithmetic::of_float32()?, device::current()?.multiprocessors);
    let is_large = arithmetic == Arithmetic::FloatOrSplit && product.multiplications() >= MIN_WORK * multiprocessors;
    let fits = |matrices: &&Tensor| matrices.dtype == DType::F32 && implicit::is_indexable(matrices);
    if !(is_large || arithmetic == Arithmetic::Split)
        || ![a, b, c].iter().all(fits)
        || batches > u16::MAX.into()
        || precision::current()?.allows_tf32()
    {
        return Ok(None);
    }
    let choose = |arithmetic| implicit::choose(arithmetic, [m.max(n), m.min(n)], k, batches, multiprocessors);
    let pays = |tiling: &Tiling| !is_large || tiling.time < PLAIN_PRODUCT_COST * choose(Arithmetic::Float).time;
    Ok(Some(choose(Arithmetic::Split)).filter(pays))
}

/// `results` is `[splits, batches, m, n]`.
fn launch(product: &Product, tiling: &Tiling, results: &Tensor, beta: f64) -> Result<()> {
    // Each factor is batches by lines by depth. The one with more lines gives a tile its rows.
    let (mut factors, mut results) = ([product.a.clone(), product.b.t()?], results.clone());
    if factors[0].shape[1] < factors[1].shape[1] {
        factors.reverse();
        results = results.t()?;
    }
    let index = |size: usize, strides: [isize; 2]| {
        let mut index = ProductIndex { count: size as u32, rank: 1, ..ProductIndex::default() };
        let strides = strides.map(|stride| stride as u32);
        index.axes[0] = IndexAxis { size: Divisor::new(size as u32), strides, ..IndexAxis::default() };
        index
    };
    let grouped = |address, array: &Tensor| {
        let batch_axis = array.rank() - 3;
        let fastest = array.fastest_first().into_iter().find(|&axis| axis > batch_axis);
        let runs_along_second = (fastest == Some(batch_axis + 2)).into();
        GroupedArray { address, group_stride: array.strides[batch_axis] as i64, runs_along_second }
    };

    let (launch, [rows, columns]) = (Launch::new()?, &factors);
    let target = if beta == 0.0 { launch.overwrite(&results)? } else { launch.update(&results)? };
    let args = ImplicitGemmArgs {
        sides: [0, 1].map(|side| index(factors[side].shape[1], [factors[side].strides[1], results.strides[2 + side]])),
        depth: index(rows.shape[2], [rows.strides[2], columns.strides[2]]),
        factors: [grouped(launch.read(rows)?, rows), grouped(launch.read(columns)?, columns)],
        result: grouped(target, &results),
        split_depth: tiling.split_depth as u32,
        split_stride: results.strides[0] as i64,
        alpha: product.alpha as f32,
        beta: beta as f32,
        result_is_float: true.into(),
        relu: 0,
        only_if: 0,
    };
    let blocks = [tiling.tiles, tiling.splits, rows.shape[0]];
    launch.submit(&tiling.tile.kernel, Grid { blocks, threads: Grid::THREADS }, &args)
}
