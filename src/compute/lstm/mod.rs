//! An LSTM over a whole sequence. Everything here is time-major: `[time, batch, features]`.
//!
//! The input products of all steps are one GEMM, as is each weight gradient. Only the recurrence is left to run step by
//! step. Small steps are bound by latency, so they are all one launch that has its own products; a large one is a GEMM
//! and a kernel for the cells.

mod backward;
mod forward;
mod single;
mod steps;
mod trace;

pub use trace::Trace;

pub use crate::abi::lstm::{Activation, CellRule, Curve, GateOrder, Masking};
use crate::array::Tensor;
use crate::error::Result;

/// One direction of a layer. The tensors may have any type and strides.
pub struct Lstm {
    pub rule: CellRule,
    /// `[features, 4 units]`
    pub input_weights: Tensor,
    /// `[units, 4 units]`
    pub recurrent_weights: Tensor,
    /// `[4 units]`
    pub bias: Option<Tensor>,
    /// `[3 units]`: for the input, forget and output gates.
    pub peepholes: Option<Tensor>,
    /// `[time, batch]`
    pub mask: Option<Tensor>,
    /// Whether the steps run from the last time to the first.
    pub reversed: bool,
}

/// The hidden and the cell state, or their gradients: each `[batch, units]`, and zero if absent.
pub type States<'a> = [Option<&'a Tensor>; 2];

impl Activation {
    pub const fn plain(curve: Curve) -> Self {
        Self { curve, alpha: 0.0, beta: 0.0 }
    }
}

impl Lstm {
    /// The number of units, once the weights are found to agree on it.
    pub fn units(&self, features: usize) -> Result<usize> {
        let [units, _] = self.recurrent_weights.dims("the recurrent weights")?;
        let columns = |gates: usize| units.saturating_mul(gates);
        self.recurrent_weights.expect_shape("the recurrent weights", &[units, columns(4)])?;
        self.input_weights.expect_shape("the input weights", &[features, columns(4)])?;
        self.bias.iter().try_for_each(|bias| bias.expect_shape("the bias", &[columns(4)]))?;
        self.peepholes.iter().try_for_each(|weights| weights.expect_shape("the peephole weights", &[columns(3)]))?;
        Ok(units)
    }
}
