//! One matrix applied to every vector of a sequence or a batch, as a single product.

use crate::array::Tensor;
use crate::error::Result;
use crate::invalid;

impl Tensor {
    /// A matrix with a row for each vector along the last axis. It is a view if the strides allow that.
    pub fn rows(&self) -> Result<Tensor> {
        let (&width, leading) = self.shape.split_last().ok_or_else(|| invalid!("{self} has no rows"))?;
        self.reshape(&[leading.iter().product(), width])
    }

    /// Multiplies each vector along the last axis by `matrix`.
    pub fn times_matrix(&self, matrix: &Tensor) -> Result<Tensor> {
        let ([_, width], product) = (matrix.dims("the weights")?, self.rows()?.matmul(matrix)?);
        product.reshape(&[&self.shape[..self.rank() - 1], &[width]].concat())
    }

    /// The gradient of the matrix in [`Tensor::times_matrix`], given that of the product.
    pub fn matrix_gradient(&self, gradient: &Tensor) -> Result<Tensor> {
        self.rows()?.transpose().matmul(&gradient.rows()?)
    }
}
