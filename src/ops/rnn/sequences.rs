//! What the recurrent ops share.

use crate::array::{DType, Order, Tensor};
use crate::compute::gemm::{Epilogue, linear};
use crate::error::Result;
use crate::ops::framework::Tensors;

/// Where an op's arrays have their time, batch and feature axes.
#[derive(Clone, Copy)]
pub struct Format([usize; 3]);

impl Format {
    pub const TIME_FIRST: Self = Self([0, 1, 2]);
    pub const BATCH_FIRST: Self = Self([1, 0, 2]);
    pub const TIME_LAST: Self = Self([2, 0, 1]);

    pub fn time_major(self, sequence: &Tensor, role: &str) -> Result<Tensor> {
        sequence.dims::<3>(role)?;
        sequence.permute(&self.0)
    }

    /// Undoes [`Format::time_major`].
    pub fn restore(self, sequence: &Tensor) -> Result<Tensor> {
        let mut axes = [0; 3];
        (0..3).for_each(|axis| axes[self.0[axis]] = axis);
        sequence.permute(&axes)
    }

    pub fn shape(self, time_major: [usize; 3]) -> [usize; 3] {
        let mut shape = [0; 3];
        (0..3).for_each(|axis| shape[self.0[axis]] = time_major[axis]);
        shape
    }
}

/// The type in which states pass from step to step. In 16 bits, their rounding errors would pile up.
pub fn state_type(x: &Tensor) -> DType {
    x.dtype.floating().widened()
}

/// `operand` in the type of the states, once it is found to have the shape.
pub fn checked(operand: &Tensor, role: &str, shape: &[usize], dtype: DType) -> Result<Tensor> {
    operand.expect_shape(role, shape)?;
    operand.cast(dtype)
}

/// `x weights + bias` for all steps at once, in c order.
pub fn biased_products(x: &Tensor, weights: &Tensor, bias: &Tensor) -> Result<Tensor> {
    let [_, width] = weights.dims("the weights")?;
    let products = Tensor::empty(x.dtype, &[&x.shape[..x.rank() - 1], &[width]].concat())?;
    linear(&x.rows()?, weights, &Epilogue { bias: Some(bias.clone()), ..Epilogue::default() }, &products.rows()?)?;
    Ok(products)
}

/// The last axis, cut into equal parts.
pub fn split<const N: usize>(joined: &Tensor) -> Result<[Tensor; N]> {
    let axis = joined.rank() - 1;
    let width = joined.shape[axis] / N;
    let mut parts = std::array::from_fn(|_| joined.clone());
    for (index, part) in parts.iter_mut().enumerate() {
        *part = joined.narrow(axis, index * width, width)?;
    }
    Ok(parts)
}

/// Two tensors side by side along their last axis, on which alone their shapes may differ.
pub fn joined(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let axis = left.rank() - 1;
    let mut shape = left.shape.clone();
    shape[axis] += right.shape[axis];
    let both = Tensor::empty(left.dtype, &shape)?;
    both.narrow(axis, 0, left.shape[axis])?.assign(left)?;
    both.narrow(axis, left.shape[axis], right.shape[axis])?.assign(right)?;
    Ok(both)
}

/// `[time, batch]`: whether each time is within its example's length, counted from the start or from the end.
pub fn within_lengths(lengths: &Tensor, [time, batch]: [usize; 2], from_end: bool) -> Result<Tensor> {
    lengths.expect_shape("the sequence lengths", &[batch])?;
    let times = Tensor::sequence(DType::I64, time, 0, 1)?;
    let counted = if from_end { times.flip(0)? } else { times };
    counted.unsqueeze(1)?.less(&lengths.cast(DType::I64)?)
}

/// The results as an op returns them: of the floating type of `model`, and in `order`.
pub fn results(all: impl IntoIterator<Item = Tensor>, model: &Tensor, order: Order) -> Result<Tensors> {
    all.into_iter().map(|result| Ok(result.cast(model.dtype.floating())?.with_order(order))).collect()
}
