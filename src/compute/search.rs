//! Finds values in a vector. Positions are INT32.

use super::launch::{Launch, PerReal, common_type};
use crate::abi::common::Array;
use crate::abi::search::SearchArgs;
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

static INSERT: Kernel<SearchArgs> = Kernel::new("search", "search_insert");
static FIND: Kernel<SearchArgs> = Kernel::new("search", "search_find");
static SORTED: PerReal<Kernel<SearchArgs>> = kernels!("search", "search_sorted", PerReal);

/// A vector with a hash table of its values. The two zeros are equal, and NaN equals nothing.
pub struct Haystack {
    values: Tensor,
    table: Tensor,
}

impl Haystack {
    /// The elements are taken in c order.
    pub fn of(values: &Tensor) -> Result<Self> {
        let values = searchable(values)?;
        // A table that is at most half full keeps the probes short.
        let (launch, table) = (Launch::new()?, Tensor::zeros(DType::U32, &[2 * values.len() + 1])?);
        let args = SearchArgs { table: launch.update(&table)?, slots: table.len() as u32, ..among(&values, &launch)? };
        launch.submit(&INSERT, Grid::covering(values.len()), &args)?;
        Ok(Self { values, table })
    }

    /// For each needle, the position of the first value that equals it, or else the number of values.
    pub fn first_positions(&self, needles: &Tensor) -> Result<Tensor> {
        let Self { values, table } = self;
        ensure!(needles.dtype == values.dtype, "cannot look for {needles} in {values}: their types must be equal");
        let (needles, launch) = (needles.contiguous()?, Launch::new()?);
        let args = SearchArgs { table: launch.read(table)?, slots: table.len() as u32, ..among(values, &launch)? };
        look_up(&FIND, &needles, &launch, args)
    }
}

/// NumPy's `searchsorted`, for floats: how many of the rising values are below each needle.
pub fn count_below(values: &Tensor, needles: &Tensor) -> Result<Tensor> {
    let (values, needles, launch) = (searchable(values)?, needles.contiguous()?, Launch::new()?);
    let kernel = SORTED.get(common_type(values.dtype, needles.dtype));
    look_up(kernel, &needles, &launch, among(&values, &launch)?)
}

fn searchable(values: &Tensor) -> Result<Tensor> {
    ensure!(values.dtype != DType::Utf8, "cannot search {values}: it must hold numbers");
    ensure!(i32::try_from(values.len()).is_ok(), "cannot search {values}: it must have fewer than 2^31 elements");
    values.contiguous()
}

fn among(values: &Tensor, launch: &Launch) -> Result<SearchArgs> {
    let (value_count, is_real) = (values.len() as u32, values.dtype.is_float().into());
    Ok(SearchArgs { values: Array::reading(values, launch)?, value_count, is_real, ..SearchArgs::default() })
}

fn look_up(kernel: &Kernel<SearchArgs>, needles: &Tensor, launch: &Launch, args: SearchArgs) -> Result<Tensor> {
    let positions = Tensor::empty(DType::I32, &needles.shape)?;
    let args = SearchArgs {
        queries: Array::reading(needles, launch)?,
        positions: launch.overwrite(&positions)?,
        query_count: needles.len() as u64,
        ..args
    };
    launch.submit(kernel, Grid::covering(needles.len()), &args)?;
    Ok(positions)
}
