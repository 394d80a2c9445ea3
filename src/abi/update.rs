use super::common::*;

/// The gradient and up to three states.
pub const UPDATE_ARRAYS: usize = 4;
pub const UPDATE_PARAMETERS: usize = 4;

/// Each comment lists the states, and then the parameters. A rate includes any correction for bias.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// The velocity; the rate, the momentum.
    Nesterovs,
    /// The sum of squares; the rate, epsilon.
    AdaGrad,
    /// The mean square; the rate, the decay, epsilon.
    RmsProp,
    /// The mean squares of the gradient and of the update; the decay, epsilon.
    AdaDelta,
    /// The mean square, the mean; the rate, beta 1, beta 2, epsilon.
    Adam,
    /// As Adam.
    Nadam,
    /// As Adam, with the variance in place of the mean square.
    AdaBelief,
    /// As Adam, with the decayed peak magnitude in place of the mean square.
    AdaMax,
    /// As Adam, with the peak of the mean square as a third state.
    AmsGrad,
}

#[repr(C)]
pub struct UpdateArgs {
    /// The four outputs, then the four inputs.
    pub offsets: OffsetCalculator<8>,
    pub outputs: [Array; UPDATE_ARRAYS],
    pub inputs: [Array; UPDATE_ARRAYS],
    /// In the kernel's own type.
    pub parameters: [u64; UPDATE_PARAMETERS],
    pub rule: Rule,
}
