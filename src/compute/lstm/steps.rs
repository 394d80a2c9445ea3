//! What the two passes share. Addresses are looked up once, so that a step costs the host little but its launch.

use super::{Lstm, Trace};
use crate::abi::common::VEC_SIZE;
use crate::abi::lstm::{GateProducts, LSTM_COUNTER_STRIDE, LSTM_TILE, LstmChain, LstmStep};
use crate::array::{DType, Layout, Order, Tensor};
use crate::compute::launch::Launch;
use crate::device::{Address, Grid};
use crate::ensure;
use crate::error::Result;

/// From this many multiplications in a step, a GEMM's better use of the caches is worth a second launch.
const MIN_GEMM_WORK: usize = 1 << 26;
/// A tile's block waits for some microseconds however short its products are, so many waves of them lose as well.
const MAX_FUSED_TILES: usize = 1 << 10;
/// A display driver ends a kernel that runs for seconds.
const MAX_CHAINED_BLOCKS: usize = 1 << 18;
const VEC_ALIGNMENT: u64 = 16;

/// `tensor`, or a copy of it, as the kernels read it.
pub fn prepared(tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    let is_ready = tensor.dtype == dtype && tensor.is_contiguous(Order::C);
    if is_ready { Ok(tensor.clone()) } else { tensor.copy_as(Layout::new(dtype, &tensor.shape)) }
}

/// The addresses of a contiguous tensor's slices along its first axis. The default has none, and gives 0.
#[derive(Clone, Copy, Default)]
pub struct Slices {
    start: Address,
    bytes: u64,
}

impl Slices {
    pub fn updating(tensor: &Tensor, launch: &Launch) -> Result<Self> {
        Ok(Self::of(tensor, launch.update(tensor)?))
    }

    pub fn reading(tensor: &Tensor, launch: &Launch) -> Result<Self> {
        Ok(Self::of(tensor, launch.read(tensor)?))
    }

    /// Like [`Slices::reading`], for a tensor that may be absent or need [`prepared`].
    pub fn optional(tensor: Option<&Tensor>, dtype: DType, launch: &Launch) -> Result<Self> {
        tensor.map_or(Ok(Self::default()), |tensor| Self::reading(&prepared(tensor, dtype)?, launch))
    }

    fn of(tensor: &Tensor, start: Address) -> Self {
        Self { start, bytes: (tensor.shape[1..].iter().product::<usize>() * tensor.dtype.size()) as u64 }
    }

    pub fn at(self, index: usize) -> Address {
        self.start + index as u64 * self.bytes
    }
}

pub struct Steps {
    model: LstmStep,
    gates: Slices,
    mask: Slices,
    cells_before: Slices,
    cells: Slices,
}

impl Steps {
    /// `access` is how the pass uses the trace.
    pub fn new(
        lstm: &Lstm,
        trace: &Trace,
        launch: &Launch,
        access: fn(&Tensor, &Launch) -> Result<Slices>,
    ) -> Result<Self> {
        let steps = Self::without_trace(lstm, trace.sizes(), trace.gates.dtype, launch)?;
        let ([_, cells_before], [_, cells]) = (trace.before()?, trace.after()?);
        let (cells_before, cells) = (access(&cells_before, launch)?, access(&cells, launch)?);
        Ok(Self { gates: access(&trace.gates, launch)?, cells_before, cells, ..steps })
    }

    /// Steps that have neither gates nor cell states.
    pub fn without_trace(lstm: &Lstm, [time, batch, units]: [usize; 3], dtype: DType, launch: &Launch) -> Result<Self> {
        ensure!(batch * units < 1 << 31, "a step of {batch} examples by {units} units is above the limit of 2^31");
        lstm.mask.iter().try_for_each(|mask| mask.expect_shape("the mask, with time first,", &[time, batch]))?;

        let peepholes = Slices::optional(lstm.peepholes.as_ref(), dtype, launch)?.at(0);
        let mask = Slices::optional(lstm.mask.as_ref(), dtype, launch)?;
        let (batch, units, none) = (batch as u32, units as u32, Slices::default());
        let model = LstmStep { rule: lstm.rule, batch, units, peepholes, gates: 0, mask: 0, cell_before: 0, cell: 0 };
        Ok(Self { model, gates: none, mask, cells_before: none, cells: none })
    }

    pub fn at(&self, time: usize) -> LstmStep {
        let (cell_before, cell) = (self.cells_before.at(time), self.cells.at(time));
        LstmStep { gates: self.gates.at(time), mask: self.mask.at(time), cell_before, cell, ..self.model }
    }

    fn sizes(&self) -> [usize; 2] {
        [self.model.batch as usize, self.model.units as usize]
    }

    /// Whether a step's kernel should itself compute products that are `depth` long.
    pub fn is_small(batch: usize, units: usize, depth: usize) -> bool {
        (batch * units).saturating_mul(depth.saturating_mul(4)) < MIN_GEMM_WORK
            && batch.div_ceil(LSTM_TILE) * units.div_ceil(LSTM_TILE) <= MAX_FUSED_TILES
    }

    pub fn are_fused(&self) -> bool {
        let [batch, units] = self.sizes();
        Self::is_small(batch, units, units)
    }

    fn tiles(&self) -> [usize; 2] {
        self.sizes().map(|size| size.div_ceil(LSTM_TILE))
    }

    /// Whether a step's blocks can all run at once only if they share multiprocessors.
    pub fn are_paired(&self, dtype: DType, launch: &Launch) -> bool {
        dtype == DType::F32 && self.tiles().iter().product::<usize>() > launch.queue.device.multiprocessors
    }

    pub fn fused_grid(&self, steps: usize) -> Grid {
        Grid::of_blocks(steps * self.tiles().iter().product::<usize>())
    }

    /// Runs `count` fused steps, in as few launches as may be. `submit` passes the arguments of the first step.
    pub fn run_chained(
        &self,
        count: usize,
        runs_backwards: bool,
        launch: &Launch,
        submit: impl Fn(LstmChain, Grid) -> Result<()>,
    ) -> Result<()> {
        let ([example_tiles, unit_tiles], batch) = (self.tiles(), i64::from(self.model.batch));
        let tiles = example_tiles * unit_tiles;
        ensure!(count.saturating_mul(tiles) < 1 << 32, "{count} steps of {tiles} tiles are above the limit of 2^32");
        let counters = Tensor::zeros(DType::U32, &[1 + example_tiles, LSTM_COUNTER_STRIDE])?;
        let rows_per_step = if runs_backwards { -batch } else { batch };
        let chain = LstmChain { counters: launch.update(&counters)?, rows_per_step };
        let at_once = (MAX_CHAINED_BLOCKS / tiles).max(1);
        (0..count).step_by(at_once).try_for_each(|done| submit(chain, self.fused_grid(at_once.min(count - done))))
    }

    pub fn cells_grid(&self) -> Grid {
        Grid::covering(self.sizes().iter().product())
    }

    /// Each pair of strides is from one example or unit to the next, and from one gate to the next.
    pub fn products(rows: (Address, [usize; 2]), weights: (Address, [usize; 2]), depth: usize) -> GateProducts {
        let is_packed = depth.is_multiple_of(VEC_SIZE) && (rows.0 | weights.0).is_multiple_of(VEC_ALIGNMENT);
        GateProducts {
            rows: rows.0,
            weights: weights.0,
            row_stride: rows.1[0] as i64,
            row_gate_stride: rows.1[1] as i64,
            unit_stride: weights.1[0] as i64,
            weight_gate_stride: weights.1[1] as i64,
            depth: depth as u32,
            is_packed: is_packed.into(),
        }
    }
}
