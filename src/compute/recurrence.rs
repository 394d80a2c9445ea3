//! The step-by-step part of recurrent layers other than LSTMs.
//!
//! A sequence here is `[steps, batch, width]` in FLOAT or DOUBLE, in the order of the steps, so a pass against time takes
//! flipped views. Each step's slice of one that is written must be packed.

use super::gemm::gemm;
use super::launch::{Launch, PerReal, count_multiplications};
use crate::abi::recurrence::{
    BLOCK_EXAMPLES, CellKind, LinearRecurrenceArgs, RECURRENCE_THREADS, RecurrenceArgs, Sequence,
};
use crate::array::{Order, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const ONE_STEP: PerReal<Kernel<RecurrenceArgs>> = kernels!("recurrence", "recurrent_step", PerReal);
const ALL_STEPS: PerReal<Kernel<RecurrenceArgs>> = kernels!("recurrence", "recurrent_steps", PerReal);
const LINEAR: PerReal<Kernel<LinearRecurrenceArgs>> = kernels!("recurrence", "linear_recurrence", PerReal);

/// One multiprocessor reads this many bytes in about the time of two launches, a GEMM and the cells.
const MAX_WEIGHT_BYTES_OF_BLOCK: usize = 3 << 18;
/// A thread's share of a column's depth, unless there are too few threads.
const SLICE_DEPTH: usize = 16;
const WARP: usize = 32;

/// What a step does with the product of its message and the weights.
pub enum Cell<'a> {
    /// The message is the state, `tanh(sum + product)`, which replaces the sum too. Where `active`, a BOOL of width 1,
    /// is false, the state stays and the sum becomes zero.
    Tanh { sums: &'a Tensor, active: Option<&'a Tensor> },
    /// The message is the state. The gates are the reset gate, the update gate and the candidate, whose activations
    /// replace their sums. `recalled` becomes the candidate's part of the product.
    Gru { gates: &'a Tensor, recalled: &'a Tensor },
    /// The message is the gradient of a GRU's product. `candidate_deltas` becomes that of the candidate's sum, and
    /// `carried`, `[batch, units]`, is what a step passes back to the state before it other than through the product.
    GruBackward {
        gates: &'a Tensor,
        recalled: &'a Tensor,
        states_before: &'a Tensor,
        gradient: &'a Tensor,
        candidate_deltas: &'a Tensor,
        carried: &'a Tensor,
    },
}

fn has_packed_steps(sequence: &Tensor) -> bool {
    sequence.pick(&[1, 2]).is_contiguous(Order::C)
}

impl Sequence {
    fn reading(sequence: &Tensor, launch: &Launch) -> Result<Self> {
        let sequence = if has_packed_steps(sequence) { sequence.clone() } else { sequence.contiguous()? };
        Ok(Self { address: launch.read(&sequence)?, step_stride: sequence.strides[0] as i64 })
    }

    fn updating(sequence: &Tensor, launch: &Launch) -> Result<Self> {
        ensure!(has_packed_steps(sequence), "the steps of {sequence} are not packed");
        Ok(Self { address: launch.update(sequence)?, step_stride: sequence.strides[0] as i64 })
    }
}

impl Cell<'_> {
    /// `messages` has one slice more than there are steps. The first is given, and each step writes the next.
    pub fn run(&self, weights: &Tensor, messages: &Tensor) -> Result<()> {
        let ([length, batch, _], [depth, columns]) = (messages.dims("the states")?, weights.dims("the weights")?);
        let (steps, units, dtype) = (length - 1, depth.min(columns), messages.dtype);
        if steps == 0 || messages.is_empty() {
            return Ok(());
        }
        let launch = Launch::new()?;
        let args = self.arguments(&launch, messages, [depth, columns])?;
        if depth.max(columns) <= RECURRENCE_THREADS && weights.len() * dtype.size() <= MAX_WEIGHT_BYTES_OF_BLOCK {
            let slices = depth.div_ceil(SLICE_DEPTH).min(RECURRENCE_THREADS / columns);
            let threads = (slices * columns).next_multiple_of(WARP) as u32;
            let packed = launch.read(&weights.contiguous()?)?;
            let args = RecurrenceArgs { weights: packed, step: steps as i64, slices: slices as u32, ..args };
            count_multiplications(&messages.narrow(0, 0, steps)?, columns);
            let grid = Grid { blocks: [batch.div_ceil(BLOCK_EXAMPLES), 1, 1], threads };
            return launch.submit(ALL_STEPS.get(dtype), grid, &args);
        }
        let products = Tensor::empty(dtype, &[batch, columns])?;
        let args = RecurrenceArgs { products: launch.update(&products)?, ..args };
        (0..steps).try_for_each(|step| {
            gemm(1.0, &messages.select(0, step)?, weights, 0.0, &products)?;
            let args = RecurrenceArgs { step: step as i64, ..args };
            launch.submit(ONE_STEP.get(dtype), Grid::covering(batch * units), &args)
        })
    }

    fn arguments(&self, launch: &Launch, messages: &Tensor, [depth, columns]: [usize; 2]) -> Result<RecurrenceArgs> {
        let (read, update) = (|array| Sequence::reading(array, launch), |array| Sequence::updating(array, launch));
        let absent = Sequence::default();
        let common = RecurrenceArgs {
            messages: update(messages)?,
            weights: 0,
            products: 0,
            gates: absent,
            active: absent,
            recalled: absent,
            states_before: absent,
            gradient: absent,
            candidate_deltas: absent,
            carried: 0,
            batch: messages.shape[1] as i64,
            step: 0,
            units: depth.min(columns) as u32,
            depth: depth as u32,
            columns: columns as u32,
            slices: 0,
            cell: CellKind::Tanh,
        };
        Ok(match *self {
            Self::Tanh { sums, active } => {
                RecurrenceArgs { gates: update(sums)?, active: active.map_or(Ok(absent), read)?, ..common }
            }
            Self::Gru { gates, recalled } => {
                RecurrenceArgs { cell: CellKind::Gru, gates: update(gates)?, recalled: update(recalled)?, ..common }
            }
            Self::GruBackward { gates, recalled, states_before, gradient, candidate_deltas, carried } => {
                RecurrenceArgs {
                    cell: CellKind::GruBackward,
                    gates: read(gates)?,
                    recalled: read(recalled)?,
                    states_before: read(states_before)?,
                    gradient: read(gradient)?,
                    candidate_deltas: update(candidate_deltas)?,
                    carried: launch.update(carried)?,
                    ..common
                }
            }
        })
    }
}

/// `y[s + 1] = factors[s] y[s] + terms[s]`. Returns all of `y`, from `initial` on.
pub fn linear(factors: &Tensor, terms: &Tensor, initial: &Tensor) -> Result<Tensor> {
    let [steps, batch, width] = terms.dims("a sequence")?;
    factors.expect_shape("the factors", &terms.shape)?;
    let states = Tensor::empty(terms.dtype, &[steps + 1, batch, width])?;
    states.select(0, 0)?.assign(initial)?;
    if !terms.is_empty() {
        let launch = Launch::new()?;
        let args = LinearRecurrenceArgs {
            factors: Sequence::reading(&factors.cast(terms.dtype)?, &launch)?,
            terms: Sequence::reading(terms, &launch)?,
            states: Sequence::updating(&states, &launch)?,
            count: (batch * width) as i64,
            steps: steps as i64,
        };
        launch.submit(LINEAR.get(terms.dtype), Grid::covering(batch * width), &args)?;
    }
    Ok(states)
}
