//! Ops that make arrays from a few numbers, or at random.

mod fill;
mod one_hot;
mod random;
