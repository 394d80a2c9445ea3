#[repr(C)]
pub struct SelfTestArgs {
    /// A word for each thread.
    pub results: u64,
}
