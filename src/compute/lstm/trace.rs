//! What a forward pass computes, and a backward pass needs.

use crate::array::{DType, Layout, Order, Tensor};
use crate::compute::launch::real_type;
use crate::ensure;
use crate::error::Result;

/// Contiguous, and all FLOAT or all DOUBLE. The states have a slot more than there are steps, for the initial ones.
pub struct Trace {
    /// `[time, batch, 4 units]`: what each gate's activation takes.
    pub gates: Tensor,
    /// `[time + 1, batch, units]`
    pub(super) hidden: Tensor,
    pub(super) cells: Tensor,
    pub(super) reversed: bool,
}

impl Trace {
    /// Of the gates, the hidden states and the cell states, for a layer of type `dtype`.
    pub fn layouts(dtype: DType, [time, batch, units]: [usize; 3]) -> [Layout; 3] {
        let layout = |time, width| Layout::new(real_type(dtype), &[time, batch, width]);
        [layout(time, units.saturating_mul(4)), layout(time + 1, units), layout(time + 1, units)]
    }

    pub(super) fn allocate(dtype: DType, sizes: [usize; 3], reversed: bool) -> Result<Self> {
        let [gates, hidden, cells] = Self::layouts(dtype, sizes).map(Tensor::allocate);
        Ok(Self { gates: gates?, hidden: hidden?, cells: cells?, reversed })
    }

    /// A trace in the caller's memory, of a pass that runs forward in time.
    pub fn within(parts: [&Tensor; 3], dtype: DType, sizes: [usize; 3]) -> Result<Self> {
        for (part, wanted) in parts.iter().zip(Self::layouts(dtype, sizes)) {
            let fits = part.dtype == wanted.dtype && part.shape == wanted.shape && part.is_contiguous(Order::C);
            ensure!(fits, "a part of the trace must be {wanted}, contiguous in c order, but is {part}");
        }
        let [gates, hidden, cells] = parts.map(Tensor::clone);
        Ok(Self { gates, hidden, cells, reversed: false })
    }

    /// Time, batch and units.
    pub fn sizes(&self) -> [usize; 3] {
        [self.gates.shape[0], self.hidden.shape[1], self.hidden.shape[2]]
    }

    /// The steps from time `start` on.
    pub fn since(&self, start: usize) -> Result<Self> {
        let rest = |part: &Tensor| part.narrow(0, start, part.shape[0].saturating_sub(start));
        Ok(Self { gates: rest(&self.gates)?, hidden: rest(&self.hidden)?, cells: rest(&self.cells)?, ..*self })
    }

    /// The hidden and the cell state that each step starts from.
    pub fn before(&self) -> Result<[Tensor; 2]> {
        self.states(|states| states.narrow(0, self.reversed.into(), self.sizes()[0]))
    }

    /// The hidden and the cell state that each step leaves.
    pub fn after(&self) -> Result<[Tensor; 2]> {
        self.states(|states| states.narrow(0, (!self.reversed).into(), self.sizes()[0]))
    }

    pub(super) fn initial(&self) -> Result<[Tensor; 2]> {
        self.states(|states| states.select(0, if self.reversed { self.sizes()[0] } else { 0 }))
    }

    /// The hidden and the cell state after the last step.
    pub fn last(&self) -> Result<[Tensor; 2]> {
        self.states(|states| states.select(0, if self.reversed { 0 } else { self.sizes()[0] }))
    }

    fn states(&self, view: impl Fn(&Tensor) -> Result<Tensor>) -> Result<[Tensor; 2]> {
        Ok([view(&self.hidden)?, view(&self.cells)?])
    }

    /// The times, in the order of the steps.
    pub(super) fn times(&self) -> impl DoubleEndedIterator<Item = usize> {
        let (count, reversed) = (self.sizes()[0], self.reversed);
        (0..count).map(move |step| if reversed { count - 1 - step } else { step })
    }
}
