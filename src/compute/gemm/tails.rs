//! Lets the queue fold the ops that follow a product, such as DL4J's `addiRowVector` and ReLU, into its epilogue.

use crate::abi::common::Type;
use crate::abi::gemm::{GemmActivation, GemmArgs, Matrices};
use crate::array::{DType, Scalar};
use crate::device::Arguments;
use crate::queue::{Epilogue, Tail, View};

// SAFETY: the addend is the tail's view, with the strides that it has over C.
unsafe impl Epilogue for GemmArgs {
    /// For a launch that overwrites the whole of one dense FLOAT matrix.
    fn followed_by(&self, tail: &Tail) -> Option<Self> {
        let is_open = matches!(self.activation, GemmActivation::None) && self.residual.address == 0;
        let one = Scalar::from(1.0).bits(DType::F32);
        match tail {
            _ if !is_open => None,
            Tail::Relu => Some(Self { activation: GemmActivation::Relu, ..self.copied() }),
            // Another factor could be contracted into the sum.
            Tail::Add(_) if self.alpha != one || self.addend.address != 0 => None,
            Tail::Add(view) => Some(Self { addend: self.over_results(view)?, beta: one, ..self.copied() }),
        }
    }
}

impl GemmArgs {
    fn over_results(&self, view: &View) -> Option<Matrices> {
        let is_by_rows = self.m == 1 || self.n > 1 && self.c.column_stride == 1;
        let [along, down] = view.layout().matrix_strides(if is_by_rows { self.n } else { self.m }.try_into().ok()?)?;
        let [row_stride, column_stride] = if is_by_rows { [down, along] } else { [along, down] };
        Some(Matrices { address: view.address(), batch_stride: 0, row_stride, column_stride, dtype: Type::F32 })
    }
}
