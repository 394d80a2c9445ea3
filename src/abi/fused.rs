use super::common::*;
use super::map::*;
use super::reduce::*;

// Together these keep a program near 1.5 KB. Larger arguments are slower to launch.
pub const MAX_STEPS: usize = 24;
pub const MAX_LOADS: usize = 10;
pub const MAX_INDEXERS: usize = 4;
pub const MAX_CONSTANTS: usize = 32;
pub const INDEXER_AXES: usize = 4;
/// The vectors that a thread can keep in shared memory. A block's then fit the 48 KiB that every GPU has.
pub const MAX_SLOTS: usize = 11;
/// Loads that a thread can have in flight at once.
pub const MAX_VECTOR_LOADS: usize = 4;
pub const FUSED_THREADS: u32 = 128;

// A step's input is a slot's number or one of these.
pub const FROM_LAST_STEP: u8 = 16;
/// Plus the constant's index, which is also the remainder by `MAX_CONSTANTS`.
pub const FROM_CONSTANT: u8 = 32;

/// In place of a formula: the result is the first input.
pub const COPY: u16 = 65535;
pub const NO_SLOT: u8 = 255;
/// In place of an indexer: the offset is the element's number.
pub const CONTIGUOUS: u32 = 255;

/// Turns an element's number into an offset. Axis 0 is the fastest.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Indexer {
    pub rank: u32,
    pub sizes: [Divisor; INDEXER_AXES],
    pub strides: [i32; INDEXER_AXES],
}

/// An array that a program loads or stores. Elements from `length` on are left alone.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Operand {
    pub address: u64,
    pub length: u32,
    pub dtype: Type,
    pub indexer: u32,
}

/// What becomes of a step's result, apart from its use by later steps.
#[repr(u8)]
#[derive(Clone, Copy, Default)]
pub enum Ending {
    #[default]
    Nothing,
    /// It is stored in an array that is contiguous, aligned and of the kernel's type.
    Vector,
    /// It is rounded, or stored in some other way.
    Other,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub formula: u16,
    pub inputs: [u8; MAP_INPUTS],
    /// The index of the first among the constants.
    pub parameters: u8,
    /// Where the result is kept for steps after the next.
    pub slot: u8,
    pub ending: Ending,
}

/// Several maps, run on one vector of elements by each thread. Load `i` goes to slot `i`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Program {
    /// First, so that each is an aligned word.
    pub steps: [Step; MAX_STEPS],
    pub load_count: u32,
    pub step_count: u32,
    /// This many of the first loads are contiguous, aligned, of the kernel's type, and at least `vector_length` long.
    pub vector_loads: u32,
    /// The next so many are as long, of that type too, and share an indexer that gives a value for each channel: its
    /// first axis repeats a value for at least a vector, and only its second has a stride.
    pub channel_loads: u32,
    pub vector_length: u32,
    /// That of the longest step.
    pub length: u32,
    pub loads: [Operand; MAX_LOADS],
    /// Each step's result is rounded to its array's type, and stored unless the address is 0.
    pub outputs: [Operand; MAX_STEPS],
    pub indexers: [Indexer; MAX_INDEXERS],
    /// In the kernel's own type.
    pub constants: [u64; MAX_CONSTANTS],
}

/// A reduction whose input is the last step of a program. The input's offsets are the numbers of the elements.
#[repr(C)]
pub struct FusedReduceArgs {
    pub reduce: ReduceArgs,
    pub program: Program,
}
