//! Updates by index. The updates of one element take effect in the order of their indices, so runs repeat exactly.

use super::index::{flatten_indices, gathered_shape, split_by_coordinates};
use super::iter_space::{Axis, IterSpace};
use super::launch::{Launch, PerType, common_type, copy_if_overlapping};
use super::sort;
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::scatter::{ClaimArgs, MAX_SUMMARIES, SUMMARY_BITS, ScatterArgs};
pub use crate::abi::scatter::{Outcome, Scatter};
use crate::abi::sort::{DIGIT_BITS, SHORT_SORT_TILE};
use crate::array::{DType, Layout, Shape, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::queue::MIN_LARGE;
use crate::{ensure, kernels};

const SCATTER: PerType<Kernel<ScatterArgs>> = kernels!("scatter", "scatter", PerType);
const SUMMARISE: PerType<Kernel<ScatterArgs>> = kernels!("scatter", "scatter_summary", PerType);
const CLAIM: Kernel<ClaimArgs> = Kernel::new("scatter", "scatter_claim");

/// A level of summaries with fewer blocks than this cannot save as much time as its launch takes.
const MIN_BLOCKS: usize = 16;
/// Large updates with rows this long are transposed first, if they lie across them.
const MIN_WIDE_ROW: usize = 16;
/// A table of winners has an entry for each row, so with more rows than this for each update a sort costs less.
const MAX_ROWS_PER_CLAIM: usize = 64;

/// Which row of a target each update goes to. Several scatters by the same indices can share one.
pub struct Routes {
    /// UINT32. They never fall, unless there are `winners`.
    keys: Tensor,
    /// The update of each key, if they have moved.
    positions: Option<Tensor>,
    /// See [`last_entries`].
    winners: Option<Tensor>,
}

impl Routes {
    /// For indices in any order. One that is not below `rows` is an error when `checked` is read.
    pub fn sorted(indices: &Tensor, rows: usize, checked: &Tensor) -> Result<Self> {
        Self::by_sorting(&Self::rising(indices, rows, checked)?.keys, rows)
    }

    /// The same for indices that are known never to fall.
    pub fn rising(indices: &Tensor, rows: usize, checked: &Tensor) -> Result<Self> {
        let keys = keys_of(&indices.unsqueeze(indices.rank())?, &[rows], checked)?;
        Ok(Self { keys, positions: None, winners: None })
    }

    /// The numbers of the updates, in the order of their rows.
    pub fn order(self) -> Result<Tensor> {
        self.positions.map_or_else(|| Tensor::sequence(DType::U32, self.keys.len(), 0, 1), Ok)
    }

    fn by_sorting(keys: &Tensor, rows: usize) -> Result<Self> {
        let (keys, positions) = sort::small_keys(keys, rows)?;
        Ok(Self { keys, positions: Some(positions), winners: None })
    }

    /// They are sorted only if that is quick, or the table of winners would be large.
    fn for_assignments(keys: Tensor, rows: usize) -> Result<Self> {
        let is_one_pass = keys.len() <= SHORT_SORT_TILE || rows < 1 << DIGIT_BITS;
        if is_one_pass || rows / MAX_ROWS_PER_CLAIM > keys.len() || i32::try_from(keys.len()).is_err() {
            return Self::by_sorting(&keys, rows);
        }
        Ok(Self { winners: Some(claim(&keys, rows)?), keys, positions: None })
    }
}

fn keys_of(coordinates: &Tensor, grid: &[usize], checked: &Tensor) -> Result<Tensor> {
    let fits = u32::try_from(grid.iter().product::<usize>()).is_ok();
    ensure!(fits, "cannot scatter into {checked}: there must be fewer than 2^32 places");
    flatten_indices(coordinates, grid, DType::U32, checked)?.flatten()
}

/// For each number below `rows`, where it is last among the indices, counted from 1, or else 0. They are INT32.
pub fn last_entries(indices: &Tensor, rows: usize, checked: &Tensor) -> Result<Tensor> {
    claim(&Routes::rising(indices, rows, checked)?.keys, rows)
}

fn claim(keys: &Tensor, rows: usize) -> Result<Tensor> {
    ensure!(i32::try_from(keys.len()).is_ok(), "there must be fewer than 2^31 indices, but there are {}", keys.len());
    let (launch, winners) = (Launch::new()?, Tensor::zeros(DType::I32, &[rows])?);
    let (entries, rows) = (keys.len() as u32, rows as u32);
    let args = ClaimArgs { keys: launch.read(keys)?, winners: launch.update(&winners)?, entries, rows };
    launch.submit(&CLAIM, Grid::covering(keys.len()), &args).map(|()| winners.clone())
}

impl Scatter {
    /// The opposite of a gather: `target[a, indices[i..], b]` is updated with `updates[a, i.., b]`, which is broadcast.
    pub fn along(self, target: &Tensor, axis: usize, indices: &Tensor, updates: &Tensor) -> Result<()> {
        let updates = updates.broadcast_to(&gathered_shape(target, axis, indices)?)?;
        let index_axes = axis..axis + indices.rank();
        let order: Vec<_> = index_axes.clone().chain(0..axis).chain(index_axes.end..updates.rank()).collect();
        self.at(&target.move_axis(axis, 0)?, &indices.unsqueeze(indices.rank())?, &updates.permute(&order)?)
    }

    /// The last axis of `coordinates` indexes the first axes of the target: `target[coordinates[i.., :], b]` is updated
    /// with `updates[i.., b]`, which is broadcast.
    pub fn at(self, target: &Tensor, coordinates: &Tensor, updates: &Tensor) -> Result<()> {
        let [list, grid, row] = split_by_coordinates(target, coordinates)?;
        let updates = copy_if_overlapping(updates, target)?.broadcast_to(&[list, row].concat())?;
        let keys = keys_of(coordinates, grid, target)?;
        if updates.is_empty() || target.is_empty() {
            return Ok(());
        }
        let rows = grid.iter().product();
        let list_of = |count: usize| [count].iter().chain(row).copied().collect::<Shape>();
        let updates = updates.reshape(&list_of(keys.len()))?;
        let routes = match self {
            Self::Assign => Routes::for_assignments(keys, rows)?,
            _ => Routes::by_sorting(&keys, rows)?,
        };
        target.update_as(&list_of(rows), |target| self.by(&routes, Outcome::Updated, target, &updates))
    }

    /// Whether several updates of a target of this type can be merged into one beforehand.
    fn merges(self, dtype: DType) -> bool {
        match self {
            Self::Add | Self::Subtract | Self::Multiply | Self::Minimum | Self::Maximum => true,
            // A product of divisors can overflow where the quotients do not, so it needs a wider type.
            Self::Divide => dtype.widened() == DType::F32,
            Self::Assign | Self::ReverseSubtract | Self::ReverseDivide => false,
        }
    }

    /// Updates the rows of `target` with those of `updates`, of which there is one for each index of the routes.
    pub fn by(self, routes: &Routes, outcome: Outcome, target: &Tensor, updates: &Tensor) -> Result<()> {
        let Routes { keys, positions, winners } = routes;
        let fits = target.rank() > 0 && updates.shape.split_first() == Some((&keys.len(), &target.shape[1..]));
        ensure!(fits, "cannot update {} rows of {target} with {updates}", keys.len());
        if updates.is_empty() || target.is_empty() {
            return Ok(());
        }
        // Neighbouring threads take neighbouring elements of a row, unless both arrays lie column by column.
        let lies_by_column = |array: &Tensor| array.fastest_first()[0] == 0;
        let by_column = lies_by_column(updates) && lies_by_column(target) && updates.len() > keys.len();
        let is_wide = updates.len() >= MIN_LARGE.max(MIN_WIDE_ROW * keys.len());
        let updates = &match is_wide && lies_by_column(updates) && !by_column {
            true => updates.contiguous()?,
            false => copy_if_overlapping(updates, target)?.into_owned(),
        };
        let compute_type = match common_type(target.dtype, updates.dtype) {
            DType::F32 if self == Self::Divide => DType::F64,
            common => common,
        };
        let row = Layout::new(compute_type, &target.shape[1..]);
        let columns = IterSpace::new(&row.shape, [&target.strides[1..], &updates.strides[1..], &row.strides, &[]]);

        let launch = Launch::new()?;
        let address = |list: &Option<Tensor>| list.as_ref().map_or(Ok(0), |list| launch.read(list));
        let mut args = ScatterArgs {
            offsets: IterSpace::new(&[], [&[]; 4]).offset_calculator(VEC_SIZE)?,
            updates: Array::reading(updates, &launch)?,
            keys: launch.read(keys)?,
            positions: address(positions)?,
            winners: address(winners)?,
            target: Array::updating(target, &launch)?,
            entries: keys.len() as u64,
            target_rows: target.shape[0] as u64,
            target_stride: target.strides[0] as i64,
            update_stride: updates.strides[0] as i64,
            row_length: row.len() as i64,
            summaries: [0; MAX_SUMMARIES],
            levels: 0,
            operation: self,
            outcome,
        };
        let submit = |kernels: &PerType<Kernel<ScatterArgs>>, rows: usize, mut args: ScatterArgs| {
            let mut space = columns.clone();
            let entries = Axis { size: rows, strides: [0, 0, 0, 1] };
            if by_column {
                // A thread's vector lies along the first axis, and must not span entries.
                space.axes.insert_from_slice(0, &[Axis { size: 1, strides: [0; 4] }, entries]);
            } else if rows > 1 {
                space.axes.push(entries);
            }
            space.for_each_launch(VEC_SIZE, |offsets| {
                args.offsets = offsets;
                launch.submit(kernels.get(compute_type), Grid::covering(offsets.count as usize), &args)
            })
        };

        let block_counts = (1..=MAX_SUMMARIES).map(|level| keys.len() >> (SUMMARY_BITS * level));
        let summaries = block_counts
            .take_while(|&blocks| self.merges(target.dtype) && blocks >= MIN_BLOCKS)
            .map(|blocks| Tensor::empty(compute_type, &[blocks, row.len()]))
            .collect::<Result<Vec<_>>>()?;
        for summary in &summaries {
            args.summaries[args.levels as usize] = launch.overwrite(summary)?;
            submit(&SUMMARISE, summary.shape[0], args)?;
            args.levels += 1;
        }
        submit(&SCATTER, keys.len(), args)
    }
}
