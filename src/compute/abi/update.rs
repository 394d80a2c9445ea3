use super::common::*;

/// The gradient and up to three states.
pub const UPDATE_ARRAYS: usize = 4;
pub const UPDATE_PARAMETERS: usize = 6;

#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// States: the mean square, the mean. Parameters: the corrected rate, beta 1, beta 2, epsilon.
    Adam,
}

#[repr(C)]
pub struct UpdateArgs {
    /// The four outputs, then the four inputs.
    pub walk: Walk<8>,
    pub outputs: [Array; UPDATE_ARRAYS],
    pub inputs: [Array; UPDATE_ARRAYS],
    /// In the kernel's own type.
    pub parameters: [u64; UPDATE_PARAMETERS],
    pub rule: Rule,
}
