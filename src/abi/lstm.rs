/// A block of the fused kernels serves this many examples by this many units.
pub const LSTM_TILE: usize = 8;
/// The distance between the counters of an [`LstmChain`], which gives each a line of the cache.
pub const LSTM_COUNTER_STRIDE: usize = 32;

/// The discriminants are ND4J's codes.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    Tanh,
    Relu,
    Sigmoid,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    pub curve: Curve,
    pub alpha: f32,
    pub beta: f32,
}

/// Which quarter of the weights' columns belongs to each gate.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct GateOrder {
    pub input: u32,
    pub forget: u32,
    pub candidate: u32,
    pub output: u32,
}

/// What a mask does to a step.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    /// Where it is zero, the step is skipped and the states carry over.
    Skip,
    /// DL4J's way: it multiplies both new states, and the backward pass takes no account of that product.
    Scale,
}

/// The formulas of a cell.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CellRule {
    pub order: GateOrder,
    pub gate: Activation,
    pub candidate: Activation,
    pub output: Activation,
    pub masking: Masking,
    /// The bound on the cell state's magnitude, if it is positive.
    pub clip: f64,
}

/// For each gate g, example b and unit u, the sum over k of `rows[b, g, k] weights[u, g, k]`. Both run along k.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct GateProducts {
    pub rows: u64,
    pub weights: u64,
    pub row_stride: i64,
    pub row_gate_stride: i64,
    pub unit_stride: i64,
    pub weight_gate_stride: i64,
    /// The length of k.
    pub depth: u32,
    /// Whether both can be read in aligned vectors.
    pub is_packed: u32,
}

/// One time step. All arrays are contiguous and in the kernel's own type. An address of 0 means there is none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LstmStep {
    pub rule: CellRule,
    pub batch: u32,
    pub units: u32,
    /// `[batch, 4 units]`. The forward pass completes the sums that the gates' activations take. With none, they start
    /// from zero and are not kept.
    pub gates: u64,
    /// `[3 units]`: for the input, forget and output gates.
    pub peepholes: u64,
    /// `[batch]`
    pub mask: u64,
    pub cell_before: u64,
    pub cell: u64,
}

/// Several steps in one launch. The other arguments are those of the first.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LstmChain {
    /// Counters that start at zero: of the blocks that have started, and then of those that have finished, for each
    /// tile of examples. A further launch with the same counters goes on where this one ends.
    pub counters: u64,
    /// The batch size, which is negative if time runs backwards.
    pub rows_per_step: i64,
}

#[repr(C)]
pub struct LstmForwardArgs {
    pub step: LstmStep,
    pub chain: LstmChain,
    pub products: GateProducts,
    pub bias: u64,
    pub hidden_before: u64,
    pub hidden: u64,
}

/// A sequence of one step, with the product of its input.
#[repr(C)]
pub struct LstmSingleArgs {
    pub forward: LstmForwardArgs,
    pub input_products: GateProducts,
    /// Gets the new hidden state too.
    pub sequence: u64,
}

#[repr(C)]
pub struct LstmBackwardArgs {
    pub step: LstmStep,
    pub chain: LstmChain,
    pub products: GateProducts,
    pub output_gradient: u64,
    /// These two are updated from step to step. The first lacks what flows back through the recurrent weights.
    pub hidden_gradient: u64,
    pub cell_gradient: u64,
    /// The result: the gradient of `gates`.
    pub deltas: u64,
}
