/// Up to this many counts, each block keeps its own in shared memory.
pub const SHARED_COUNTS: usize = 4096;

#[repr(C)]
pub struct CountArgs {
    /// UINT32, contiguous. One that has no count is passed over.
    pub keys: u64,
    /// INT64, contiguous.
    pub counts: u64,
    pub key_count: i64,
    pub keys_per_block: u32,
    pub length: u32,
}
