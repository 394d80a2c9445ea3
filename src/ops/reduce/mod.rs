//! Ops that combine the elements along axes, or in groups.

mod argmax;
pub mod histogram;
mod moments;
mod predicates;
mod reductions;
mod reductions_bp;
mod scan;
pub(super) mod segment;
