//! Stable sorts along an axis. NaN counts as greater than every number, and the two zeros as equal.

use super::launch::{Launch, PerSize};
use super::scan::Scan;
use crate::abi::sort::{DIGIT_BITS, Entries, Ranking, SHORT_SORT_TILE, SORT_TILE, SortArgs};
use crate::array::{DType, Scalar, Tensor};
use crate::device::{Address, Grid, Kernel};
use crate::error::{Error, Result};
use crate::{ensure, kernels};

const SHORT: PerSize<Kernel<SortArgs>> = kernels!("sort/short", "sort_short", PerSize);
const COUNT: PerSize<Kernel<SortArgs>> = kernels!("sort/radix", "radix_count", PerSize);
const MOVE: PerSize<Kernel<SortArgs>> = kernels!("sort/radix", "radix_move", PerSize);
const SELECT: PerSize<Kernel<SortArgs>> = kernels!("sort/select", "select_first", PerSize);

/// A round of selection that keeps more of each tile than this gains too little over sorting everything.
const MAX_SELECTED: usize = SORT_TILE / 2;
/// Selection gives each row a block, so shorter rows than this are quicker to sort whole.
const MAX_UNSELECTED: usize = 256;

/// An order to sort in. The results are new tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Ascending,
    Descending,
}

/// Sorted values, and the INT64 position along the axis that each came from.
pub struct Sorted {
    pub values: Tensor,
    pub positions: Tensor,
}

impl Sort {
    pub fn values(self, input: &Tensor, axis: usize) -> Result<Tensor> {
        let sorted = Rows::along(input, axis, self, false)?.sorted(8 * input.dtype.size())?;
        sorted.keys.move_axis(input.rank() - 1, axis)
    }

    pub fn with_positions(self, input: &Tensor, axis: usize) -> Result<Sorted> {
        self.first(input, axis, input.shape.get(axis).copied().unwrap_or(0))
    }

    /// The start of [`Sort::with_positions`], `count` long, without sorting the rest.
    pub fn first(self, input: &Tensor, axis: usize, count: usize) -> Result<Sorted> {
        let mut rows = Rows::along(input, axis, self, true)?;
        ensure!(count <= rows.length(), "cannot take {count} elements along axis {axis} of {input}");
        while (1..=MAX_SELECTED).contains(&count) && rows.length() > count.max(MAX_UNSELECTED) {
            rows = rows.selected(count)?;
        }
        let (values, positions) = rows.sorted(8 * input.dtype.size())?.into_parts()?;
        let last = input.rank() - 1;
        let restore = |rows: Tensor| rows.narrow(last, 0, count)?.move_axis(last, axis);
        Ok(Sorted { values: restore(values)?, positions: restore(positions)?.cast(DType::I64)? })
    }

    fn ranking(self, dtype: DType) -> Ranking {
        let top_bit = 1 << (8 * dtype.size() - 1);
        Ranking {
            sign: if dtype.is_unsigned() { 0 } else { top_bit },
            infinity: if dtype.is_float() { Scalar::Real(f64::INFINITY).bits(dtype) } else { 0 },
            inversion: if self == Self::Descending { top_bit | (top_bit - 1) } else { 0 },
        }
    }
}

/// Sorts a vector of UINT32 keys of which none is above `highest`. Gives the keys and their UINT32 positions.
pub(super) fn small_keys(keys: &Tensor, highest: usize) -> Result<(Tensor, Tensor)> {
    Rows::along(keys, 0, Sort::Ascending, true)?.sorted(highest.max(1).ilog2() as usize + 1)?.into_parts()
}

/// Contiguous keys on their way to being sorted along the last axis.
struct Rows {
    keys: Tensor,
    /// Made when the keys first move, and only if they are `tracked`.
    positions: Option<Tensor>,
    tracked: bool,
    ranking: Ranking,
}

