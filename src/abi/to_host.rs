pub const TO_HOST_THREADS: u32 = 128;

#[repr(C)]
pub struct ToHostArgs {
    pub target: u64,
    pub source: u64,
    /// Of four bytes.
    pub words: u32,
}
