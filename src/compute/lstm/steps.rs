//! What the two passes share. Addresses are looked up once, so that a step costs the host little but its launch.

use super::{Lstm, Trace};
use crate::abi::common::VEC_SIZE;
use crate::abi::lstm::{GateProducts, LSTM_TILE, LstmStep};
use crate::array::{DType, Layout, Order, Tensor};
use crate::compute::launch::Launch;
use crate::device::{Address, Grid};
use crate::ensure;
use crate::error::Result;

/// From this many multiplications in a step, a GEMM's better use of the caches is worth a second launch.
const MIN_GEMM_WORK: usize = 1 << 26;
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
        let ([time, batch, units], dtype) = (trace.sizes(), trace.gates.dtype);
        ensure!(batch * units < 1 << 31, "a step of {batch} examples by {units} units is above the limit of 2^31");
        lstm.mask.iter().try_for_each(|mask| mask.expect_shape("the mask, with time first,", &[time, batch]))?;

        let peepholes = Slices::optional(lstm.peepholes.as_ref(), dtype, launch)?.at(0);
        let mask = Slices::optional(lstm.mask.as_ref(), dtype, launch)?;
        let ([_, cells_before], [_, cells]) = (trace.before()?, trace.after()?);
        let (batch, units) = (batch as u32, units as u32);
        Ok(Self {
            model: LstmStep { rule: lstm.rule, batch, units, peepholes, gates: 0, mask: 0, cell_before: 0, cell: 0 },
            gates: access(&trace.gates, launch)?,
            mask,
            cells_before: access(&cells_before, launch)?,
            cells: access(&cells, launch)?,
        })
    }

    pub fn at(&self, time: usize) -> LstmStep {
        let (cell_before, cell) = (self.cells_before.at(time), self.cells.at(time));
        LstmStep { gates: self.gates.at(time), mask: self.mask.at(time), cell_before, cell, ..self.model }
    }

    fn sizes(&self) -> [usize; 2] {
        [self.model.batch as usize, self.model.units as usize]
    }

    /// Whether a step's kernel computes the recurrent product itself.
    pub fn are_fused(&self) -> bool {
        let [batch, units] = self.sizes();
        (batch * units).saturating_mul(4 * units) < MIN_GEMM_WORK
    }

    pub fn fused_grid(&self) -> Grid {
        Grid::of_blocks(self.sizes().map(|size| size.div_ceil(LSTM_TILE)).iter().product())
    }

    pub fn cells_grid(&self) -> Grid {
        Grid::covering(self.sizes().iter().product())
    }

    /// Each pair of strides is from one example or unit to the next, and from one gate to the next.
    pub fn products(&self, rows: (Address, [usize; 2]), weights: (Address, [usize; 2])) -> GateProducts {
        let is_packed = self.sizes()[1].is_multiple_of(VEC_SIZE) && (rows.0 | weights.0).is_multiple_of(VEC_ALIGNMENT);
        GateProducts {
            rows: rows.0,
            weights: weights.0,
            row_stride: rows.1[0] as i64,
            row_gate_stride: rows.1[1] as i64,
            unit_stride: weights.1[0] as i64,
            weight_gate_stride: weights.1[1] as i64,
            is_packed: is_packed.into(),
        }
    }
}
