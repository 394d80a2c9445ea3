use super::common::*;

/// The most coordinates in one index.
pub const MAX_COORDINATES: usize = 32;
/// Up to this many counts, each block keeps its own in shared memory.
pub const SHARED_COUNTS: usize = 4096;
/// The vectors of indices that one block counts: enough to outweigh adding its own counts to the result.
pub const COUNTED_VECS: usize = 2048;

/// Copies elements whose position along one axis of the source is looked up.
#[repr(C)]
pub struct GatherArgs {
    /// The target, the source at position 0 of that axis, and the indices.
    pub offsets: OffsetCalculator<3>,
    pub target: u64,
    pub source: u64,
    pub indices: Array,
    pub axis_size: i64,
    pub axis_stride: i64,
    pub assert_slot: AssertSlot,
}

/// Checks indices of several coordinates, and makes each one number, counting in c order.
#[repr(C)]
pub struct FlattenArgs {
    /// The first coordinate, and the target.
    pub offsets: OffsetCalculator<2>,
    /// The numbers or, if they are only counted, contiguous INT64 counts.
    pub target: Array,
    pub coordinates: Array,
    pub coordinate_stride: i64,
    pub sizes: [i64; MAX_COORDINATES],
    /// What a bad index becomes: the product of the sizes.
    pub outside: i64,
    pub depth: u32,
    pub assert_slot: AssertSlot,
}
