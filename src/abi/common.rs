//! The parts that all kernels' arguments are made of.

/// The most axes that one launch iterates over, after merging.
pub const MAX_AXES: usize = 8;
/// Elements that a thread moves at once: a 16-byte access for FLOAT.
pub const VEC_SIZE: usize = 4;

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    F16,
    BF16,
    #[default]
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::F16 | Self::BF16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }
}

/// An operand: memory of some type or, if the address is 0, one value in the kernel's own type.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Array {
    pub address: u64,
    pub value: u64,
    pub dtype: Type,
}

/// Divides a number below 2^31 with one multiplication and one shift.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Divisor {
    pub divisor: u32,
    pub multiplier: u32,
    pub shift: u32,
}

impl Divisor {
    pub fn new(divisor: u32) -> Self {
        let divisor = u64::from(divisor.max(1));
        let shift = divisor.next_power_of_two().ilog2();
        let multiplier = (((1 << shift) - divisor) << 32) / divisor + 1;
        Self { divisor: divisor as u32, multiplier: multiplier as u32, shift }
    }
}

/// Turns a thread's number into `N` linear functions of its position in a grid of axes: the offsets of operands, or
/// coordinates. Axis 0 is the fastest, and is counted in vectors.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct OffsetCalculator<const N: usize> {
    /// The number of vectors.
    pub count: u32,
    pub rank: u32,
    /// The elements along axis 0.
    pub inner_size: u64,
    pub axes: [Divisor; MAX_AXES],
    pub starts: [i64; N],
    pub strides: [[i64; N]; MAX_AXES],
}

/// Where a kernel posts a bad index, and the assert's id that it posts with it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct AssertSlot {
    pub slot: u64,
    pub id: u64,
}
