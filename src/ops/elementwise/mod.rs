//! Ops in which each result depends on the elements at the same position.

mod binary;
mod binary_bp;
mod bitwise;
mod cast;
mod clip;
mod special;
mod unary;
mod variadic;
