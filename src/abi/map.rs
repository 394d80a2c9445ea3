use super::common::*;

pub const MAP_INPUTS: usize = 3;
pub const MAP_PARAMETERS: usize = 4;

#[repr(C)]
pub struct MapArgs {
    /// The output, the three inputs, and the element's index.
    pub offsets: OffsetCalculator<5>,
    pub output: Array,
    pub inputs: [Array; MAP_INPUTS],
    /// In the kernel's own type.
    pub parameters: [u64; MAP_PARAMETERS],
    pub length: u64,
    pub random_root: u64,
    pub random_node: u64,
    pub formula: u32,
}
