//! The BLAS and LAPACK routines that ND4J's Java calls by name, built on our primitives.
//!
//! Each reads and overwrites its operands as its namesake does. Products of general matrices are the `matmul` op.

pub mod lapack;
pub mod level1;
pub mod level3;
