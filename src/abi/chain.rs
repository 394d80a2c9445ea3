use super::map::*;

/// This keeps the arguments under a kilobyte. Larger ones are slower to allocate and to launch.
pub const CHAIN_STEPS: usize = 14;

/// A formula's code in a chain is its line, plus the start of its family.
pub const FAMILY_LINES: u32 = 128;
pub const ARITHMETIC_START: u32 = 0;
pub const ROUNDING_START: u32 = 128;
pub const TRANSCENDENTAL_START: u32 = 256;
pub const ACTIVATIONS_START: u32 = 384;
pub const CHAIN_LINES: u32 = 512;

/// One map over runs of floats.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ChainStep {
    pub output: u64,
    /// Where an address is 0, the input is the value.
    pub inputs: [u64; MAP_INPUTS],
    pub values: [f32; MAP_INPUTS],
    pub parameters: [f32; MAP_PARAMETERS],
    pub length: u32,
    pub formula: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct ChainArgs {
    pub count: u32,
    pub steps: [ChainStep; CHAIN_STEPS],
}
