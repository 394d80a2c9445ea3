//! Finds equal values, by hashing. The two zeros are equal, and NaN equals nothing.

use super::launch::Launch;
use crate::abi::common::Array;
use crate::abi::search::SearchArgs;
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

static INSERT: Kernel<SearchArgs> = Kernel::new("search", "search_insert");
static FIND: Kernel<SearchArgs> = Kernel::new("search", "search_find");

/// A vector with an index of its values.
pub struct Haystack {
    values: Tensor,
    table: Tensor,
}

impl Haystack {
    /// The elements are taken in c order.
    pub fn of(values: &Tensor) -> Result<Self> {
        ensure!(values.dtype != DType::Utf8, "cannot search {values}: it must hold numbers");
        ensure!(i32::try_from(values.len()).is_ok(), "cannot search {values}: it must have fewer than 2^31 elements");
        // A table that is at most half full keeps the probes short.
        let table = Tensor::zeros(DType::U32, &[2 * values.len() + 1])?;
        let haystack = Self { values: values.contiguous()?, table };
        let launch = Launch::new()?;
        let args = haystack.arguments(&launch, launch.update(&haystack.table)?)?;
        launch.submit(&INSERT, Grid::covering(values.len()), &args)?;
        Ok(haystack)
    }

    /// For each needle, the position of the first value that equals it, or else the number of values. They are INT32.
    pub fn first_positions(&self, needles: &Tensor) -> Result<Tensor> {
        let values = &self.values;
        ensure!(needles.dtype == values.dtype, "cannot look for {needles} in {values}: their types must be equal");
        let (needles, positions) = (needles.contiguous()?, Tensor::empty(DType::I32, &needles.shape)?);
        let launch = Launch::new()?;
        let args = SearchArgs {
            queries: Array::reading(&needles, &launch)?,
            positions: launch.overwrite(&positions)?,
            query_count: needles.len() as u64,
            ..self.arguments(&launch, launch.read(&self.table)?)?
        };
        launch.submit(&FIND, Grid::covering(needles.len()), &args).map(|()| positions.clone())
    }

    fn arguments(&self, launch: &Launch, table: u64) -> Result<SearchArgs> {
        Ok(SearchArgs {
            values: Array::reading(&self.values, launch)?,
            table,
            queries: Array::default(),
            positions: 0,
            query_count: 0,
            value_count: self.values.len() as u32,
            slots: self.table.len() as u32,
            is_real: self.values.dtype.is_float().into(),
        })
    }
}
