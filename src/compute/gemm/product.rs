//! A product in the form that every route takes, and the choice among those routes.

use super::schedule::Job;
use super::tiling::Tiling;
use super::{Epilogue, double, float, vendor, warpgroups};
use crate::abi::gemm::GEMM_SMALL_TILE;
use crate::array::{DType, Tensor};
use crate::compute::precision;
use crate::error::Result;
use crate::{device, settings};

/// Below this many multiplications for each multiprocessor, the call into cuBLAS takes longer than our whole kernel.
const MIN_CUBLAS_WORK: usize = 1 << 22;
/// With a shorter inner axis, a pass of its own for the epilogue costs more than cuBLAS gains on 16-bit factors.
const MIN_CUBLAS_DEPTH_WITH_EPILOGUE: usize = 4096;

const INTEGER: Tiling = Tiling::strided("gemm/strided", "gemm_integer", [GEMM_SMALL_TILE; 2]);

/// `c = activation(alpha a b + beta c + bias) + residual`, over batches of matrices. The addends have the shape of `c`.
///
/// With a bias, beta is 0. The factors have one type, and so has `c`, unless both types are computed in FLOAT.
#[derive(Clone)]
pub(super) struct Product {
    pub a: Tensor,
    pub b: Tensor,
    pub c: Tensor,
    pub alpha: f64,
    pub beta: f64,
    pub epilogue: Epilogue,
}

pub(super) fn is_computed_in_float(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16 | DType::F32)
}

impl Product {
    pub fn new(alpha: f64, a: Tensor, b: Tensor, beta: f64, c: Tensor) -> Self {
        Self { a, b, c, alpha, beta, epilogue: Epilogue::NONE }
    }

    /// Batches, m, n and k.
    pub fn sizes(&self) -> [usize; 4] {
        [self.c.shape[0], self.c.shape[1], self.c.shape[2], self.a.shape[2]]
    }

    pub fn job(&self) -> Result<Job> {
        Ok(Job { sizes: self.sizes(), multiprocessors: device::current()?.multiprocessors })
    }

    fn multiplications(&self) -> usize {
        self.sizes().iter().fold(1, |work, &size| work.saturating_mul(size))
    }

    /// Every route wants the rows of C contiguous. If its columns are, they compute the transpose.
    fn with_contiguous_rows(self) -> Result<Self> {
        if self.c.fastest_first().iter().find(|&&axis| axis > 0) != Some(&1) {
            return Ok(self);
        }
        Ok(Self { a: self.b.t()?, b: self.a.t()?, c: self.c.t()?, epilogue: self.epilogue.try_map(Tensor::t)?, ..self })
    }

    /// If all batches share B, and their rows follow one another, they are one tall product, with fewer ragged tiles.
    pub fn with_batches_as_rows(self) -> Result<Self> {
        let [batches, m, ..] = self.sizes();
        let follow = |matrices: &Tensor| m == 1 || matrices.strides[0] == m as isize * matrices.strides[1];
        let are_rows = [&self.a, &self.c].into_iter().chain(self.epilogue.addends()).all(follow);
        if batches == 1 || self.b.strides[0] != 0 || !are_rows {
            return Ok(self);
        }
        let tall = |matrices: &Tensor| {
            let mut layout = matrices.layout().clone();
            layout.shape[..2].copy_from_slice(&[1, batches * m]);
            layout.strides[1] = matrices.strides[usize::from(m > 1)];
            matrices.view(0, layout)
        };
        let epilogue = self.epilogue.try_map(tall)?;
        Ok(Self { a: tall(&self.a)?, b: self.b.narrow(0, 0, 1)?, c: tall(&self.c)?, epilogue, ..self })
    }

    pub fn run(mut self) -> Result<()> {
        self = self.with_contiguous_rows()?;
        if self.epilogue.addends().any(|addend| !is_computed_in_float(addend.dtype)) {
            return self.through_sums(self.c.dtype.widened(), |plain| plain.clone().run());
        }
        let route = self.take_route()?;
        tracing::debug!(sizes = ?self.sizes(), dtype = %self.c.dtype, route, "gemm");
        Ok(())
    }

    /// For FLOAT or DOUBLE factors, whatever the precision allows, in our own kernels.
    pub fn run_unrounded(mut self) -> Result<()> {
        self = self.with_contiguous_rows()?;
        match self.a.dtype {
            DType::F32 => float::Route::unrounded(&self)?.run(&self).map(drop),
            _ => double::Route::choose(&self)?.run(&self).map(drop),
        }
    }

    /// Returns its name.
    fn take_route(&self) -> Result<&'static str> {
        let Self { a, b, alpha, beta, epilogue, .. } = self;
        let is_large = self.multiplications() >= MIN_CUBLAS_WORK * device::current()?.multiprocessors;
        let is_forced = settings::get()?.is_forced("cublas");
        let takes_cublas = |suits: bool| if suits || is_forced { vendor::multiply(self) } else { Ok(false) };
        if a.dtype == DType::F32 {
            let route = float::Route::choose(self)?;
            // cuBLAS never splits, but it has TF32, and faster kernels on the ordinary cores.
            let suits_cublas = match route {
                float::Route::Direct => false,
                float::Route::Split(_) => precision::current()?.allows_tf32(),
                _ => true,
            };
            return if takes_cublas(is_large && suits_cublas)? { Ok("cuBLAS") } else { route.run(self) };
        }
        if a.dtype == DType::F64 {
            let route = double::Route::choose(self)?;
            let suits_cublas = !matches!(route, double::Route::Direct);
            return if takes_cublas(is_large && suits_cublas)? { Ok("cuBLAS") } else { route.run(self) };
        }
        let is_16_bit = matches!(a.dtype, DType::F16 | DType::BF16);
        let has_costly_epilogue = is_16_bit && !epilogue.is_empty() && a.shape[2] < MIN_CUBLAS_DEPTH_WITH_EPILOGUE;
        if takes_cublas(is_large && !has_costly_epilogue)? {
            return Ok("cuBLAS");
        }
        if is_16_bit && warpgroups::multiply_halves(self)? {
            return Ok("tensor cores");
        }
        let is_whole = alpha.fract() == 0.0 && beta.fract() == 0.0;
        let dtype = if a.dtype.is_float() || is_whole { a.dtype.widened() } else { DType::F64 };
        if dtype != a.dtype {
            return Self { a: a.cast(dtype)?, b: b.cast(dtype)?, ..self.clone() }.take_route();
        }
        self.through_sums(dtype, |plain| INTEGER.multiply(plain)).map(|()| "built-in")
    }

    /// For a route that has no epilogue, and writes only this type. Maps do the rest.
    pub fn through_sums(&self, dtype: DType, multiply: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        if self.epilogue.is_empty() && self.c.dtype == dtype {
            return multiply(self);
        }
        let layout = self.c.arranged_alike(dtype);
        let sums = if self.beta == 0.0 { Tensor::allocate(layout)? } else { self.c.copy_as(layout)? };
        multiply(&Self::new(self.alpha, self.a.clone(), self.b.clone(), self.beta, sums.clone()))?;
        self.epilogue.apply(&sums, &self.c)
    }
}
