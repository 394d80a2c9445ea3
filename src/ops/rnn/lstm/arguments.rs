//! The arguments of `lstmLayer` and of its one-step form, checked and brought into one shape.

use super::activations;
use crate::array::{Shape, Tensor};
use crate::compute::lstm::{CellRule, GateOrder, Lstm, Masking};
use crate::error::Result;
use crate::ops::framework::Call;
use crate::ops::rnn::sequences::{Format, within_lengths};
use crate::{bail, ensure};

/// The directions in which a layer runs, and how the outputs of two are merged.
#[derive(Clone, Copy, PartialEq)]
pub enum Directions {
    Forward,
    Backward,
    Summed,
    Concatenated,
    /// As `[time, 2, batch, units]`.
    Stacked,
}

/// The operands of a layer, or their gradients. With two directions, each has a leading axis of 2.
#[derive(Clone)]
pub struct Parameters {
    pub input_weights: Tensor,
    pub recurrent_weights: Tensor,
    pub bias: Option<Tensor>,
    pub hidden: Option<Tensor>,
    pub cell: Option<Tensor>,
    pub peepholes: Option<Tensor>,
}

impl Parameters {
    pub fn map(&self, change: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let optional = |operand: &Option<Tensor>| operand.as_ref().map(&change).transpose();
        Ok(Self {
            input_weights: change(&self.input_weights)?,
            recurrent_weights: change(&self.recurrent_weights)?,
            bias: optional(&self.bias)?,
            hidden: optional(&self.hidden)?,
            cell: optional(&self.cell)?,
            peepholes: optional(&self.peepholes)?,
        })
    }
}

pub struct Layer {
    /// Time-major.
    pub x: Tensor,
    pub parameters: Parameters,
    pub lengths: Option<Tensor>,
    pub directions: Directions,
    pub format: Format,
    /// How many of the call's inputs these were. Gradients follow them.
    pub inputs: usize,
    rule: CellRule,
}

impl Layer {
    /// The integer arguments are the format, the directions and three activations. The first five flags say which of
    /// the bias, lengths, hidden state, cell state and peepholes are among the inputs.
    pub fn of_sequence(call: &Call) -> Result<Self> {
        use Directions::*;
        let [format, mode] = call.ints_from(0)?;
        let modes = [Forward, Backward, Summed, Concatenated, Stacked];
        let Some(&directions) = usize::try_from(mode).ok().and_then(|mode| modes.get(mode)) else {
            bail!("the direction mode must be from 0 to 4, but is {mode}");
        };
        let format = match (format, directions) {
            (0, _) | (3, Stacked) => Format::TIME_FIRST,
            (1, _) => Format::BATCH_FIRST,
            (2, _) => Format::TIME_LAST,
            _ => bail!("the data format must be 0, 1 or 2, or 3 in direction mode 4, but is {format} in mode {mode}"),
        };
        let x = format.time_major(call.input(0)?, "the input")?;
        let present = std::array::from_fn(|index| call.flag_or(index, false));
        Ok(Self { directions, format, ..Self::read(call, x, present, 2)? })
    }

    /// One step. The flags say whether there are a bias and peepholes. A vector stands for a batch of one.
    pub fn of_cell(call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        ensure!(matches!(x.rank(), 1 | 2), "the input must be a vector or a matrix, but is {x}");
        let present = [call.flag_or(0, false), false, true, true, call.flag_or(1, false)];
        let mut layer = Self::read(call, x.rows()?.unsqueeze(0)?, present, 0)?;
        for state in [&mut layer.parameters.hidden, &mut layer.parameters.cell].into_iter().flatten() {
            ensure!(state.rank() == x.rank(), "each state must have the rank of the input {x}, but one is {state}");
            *state = state.rows()?;
        }
        Ok(layer)
    }

    fn read(call: &Call, x: Tensor, present: [bool; 5], first_activation: usize) -> Result<Self> {
        let [_, input_weights, recurrent_weights] = call.take()?.map(Tensor::clone);
        let mut inputs = 3;
        let [bias, lengths, hidden, cell, peepholes] = present.map(|is_present| {
            inputs += usize::from(is_present);
            is_present.then(|| call.input(inputs - 1).cloned()).transpose()
        });
        let bias = bias?;
        let hidden = hidden?;
        let cell = cell?;
        let peepholes = peepholes?;
        let parameters = Parameters { input_weights, recurrent_weights, bias, hidden, cell, peepholes };

        // ND4J holds the bound as a float in every type.
        let clip = f64::from(call.float(0)? as f32);
        ensure!(clip >= 0.0, "the cell's clipping value cannot be negative, but is {clip}");
        let [gate, candidate, output] = activations::read(call, first_activation, 1)?;
        let order = GateOrder { input: 0, forget: 1, candidate: 2, output: 3 };
        let rule = CellRule { order, gate, candidate, output, masking: Masking::Skip, clip };
        let directions = Directions::Forward;
        let format = Format::TIME_FIRST;
        Ok(Self { x, parameters, lengths: lengths?, directions, format, inputs, rule })
    }

    pub fn is_bidirectional(&self) -> bool {
        !matches!(self.directions, Directions::Forward | Directions::Backward)
    }

    pub fn ways(&self) -> std::ops::Range<usize> {
        0..1 + usize::from(self.is_bidirectional())
    }

    /// One direction's share of a parameter or a state.
    pub fn share(&self, operand: &Tensor, way: usize) -> Result<Tensor> {
        if !self.is_bidirectional() {
            return Ok(operand.clone());
        }
        ensure!(operand.shape.first() == Some(&2), "with two directions, {operand} needs a leading axis of size 2");
        operand.select(0, way)
    }

    /// One direction, and its initial states.
    pub fn lstm(&self, way: usize) -> Result<(Lstm, [Option<Tensor>; 2])> {
        let Parameters { input_weights, recurrent_weights, bias, hidden, cell, peepholes } =
            self.parameters.map(|operand| self.share(operand, way))?;
        // A layer that runs only backward has its padding at the start.
        let is_backward = self.directions == Directions::Backward;
        let sizes = [self.x.shape[0], self.x.shape[1]];
        let mask = self.lengths.as_ref().map(|lengths| within_lengths(lengths, sizes, is_backward)).transpose()?;
        let reversed = is_backward || way == 1;
        Ok((
            Lstm { rule: self.rule, input_weights, recurrent_weights, bias, peepholes, mask, reversed },
            [hidden, cell],
        ))
    }

    /// The shapes of the output sequence and of each final state.
    pub fn output_shapes(&self) -> Result<[Shape; 2]> {
        let [time, batch, _] = self.x.dims("the input")?;
        let [units, _] = self.share(&self.parameters.recurrent_weights, 0)?.dims("the recurrent weights")?;
        let sequence = match self.directions {
            Directions::Stacked => [time, 2, batch, units][..].into(),
            Directions::Concatenated => self.format.shape([time, batch, 2 * units])[..].into(),
            _ => self.format.shape([time, batch, units])[..].into(),
        };
        Ok([sequence, [2, batch, units][usize::from(!self.is_bidirectional())..].into()])
    }

    /// The time-major part of the output sequence, or of its gradient, that one direction contributes to.
    pub fn output_share(&self, sequence: &Tensor, way: usize) -> Result<Tensor> {
        if self.directions == Directions::Stacked {
            return sequence.select(1, way);
        }
        let sequence = self.format.time_major(sequence, "the output")?;
        let units = sequence.shape[2] / 2;
        if self.directions == Directions::Concatenated { sequence.narrow(2, way * units, units) } else { Ok(sequence) }
    }
}
