//! What the host passes to kernels. The build turns each file here into a header, `abi/<name>.h`, so that the two sides
//! cannot drift.

pub mod attention;
pub mod batch_norm;
pub mod common;
pub mod compact;
pub mod conv;
pub mod count;
pub mod ctc;
pub mod depthwise;
pub mod factorise;
pub mod fused;
pub mod gaussian;
pub mod gemm;
pub mod gemm_sliced;
pub mod image;
pub mod index;
pub mod jacobi;
pub mod lrn;
pub mod lstm;
pub mod map;
pub mod reduce;
pub mod scan;
pub mod scatter;
pub mod self_test;
pub mod softmax;
pub mod sort;
pub mod standardize;
pub mod substitute;
pub mod transpose;
pub mod window;
pub mod winograd;
pub mod words;

/// The names of the fused kernels' formulas, by their numbers.
pub const FUSED_FORMULAS: &[&str] = include!(concat!(env!("OUT_DIR"), "/fused_formulas.rs"));
