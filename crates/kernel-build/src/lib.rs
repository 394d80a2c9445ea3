//! Compiles `kernels/` from a build script: into fatbins for GPUs, and into host objects for the emulator.
//!
//! Every product is cached under a hash of what it was made from, so a module is compiled again only when its own
//! sources change, and checkouts can share a cache.

mod abi;
mod cache;
pub mod formulas;
pub mod gpu;
pub mod host;
mod limits;
mod nvidia;
mod parallel;
mod project;
pub mod signatures;
mod sources;
mod targets;
mod wheels;

pub use project::{Module, Project};
pub use targets::Targets;
