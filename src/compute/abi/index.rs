use super::common::*;

/// Copies elements whose position along one axis of the source is looked up.
#[repr(C)]
pub struct GatherArgs {
    /// The target, the source at position 0 of that axis, and the indices.
    pub walk: Walk<3>,
    pub target: u64,
    pub source: u64,
    pub indices: Array,
    pub axis_size: i64,
    pub axis_stride: i64,
    pub fault: Fault,
}
