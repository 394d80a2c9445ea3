//! Chooses how products, convolutions and attention multiply.

use crate::error::Result;
use crate::{device, settings};

/// The compute capabilities whose images have the kernels for split products: those of data-centre cards. Elsewhere,
/// six products on tensor cores take longer than one on the ordinary cores, and a block has too little shared memory.
const SPLITTING_CARDS: [u32; 4] = [80, 90, 100, 103];

/// How our own kernels may multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Half,
    Bfloat16,
    /// FLOAT factors, which tensor cores may round.
    Tf32,
    Float,
    /// Whichever of `Float` and `Split` is faster.
    FloatOrSplit,
    /// FLOAT factors as three BFLOAT16 parts each, on tensor cores. It is as accurate as `Float`.
    Split,
    Double,
}

impl Arithmetic {
    /// For work that must be as accurate as float32, on this thread's device.
    pub fn of_float32() -> Result<Self> {
        let (settings, device) = (settings::get()?, device::current()?);
        let can_split = SPLITTING_CARDS.contains(&device.capability) && device.has_warpgroup_products;
        Ok(if !can_split || settings.is_disabled("split") {
            Self::Float
        } else if settings.is_forced("split") {
            Self::Split
        } else {
            Self::FloatOrSplit
        })
    }
}
