//! Sums over every pair of a row of one matrix and a row of another, on the tiles of a matrix product.

use super::Product;
use super::builtin::{PRODUCTS, Tilings};
use super::tiling::Tiling;
use crate::abi::gemm::{GEMM_LARGE_TILE, GEMM_SMALL_TILE};
use crate::array::{DType, Tensor};
use crate::error::Result;

/// What each pair of elements adds to a sum.
#[derive(Clone, Copy)]
pub enum PairTerm {
    Product,
    SquaredDifference,
    AbsDifference,
    /// 1 if they differ.
    NotEqual,
}

const fn tiling(name: &'static str, tile: usize) -> Tiling {
    Tiling::strided("gemm/distances", name, tile)
}

const SQUARED: Tilings = Tilings {
    large_f32: Some(tiling("squared_large_f32", GEMM_LARGE_TILE)),
    f32: tiling("squared_f32", GEMM_SMALL_TILE),
    f64: tiling("squared_f64", GEMM_SMALL_TILE),
};
const ABSOLUTE: Tilings = Tilings {
    large_f32: None,
    f32: tiling("absolute_f32", GEMM_SMALL_TILE),
    f64: tiling("absolute_f64", GEMM_SMALL_TILE),
};
const UNEQUAL: Tilings = Tilings {
    large_f32: None,
    f32: tiling("unequal_f32", GEMM_SMALL_TILE),
    f64: tiling("unequal_f64", GEMM_SMALL_TILE),
};

/// The sum for row `i` of `x` and row `j` of `y`, at `[i, j]`, computed in FLOAT or DOUBLE. Neither matrix is empty,
/// and their rows are equally long.
pub fn pairwise_sums(term: PairTerm, x: &Tensor, y: &Tensor, dtype: DType) -> Result<Tensor> {
    let sums = Tensor::empty(dtype, &[x.shape[0], y.shape[0]])?;
    let a = x.cast(dtype)?.unsqueeze(0)?;
    let b = y.cast(dtype)?.t()?.unsqueeze(0)?;
    let tilings = match term {
        PairTerm::Product => &PRODUCTS,
        PairTerm::SquaredDifference => &SQUARED,
        PairTerm::AbsDifference => &ABSOLUTE,
        PairTerm::NotEqual => &UNEQUAL,
    };
    tilings.multiply(&Product::new(1.0, a, b, 0.0, sums.unsqueeze(0)?))?;
    Ok(sums)
}
