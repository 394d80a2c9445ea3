//! Linear algebra.

pub mod blas;
mod diagonals;
mod factorisations;
mod matmul;
mod solvers;
mod tensordot;
