use super::common::*;

/// Looks for queries among values: in a hash table with linear probing, or by halving. All vectors are contiguous.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SearchArgs {
    pub values: Array,
    /// UINT32: 0 for a free slot, or else one more than the first position of a value.
    pub table: u64,
    pub queries: Array,
    /// INT32 for each query.
    pub positions: u64,
    pub query_count: u64,
    pub value_count: u32,
    /// More than there are values.
    pub slots: u32,
    pub is_real: u32,
}
