use super::common::*;
use super::index::*;

/// The elements that one warp looks after.
pub const COMPACT_TILE: usize = 1024;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct CompactArgs {
    /// A byte for each element, contiguous.
    pub marks: u64,
    pub length: i64,
    /// INT64 for each tile: first how many of its elements are marked, then where those end in the list.
    pub ends: u64,
    pub list: Array,
    /// Between the list's entries, and between the coordinates of one.
    pub stride: i64,
    pub axis_stride: i64,
    /// Of a list of signs.
    pub capacity: i64,
    /// The shape in which coordinates are counted. It has at least one axis.
    pub sizes: [u64; MAX_COORDINATES],
    pub rank: u32,
}
