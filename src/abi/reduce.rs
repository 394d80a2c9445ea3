use super::common::*;

/// What each element, or each pair of elements, contributes.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Value,
    Abs,
    Square,
    NonZero,
    Zero,
    /// This one and those after it take a pair.
    Product,
    AbsDifference,
    SquaredDifference,
}

/// How the terms become one result. NaN wins every comparison, and the lowest index wins a tie.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
    ArgMax,
    ArgMin,
    /// The index of the first term that is not zero, or -1.
    First,
    Last,
    /// The sum of squared distances from the mean.
    Deviation,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ReduceArgs {
    /// The axes that remain: the two inputs and the output.
    pub kept: OffsetCalculator<3>,
    /// The axes that go: the two inputs and the index among those axes.
    pub reduced: OffsetCalculator<3>,
    pub inputs: [Array; 2],
    pub output: Array,
    /// One accumulator per split and output, when there are several splits.
    pub partials: u64,
    /// The result is divided by this, and then perhaps rooted.
    pub divisor: f64,
    pub take_root: u32,
    /// The threads of a block that share an output: a power of two.
    pub lanes: u32,
    /// The blocks that share an output.
    pub splits: u32,
    /// The outputs in one of `kept`'s vectors.
    pub kept_vec_size: u32,
    /// Whether there is one input, and each of its vectors is whole, contiguous and aligned. It has the kernel's type,
    /// or is BOOL for an integer kernel.
    pub is_vectors: u32,
    pub term: Term,
    pub fold: Fold,
}
