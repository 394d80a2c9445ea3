//! A convolution without its memory: all that a plan for it depends on.

use super::{Convolution, Pass};
use crate::array::{Layout, Tensor};
use crate::compute::window::Windows;
use crate::device;

// The places of the three arrays in a list.
pub const IMAGE: usize = 0;
pub const WEIGHTS: usize = 1;
pub const OUTPUT: usize = 2;

/// A program whose shapes never repeat would otherwise fill the host's memory with plans.
pub const MAX_PLANS: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    pub device: usize,
    pub pass: Pass,
    pub arrays: [Layout; 3],
    pub windows: Windows,
}

impl Convolution {
    pub(super) fn arrays(&self) -> [&Tensor; 3] {
        [&self.image, &self.weights, &self.output]
    }

    pub(super) fn problem(&self, pass: Pass) -> Problem {
        let arrays = self.arrays().map(|array| array.layout().clone());
        Problem { device: device::current_id(), pass, arrays, windows: Windows::from_slice(&self.windows) }
    }
}
