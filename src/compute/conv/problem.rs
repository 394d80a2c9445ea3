//! A convolution without its memory: all that a plan for it depends on.

use super::{Convolution, Pass};
use crate::array::{Layout, Tensor};
use crate::compute::precision::{self, Precision};
use crate::compute::window::Windows;
use crate::device;
use crate::error::Result;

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
    pub precision: Precision,
    pub arrays: [Layout; 3],
    pub windows: Windows,
}

impl Convolution {
    pub(super) fn arrays(&self) -> [&Tensor; 3] {
        [&self.image, &self.weights, &self.output]
    }

    pub(super) fn problem(&self, pass: Pass) -> Result<Problem> {
        let arrays = self.arrays().map(|array| array.layout().clone());
        let windows = Windows::from_slice(&self.windows);
        Ok(Problem { device: device::current_id(), pass, precision: precision::current()?, arrays, windows })
    }
}
