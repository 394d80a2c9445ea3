//! What ND4J asks of the native library besides ops.

pub mod indexing;
pub mod merging;
pub mod rows;
pub mod statistics;
