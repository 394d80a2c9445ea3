#[repr(C)]
pub struct ShuffleArgs {
    /// UINT32, for each place: the start of a list of the steps that swap with it. Step 0 ends a list.
    pub heads: u64,
    /// UINT32, for each step: the next in its list.
    pub links: u64,
    /// INT32.
    pub order: u64,
    pub root: u64,
    pub node: u64,
    pub length: u32,
}
