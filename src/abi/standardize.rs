use super::common::*;

/// The operands, in the order of the offset calculators' functions.
pub const STANDARDIZE_X: usize = 0;
pub const STANDARDIZE_RESULT: usize = 1;
pub const STANDARDIZE_GAIN: usize = 2;
/// The bias going forward, and the gradient of the output going backward.
pub const STANDARDIZE_OTHER: usize = 3;
/// Backward only, and written if it has an address: the terms whose sum is the gain's gradient.
pub const STANDARDIZE_GAIN_TERMS: usize = 4;

#[repr(C)]
pub struct StandardizeArgs {
    /// Over the groups that each have a mean and a deviation.
    pub groups: OffsetCalculator<5>,
    /// Over one group, in vectors.
    pub members: OffsetCalculator<5>,
    pub operands: [Array; 5],
    /// The elements in a group.
    pub count: f64,
    /// Added to the variance. A negative one asks for ND4J's rule instead.
    pub epsilon: f64,
    /// The threads that share a group, and the distance between them: powers of two.
    pub lanes: u32,
    pub lane_step: u32,
}
