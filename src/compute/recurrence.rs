//! The step-by-step part of recurrent layers, but for the LSTMs that [`super::lstm`] has.
//!
//! A sequence here is `[steps, batch, width]` in FLOAT or DOUBLE, in the order of the steps, so a pass against time takes
//! flipped views. Each step's slice of one that is written must be packed.

use super::gemm::gemm;
use super::launch::{Launch, PerReal, count_multiplications};
use super::{Map, formula};
use crate::abi::recurrence::{
    BLOCK_EXAMPLES, CellKind, LinearRecurrenceArgs, RECURRENCE_THREADS, RecurrenceArgs, Sequence, Weights,
};
use crate::array::{Order, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const ONE_STEP: PerReal<Kernel<RecurrenceArgs>> = kernels!("recurrence", "recurrent_step", PerReal);
const ALL_STEPS: PerReal<Kernel<RecurrenceArgs>> = kernels!("recurrence", "recurrent_steps", PerReal);
const LINEAR: PerReal<Kernel<LinearRecurrenceArgs>> = kernels!("recurrence", "linear_recurrence", PerReal);
const MERGE: PerReal<Kernel<LinearRecurrenceArgs>> = kernels!("recurrence", "merge_linear_steps", PerReal);

/// One multiprocessor reads this many bytes in about the time of two launches, a GEMM and the cells.
const MAX_BYTES_OF_MULTIPROCESSOR: usize = 3 << 18;
/// Beside reading the weights, a block's step takes as long as reading so many more.
const STEP_OVERHEAD_BYTES: usize = 1 << 14;
/// A thread's share of a column's depth, unless there are too few threads.
const SLICE_DEPTH: usize = 16;
/// A long linear recurrence with fewer elements than this for each multiprocessor is cut into chunks of steps.
const MIN_LINEAR_ELEMENTS: usize = 128;
const CHUNK_STEPS: usize = 64;
const MIN_CHUNKS: usize = 4;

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
    /// The message is the hidden state, after any projection. The sums are those of the input gate, the forget gate, the
    /// candidate and the output gate. `cells` has a slice more than there are steps, like the messages. `bounds` limit
    /// the magnitudes of the cells and of the projection, where they are positive.
    ProjectedLstm {
        sums: &'a Tensor,
        cells: &'a Tensor,
        peepholes: Option<&'a Tensor>,
        projection: Option<&'a Tensor>,
        bounds: [f64; 2],
    },
}

impl Weights {
    /// For one block to multiply by.
    fn reading(matrix: &Tensor, launch: &Launch) -> Result<Self> {
        let [depth, columns] = matrix.dims("the weights")?;
        let slices = depth.div_ceil(SLICE_DEPTH).min(RECURRENCE_THREADS / columns) as u32;
        Ok(Self { address: launch.read(&matrix.contiguous()?)?, depth: depth as u32, columns: columns as u32, slices })
    }

    fn threads(&self) -> u32 {
        (self.slices * self.columns).next_multiple_of(Grid::WARP as u32)
    }
}

fn has_packed_steps(sequence: &Tensor) -> bool {
    sequence.pick(&[1, 2]).is_contiguous(Order::C)
}

fn packed(sequence: &Tensor) -> Result<Tensor> {
    if has_packed_steps(sequence) { Ok(sequence.clone()) } else { sequence.contiguous() }
}

impl Sequence {
    fn reading(sequence: &Tensor, launch: &Launch) -> Result<Self> {
        let sequence = packed(sequence)?;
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
        let ([length, batch, _], [_, columns]) = (messages.dims("the states")?, weights.dims("the weights")?);
        let (steps, dtype) = (length - 1, messages.dtype);
        let (units, projection) = match *self {
            Self::Gru { .. } => (columns / 3, None),
            Self::ProjectedLstm { projection, .. } => (columns / 4, projection),
            _ => (columns, None),
        };
        if steps == 0 || batch == 0 || weights.shape[..] == [0, 0] {
            return Ok(());
        }
        ensure!(columns <= u32::MAX as usize, "the weights {weights} have too many columns");
        let launch = Launch::new()?;
        let mut args = RecurrenceArgs { units: units as u32, ..self.arguments(&launch, messages)? };
        let unprojected = projection.map(|_| Tensor::empty(dtype, &[batch, units])).transpose()?;
        if let Some(unprojected) = &unprojected {
            args.carried = launch.update(unprojected)?;
        }

        let bytes = (weights.len() + projection.map_or(0, |projection| projection.len())) * dtype.size();
        let blocks = batch.div_ceil(BLOCK_EXAMPLES);
        let blocks_each = blocks.div_ceil(device::current()?.multiprocessors);
        if weights.shape.iter().all(|side| (1..=RECURRENCE_THREADS).contains(side))
            && blocks_each.saturating_mul(bytes + STEP_OVERHEAD_BYTES) <= MAX_BYTES_OF_MULTIPROCESSOR
        {
            count_multiplications(&messages.narrow(0, 0, steps)?, columns + projection.map_or(0, |_| units));
            args.weights = Weights::reading(weights, &launch)?;
            args.projection = projection.map_or(Ok(Weights::default()), |matrix| Weights::reading(matrix, &launch))?;
            args.step = steps as i64;
            let threads = args.weights.threads().max(args.projection.threads());
            return launch.submit(ALL_STEPS.get(dtype), Grid { blocks: [blocks, 1, 1], threads }, &args);
        }

        let products = Tensor::empty(dtype, &[batch, columns])?;
        args.products = launch.update(&products)?;
        args.weights.columns = columns as u32;
        for step in 0..steps {
            gemm(1.0, &messages.select(0, step)?, weights, 0.0, &products)?;
            args.step = step as i64;
            launch.submit(ONE_STEP.get(dtype), Grid::covering(batch * units), &args)?;
            if let Some((unprojected, projection)) = unprojected.as_ref().zip(projection) {
                let (hidden, bound) = (messages.select(0, step + 1)?, args.bounds[1]);
                gemm(1.0, unprojected, projection, 0.0, &hidden)?;
                if bound > 0.0 {
                    Map::new(formula::ClampMagnitude).of(&hidden).of(bound).write(&hidden)?;
                }
            }
        }
        Ok(())
    }

