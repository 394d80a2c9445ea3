//! What ND4J asks of the native library besides ops.

pub mod all_reduce;
pub mod average;
pub mod copy;
pub mod indexing;
pub mod rows;
pub mod statistics;
