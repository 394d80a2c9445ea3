//! Sums over every pair of a row of one matrix and a row of another, on the tiles of a matrix product.

use super::Product;
use super::tiling::Tiling;
use crate::abi::gemm::{GEMM_LARGE_TILE, GEMM_SMALL_TILE};
use crate::array::{DType, Tensor};
use crate::device;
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

/// The kernels of one term, which compute in the operands' own type: FLOAT or DOUBLE.
struct Tilings {
    large_f32: Option<Tiling>,
    f32: Tiling,
    f64: Tiling,
}

impl Tilings {
    fn multiply(&self, product: &Product) -> Result<()> {
        if product.a.dtype == DType::F64 {
            return self.f64.multiply(product);
        }
        let ([_, m, n, _], multiprocessors) = (product.sizes(), device::current()?.multiprocessors);
        let suits = |large: &&Tiling| m.min(n) > GEMM_SMALL_TILE && large.tiles(product) >= multiprocessors;
        self.large_f32.as_ref().filter(suits).unwrap_or(&self.f32).multiply(product)
    }
}

const fn tiling(name: &'static str, tile: usize) -> Tiling {
    Tiling::strided("gemm/distances", name, [tile; 2])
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
    let product = Product::new(1.0, a, b, 0.0, sums.unsqueeze(0)?);
    match term {
        PairTerm::Product => product.run_unrounded()?,
        PairTerm::SquaredDifference => SQUARED.multiply(&product)?,
        PairTerm::AbsDifference => ABSOLUTE.multiply(&product)?,
        PairTerm::NotEqual => UNEQUAL.multiply(&product)?,
    }
    Ok(sums)
}
