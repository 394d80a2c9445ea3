//! The few primitives that launch kernels, and the arithmetic of [`Tensor`](crate::array::Tensor) built on them.
//!
//! Each primitive takes any dtype, order and strides, checks its operands, and reads its inputs as they were before it,
//! even when its output overlaps them.

mod activation_reuse;
mod arithmetic;
pub mod attention;
pub mod batch_norm;
pub mod compact;
pub mod conv;
mod copy;
pub mod ctc;
mod deferral;
mod dense;
pub mod formula;
pub mod gemm;
pub mod image;
pub mod index;
pub mod iter_space;
pub mod launch;
pub mod linalg;
pub mod lrn;
pub mod lstm;
mod map;
pub mod mixed;
pub mod on_host;
mod op_plan;
pub mod precision;
pub mod random;
pub mod rearrange;
pub mod recurrence;
mod reduce;
pub mod rows;
pub mod scan;
pub mod scatter;
pub mod search;
pub mod softmax;
pub mod sort;
pub mod standardize;
pub mod update;
pub mod window;
pub mod words;

pub use crate::abi::reduce::{Fold, Term};
pub use arithmetic::counting_type;
pub use formula::Formula;
pub use map::{Map, Operand};
pub use op_plan::{OpPlan, Place};
pub use reduce::Reduce;
