//! Level 3, for symmetric and triangular matrices. Any transposes have been applied to the operands as views.

use crate::array::Tensor;
use crate::compute::gemm::gemm;
use crate::compute::linalg::{Diagonal, Triangle, solve_triangular};
use crate::compute::{Map, formula};
use crate::error::Result;

/// `c = alpha a b + beta c`, where one triangle of `a` stands for a symmetric matrix.
pub fn symm(alpha: f64, a: &Tensor, stored: Triangle, b: &Tensor, beta: f64, c: &Tensor) -> Result<()> {
    gemm(alpha, &a.mirrored(stored)?, b, beta, c)
}

/// `c = alpha a a' + beta c`, in one triangle of `c`.
pub fn syrk(alpha: f64, a: &Tensor, beta: f64, c: &Tensor, stored: Triangle) -> Result<()> {
    update_triangle(c, stored, |whole| gemm(alpha, a, &a.t()?, beta, whole))
}

/// `c = alpha (a b' + b a') + beta c`, in one triangle of `c`.
pub fn syr2k(alpha: f64, a: &Tensor, b: &Tensor, beta: f64, c: &Tensor, stored: Triangle) -> Result<()> {
    update_triangle(c, stored, |whole| {
        gemm(alpha, a, &b.t()?, beta, whole)?;
        gemm(alpha, b, &a.t()?, 1.0, whole)
    })
}

fn update_triangle(c: &Tensor, stored: Triangle, update: impl FnOnce(&Tensor) -> Result<()>) -> Result<()> {
    let whole = c.duplicate()?;
    update(&whole)?;
    stored.choice(0).of(&whole).of(c).write(c)
}

/// A square matrix of which only a triangle counts.
pub struct Triangular {
    pub matrix: Tensor,
    pub stored: Triangle,
    pub diagonal: Diagonal,
}

impl Triangular {
    pub fn transposed(self) -> Self {
        Self { matrix: self.matrix.transpose(), stored: self.stored.opposite(), ..self }
    }

    /// `c = alpha a b`
    pub fn trmm(&self, alpha: f64, b: &Tensor, c: &Tensor) -> Result<()> {
        let a = self.matrix.triangle(self.stored, 0)?;
        if self.diagonal == Diagonal::Unit {
            a.diagonal()?.fill(1)?;
        }
        gemm(alpha, &a, b, 0.0, c)
    }

    /// `b` becomes the `x` with `a x = alpha b`.
    pub fn trsm(&self, alpha: f64, b: &Tensor) -> Result<()> {
        let x = solve_triangular(&self.matrix, self.stored, self.diagonal, b)?;
        Map::new(formula::Multiply).of(&x).of(alpha).write(b)
    }
}
