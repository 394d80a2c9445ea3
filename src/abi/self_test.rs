/// In bytes.
pub const SELF_TEST_SHARED: usize = 24 * 1024;

#[repr(C)]
pub struct SelfTestArgs {
    /// A word for each thread, and then for each thread whether its products on tensor cores were right.
    pub results: u64,
    pub tries_products: u32,
}
