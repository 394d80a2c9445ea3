/// The examples that one block takes through all their steps: a vector's worth.
pub const BLOCK_EXAMPLES: usize = 4;
/// The most threads of that block, and so the most rows and the most columns of its weights.
pub const RECURRENCE_THREADS: usize = 1024;

/// A packed `[batch, width]` for each step, in the order of the steps.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Sequence {
    pub address: u64,
    pub step_stride: i64,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default)]
pub enum CellKind {
    #[default]
    Tanh,
    Gru,
    GruBackward,
    ProjectedLstm,
}

/// A packed matrix. Only the kernel that takes all the steps reads it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Weights {
    pub address: u64,
    pub depth: u32,
    pub columns: u32,
    /// So many threads share the depth of each column.
    pub slices: u32,
}

/// All arrays are in the kernel's own type, unless it says otherwise. `compute::recurrence::Cell` has their meanings.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RecurrenceArgs {
    /// Step s multiplies slice s by the weights, and its cells write slice s + 1.
    pub messages: Sequence,
    pub weights: Weights,
    /// An LSTM's, with an address of 0 if it has none.
    pub projection: Weights,
    /// Packed `[batch, columns]`, for the kernel that takes one step after a GEMM.
    pub products: u64,
    pub gates: Sequence,
    /// BOOL, and 1 wide. An address of 0 means that all are.
    pub active: Sequence,
    pub recalled: Sequence,
    pub states_before: Sequence,
    pub gradient: Sequence,
    pub candidate_deltas: Sequence,
    /// An LSTM's, with a slice more than there are steps.
    pub cells: Sequence,
    pub peepholes: u64,
    /// Packed `[batch, units]`: what a GRU carries back, or what an LSTM is about to project.
    pub carried: u64,
    /// On the magnitudes of an LSTM's cells and of its projection, where positive.
    pub bounds: [f64; 2],
    pub batch: i64,
    /// How many steps to take, or which one.
    pub step: i64,
    pub units: u32,
    pub cell: CellKind,
}

/// `states[s + 1] = factors[s] states[s] + terms[s]`, over `count` elements in each step. A thread takes one of those
/// through one chunk of the steps.
#[repr(C)]
#[derive(Default)]
pub struct LinearRecurrenceArgs {
    pub factors: Sequence,
    pub terms: Sequence,
    /// Only the kernel that takes the steps has these two: the state before each chunk, and the result.
    pub starts: Sequence,
    pub states: Sequence,
    /// Only the kernel that merges a chunk's steps into one has these: the factor and the term of each chunk.
    pub merged: [Sequence; 2],
    pub count: i64,
    pub steps: i64,
    pub chunk_steps: i64,
}
