use super::common::*;

/// The batch or the channel, and three spatial axes.
pub const INDEX_AXES: usize = 4;
/// The taps, summed over the axes, of which a mask can say whether they fall on padding.
pub const TAP_BITS: usize = 31;
/// One launch makes this many phases of an image's gradient: the even and the odd pixels along three axes.
pub const MAX_PHASES: usize = 8;
/// A split of the depth is a multiple of this, which is a multiple of each kernel's step.
pub const IMPLICIT_GEMM_STEP: usize = 32;
/// The shared memory of a block, in bytes: for 16-bit factors, and for split ones in a square tile and in a tall one.
pub const HALF_SHARED: usize = 80 * 1024;
pub const SPLIT_SQUARE_SHARED: usize = 107 * 1024;
pub const SPLIT_TALL_SHARED: usize = 132 * 1024;

/// What a coordinate along an axis adds to the mask of its index.
#[repr(u32)]
#[derive(Clone, Copy, Default)]
pub enum Masking {
    #[default]
    Nothing,
    /// The bits of the taps that fall on padding when the window is at this position.
    Position,
    /// The bit of this tap.
    Tap,
}

/// What differs between the phases of an axis.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct AxisPhase {
    pub size: Divisor,
    pub starts: [u32; 2],
    pub padding: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct IndexAxis {
    /// A block takes the second if its number has `phase_bit`.
    pub phases: [AxisPhase; 2],
    pub phase_bit: u32,
    pub strides: [u32; 2],
    pub masking: Masking,
    pub first_bit: u32,
    pub image_size: u32,
    pub kernel_size: i32,
    pub stride: i32,
    pub dilation: i32,
}

/// One of the three indices of a matrix product, made of several axes, fastest first. It gives an offset into each of
/// two arrays. Offsets wrap, and are right as signed numbers whenever the element exists.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ProductIndex {
    /// By the low bits of a block's number, and then the greatest of those.
    pub counts: [u32; MAX_PHASES],
    pub count: u32,
    pub rank: u32,
    pub axes: [IndexAxis; INDEX_AXES],
    /// A value for each group and index, which is added to the results.
    pub addend: Array,
    pub addend_stride: i64,
}

/// An array in the kernel's own type.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct GroupedArray {
    pub address: u64,
    pub group_stride: i64,
    /// Whether it is closer in memory along the second of its two indices: the depth, or for the result the columns.
    pub runs_along_second: u32,
}

/// `result[row, column]` is the sum over the depth of `factors[0][row, depth] factors[1][column, depth]`. A factor is
/// zero where the masks of its two indices share a bit. The grid is phases of tiles, by splits, by groups.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ImplicitGemmArgs {
    /// The rows and the columns. Each leads into its factor and into the result.
    pub sides: [ProductIndex; 2],
    /// It leads into both factors.
    pub depth: ProductIndex,
    pub factors: [GroupedArray; 2],
    pub result: GroupedArray,
    /// So many low bits of a block's number give its phase.
    pub phase_bits: u32,
    /// How much of the depth one split covers.
    pub split_depth: u32,
    /// The distance between the results of two splits.
    pub split_stride: i64,
    /// If not, the result of 16-bit factors has their type.
    pub result_is_float: u32,
    /// Whether the greater of each result and zero is stored.
    pub relu: u32,
    /// Zero, or the address of a word. The other kernels do nothing if that word is zero.
    pub only_if: u64,
}
