//! Ops that move elements without changing them.

mod concat;
mod pad;
mod reshape;
mod reverse;
mod shape_of;
mod space_to_batch;
pub mod split;
mod tile;