    fn arguments(&self, launch: &Launch, messages: &Tensor) -> Result<RecurrenceArgs> {
        let (read, update) = (|array| Sequence::reading(array, launch), |array| Sequence::updating(array, launch));
        let common =
            RecurrenceArgs { messages: update(messages)?, batch: messages.shape[1] as i64, ..Default::default() };
        Ok(match *self {
            Self::Tanh { sums, active } => {
                let active = active.map(read).transpose()?.unwrap_or_default();
                RecurrenceArgs { cell: CellKind::Tanh, gates: update(sums)?, active, ..common }
            }
            Self::Gru { gates, recalled } => {
                RecurrenceArgs { cell: CellKind::Gru, gates: update(gates)?, recalled: update(recalled)?, ..common }
            }
            Self::ProjectedLstm { sums, cells, peepholes, bounds, .. } => RecurrenceArgs {
                cell: CellKind::ProjectedLstm,
                gates: read(sums)?,
                cells: update(cells)?,
                peepholes: peepholes.map_or(Ok(0), |weights| launch.read(&weights.contiguous()?))?,
                bounds,
                ..common
            },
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

/// `y[s + 1] = factors[s] y[s] + terms[s]`, with factors from 0 to 1. Returns all of `y`, from `initial` on.
///
/// Several such steps make one. So the states between the chunks of a long sequence follow from a shorter recurrence,
/// and then all the chunks run side by side.
pub fn linear(factors: &Tensor, terms: &Tensor, initial: &Tensor) -> Result<Tensor> {
    let ([steps, batch, width], dtype) = (terms.dims("a sequence")?, terms.dtype);
    factors.expect_shape("the factors", &terms.shape)?;
    let states = Tensor::empty(dtype, &[steps + 1, batch, width])?;
    states.select(0, 0)?.assign(initial)?;
    if terms.is_empty() {
        return Ok(states);
    }
    let count = batch * width;
    let is_cut = steps >= MIN_CHUNKS * CHUNK_STEPS && count < MIN_LINEAR_ELEMENTS * device::current()?.multiprocessors;
    let chunk_steps = if is_cut { CHUNK_STEPS } else { steps };
    let (chunks, factors, terms) = (steps.div_ceil(chunk_steps), packed(&factors.cast(dtype)?)?, packed(terms)?);
    let grid = Grid::covering(chunks * count);
    let arguments = |launch: &Launch| -> Result<_> {
        let (factors, terms) = (Sequence::reading(&factors, launch)?, Sequence::reading(&terms, launch)?);
        let [count, steps, chunk_steps] = [count, steps, chunk_steps].map(|size| size as i64);
        Ok(LinearRecurrenceArgs { factors, terms, count, steps, chunk_steps, ..Default::default() })
    };

    let starts = if is_cut {
        let (launch, both) = (Launch::new()?, Tensor::empty(dtype, &[2, chunks, batch, width])?);
        let (factors, terms) = (both.select(0, 0)?, both.select(0, 1)?);
        let merged = [Sequence::updating(&factors, &launch)?, Sequence::updating(&terms, &launch)?];
        launch.submit(MERGE.get(dtype), grid, &LinearRecurrenceArgs { merged, ..arguments(&launch)? })?;
        linear(&factors, &terms, initial)?
    } else {
        states.clone()
    };
    let launch = Launch::new()?;
    let args = LinearRecurrenceArgs {
        starts: Sequence::reading(&starts, &launch)?,
        states: Sequence::updating(&states, &launch)?,
        ..arguments(&launch)?
    };
    launch.submit(LINEAR.get(dtype), grid, &args).map(|()| states)
}
