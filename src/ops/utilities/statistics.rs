//! The summary of an array that ND4J's profiler keeps.

use crate::array::{DType, Tensor};
use crate::compute::formula::{IsInfinite, IsNan, IsNegative, IsPositive, Matches};
use crate::compute::{Fold, Map, Reduce};
use crate::error::Result;
use crate::ops::perform;

/// ND4J counts what is this small as zero.
const ZERO_TOLERANCE: f64 = 1e-5;

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// Of the elements as a whole population.
    pub deviation: f64,
    pub zeros: i64,
    pub positives: i64,
    pub negatives: i64,
    pub infinities: i64,
    pub nans: i64,
}

impl Statistics {
    /// All are zero for an array that has no numbers. Waits for the GPU.
    pub fn of(array: &Tensor) -> Result<Self> {
        if array.is_empty() || array.dtype == DType::Utf8 {
            return Ok(Self::default());
        }
        perform("inspectArray", || {
            let sum = Reduce::new(Fold::Sum);
            let axes = array.all_axes();
            let measures = Tensor::empty(DType::F64, &[4])?;
            let counts = Tensor::empty(DType::I64, &[5])?;
            let folds = [Reduce::new(Fold::Min), Reduce::new(Fold::Max), sum.mean(), Reduce::variance(false).root()];
            for (index, fold) in folds.into_iter().enumerate() {
                fold.write(array, &axes, &measures.select(0, index)?)?;
            }
            // Only the first test reads these: it is the condition "equal to 0 within the tolerance".
            let parameters = [0.0, ZERO_TOLERANCE, 0.0];
            for (index, test) in [Matches, IsPositive, IsNegative, IsInfinite, IsNan].into_iter().enumerate() {
                let passes = Map::new(test).of(array).parameters(parameters).run_as(DType::Bool)?;
                sum.write(&passes, &axes, &counts.select(0, index)?)?;
            }
            let measures = measures.to_vec()?;
            let counts = counts.to_vec()?;
            let [min, max, mean, deviation] = std::array::from_fn(|index| measures[index]);
            let [zeros, positives, negatives, infinities, nans] = std::array::from_fn(|index| counts[index]);
            Ok(Self { min, max, mean, deviation, zeros, positives, negatives, infinities, nans })
        })
    }
}
