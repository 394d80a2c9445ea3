use super::common::*;

/// All arrays are contiguous.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CtcArgs {
    /// `[batch, frames, classes]`
    pub log_probabilities: Array,
    /// `[batch, max_labels]`
    pub labels: Array,
    pub label_counts: Array,
    pub frame_counts: Array,
    /// `[directions, batch, frames, 2 max_labels + 1]`, in the kernel's own type.
    pub paths: u64,
    /// `[batch]`, in the kernel's own type.
    pub losses: u64,
    /// Like the log probabilities.
    pub gradient: Array,
    pub batch: i64,
    pub frames: i64,
    pub classes: i64,
    pub max_labels: i64,
    pub blank: i64,
    pub assert_slot: AssertSlot,
}