impl Rows {
    fn along(input: &Tensor, axis: usize, order: Sort, tracked: bool) -> Result<Self> {
        ensure!(input.dtype != DType::Utf8, "cannot sort {input}: only numbers have an order");
        ensure!(axis < input.rank(), "{input} has no axis {axis}");
        ensure!(u32::try_from(input.shape[axis]).is_ok(), "cannot sort {input}: a row must be shorter than 2^32");
        let keys = input.move_axis(axis, input.rank() - 1)?.contiguous()?;
        Ok(Self { keys, positions: None, tracked, ranking: order.ranking(input.dtype) })
    }

    fn into_parts(self) -> Result<(Tensor, Tensor)> {
        Ok((self.keys, self.positions.ok_or_else(|| Error::Internal("a sort did not track positions".into()))?))
    }

    fn length(&self) -> usize {
        self.keys.shape[self.keys.rank() - 1]
    }

    fn count(&self) -> usize {
        self.keys.len() / self.length().max(1)
    }

    fn tiles(&self) -> usize {
        self.length().div_ceil(SORT_TILE)
    }

    /// Allocates the same number of rows, each of this length.
    fn blank(&self, length: usize) -> Result<Self> {
        let mut shape = self.keys.shape.clone();
        shape[self.keys.rank() - 1] = length;
        let positions = self.tracked.then(|| Tensor::empty(DType::U32, &shape)).transpose()?;
        Ok(Self { keys: Tensor::empty(self.keys.dtype, &shape)?, positions, ..*self })
    }

    fn arguments(&self, target: &Self, launch: &Launch) -> Result<SortArgs> {
        let entries = |rows: &Self, access: fn(&Launch, &Tensor) -> Result<Address>| -> Result<Entries> {
            let positions = rows.positions.as_ref().map_or(Ok(0), |positions| access(launch, positions))?;
            Ok(Entries { keys: access(launch, &rows.keys)?, positions, length: rows.length() as u64 })
        };
        Ok(SortArgs {
            source: entries(self, Launch::read)?,
            target: entries(target, Launch::overwrite)?,
            ranking: self.ranking,
            rows: self.count() as u64,
            table: 0,
            tiles: self.tiles() as u32,
            shift: 0,
            kept: 0,
        })
    }

    /// The ranks of the keys must differ in their lowest `bits` alone.
    fn sorted(self, bits: usize) -> Result<Self> {
        if self.length() > SHORT_SORT_TILE {
            return (0..bits).step_by(DIGIT_BITS).try_fold(self, |rows, shift| rows.sorted_by_digit(shift));
        }
        let (launch, target) = (Launch::new()?, self.blank(self.length())?);
        let shift = self.length().next_power_of_two().ilog2();
        let grid = Grid::of_blocks(self.count().div_ceil(SHORT_SORT_TILE >> shift));
        launch.submit(SHORT.get(self.keys.dtype), grid, &SortArgs { shift, ..self.arguments(&target, &launch)? })?;
        Ok(target)
    }

    fn sorted_by_digit(&self, shift: usize) -> Result<Self> {
        let (launch, target) = (Launch::new()?, self.blank(self.length())?);
        // The kernels read these as unsigned, so a sum may wrap.
        let table = Tensor::empty(DType::I32, &[self.count(), self.tiles() << DIGIT_BITS])?;
        let args =
            SortArgs { table: launch.overwrite(&table)?, shift: shift as u32, ..self.arguments(&target, &launch)? };
        let grid = Grid::of_blocks(self.count() * self.tiles());
        launch.submit(COUNT.get(self.keys.dtype), grid, &args)?;
        Scan::SUM.exclusive(true).write(&table, 1, &table)?;
        launch.submit(MOVE.get(self.keys.dtype), grid, &args)?;
        Ok(target)
    }

    /// Of each tile, the `kept` keys that would sort first, in their present order.
    fn selected(&self, kept: usize) -> Result<Self> {
        let length = self.length() / SORT_TILE * kept + kept.min(self.length() % SORT_TILE);
        let (launch, target) = (Launch::new()?, self.blank(length)?);
        let args = SortArgs { kept: kept as u32, ..self.arguments(&target, &launch)? };
        launch.submit(SELECT.get(self.keys.dtype), Grid::of_blocks(self.count() * self.tiles()), &args)?;
        Ok(target)
    }
}
