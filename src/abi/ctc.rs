use super::common::*;

/// The most threads that follow one example's paths.
pub const CTC_THREADS: usize = 512;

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
    /// INT64 `[batch, max_labels]`, for the gradient: twice the position of the next label of the same class, or of the
    /// end, plus 1 for the first label of its class.
    pub links: u64,
    /// `[batch]`, in the kernel's own type.
    pub losses: u64,
    /// Like the log probabilities.
    pub gradient: Array,
    pub batch: i64,
    pub frames: i64,
    pub classes: i64,
    pub max_labels: i64,
    pub blank: i64,
    /// The threads of a block that share an example's paths, or a frame's shares of them: a power of two.
    pub lanes: u32,
    pub assert_slot: AssertSlot,
}
