//! Updates by index. The updates of one element take effect in the order of their indices, so runs repeat exactly.

use super::index::{flatten_indices, gathered_shape, split_by_coordinates};
use super::iter_space::{Axis, IterSpace};
use super::launch::{Launch, PerType, common_type, copy_if_overlapping};
use super::sort;
use crate::abi::common::{Array, VEC_SIZE};
pub use crate::abi::scatter::Scatter;
use crate::abi::scatter::{MAX_SUMMARIES, SUMMARY_BITS, ScatterArgs};
use crate::array::{DType, Layout, Shape, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const SCATTER: PerType<Kernel<ScatterArgs>> = kernels!("scatter", "scatter", PerType);
const SUMMARISE: PerType<Kernel<ScatterArgs>> = kernels!("scatter", "scatter_summary", PerType);

/// A level of summaries with fewer blocks than this cannot save as much time as its launch takes.
const MIN_BLOCKS: usize = 4;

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
        let rows: usize = grid.iter().product();
        ensure!(u32::try_from(rows).is_ok(), "cannot scatter into {target}: there must be fewer than 2^32 places");
        let keys = flatten_indices(coordinates, grid, DType::U32, target)?.flatten()?;
        if updates.is_empty() || target.is_empty() {
            return Ok(());
        }
        let (keys, positions) = sort::small_keys(&keys, rows)?;
        let list_of = |count: usize| [count].iter().chain(row).copied().collect::<Shape>();
        let updates = updates.reshape(&list_of(keys.len()))?;
        target.update_as(&list_of(rows), |target| self.launch(target, &keys, &positions, &updates))
    }

    /// Whether several updates can be merged into one beforehand.
    fn merges(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Minimum | Self::Maximum)
    }

    /// Row `keys[i]` of the target is updated with row `positions[i]` of the updates.
    fn launch(self, target: &Tensor, keys: &Tensor, positions: &Tensor, updates: &Tensor) -> Result<()> {
        let compute_type = common_type(target.dtype, updates.dtype);
        let row = Layout::new(compute_type, &target.shape[1..]);
        let columns = IterSpace::new(&row.shape, [&target.strides[1..], &updates.strides[1..], &row.strides, &[]]);

        let launch = Launch::new()?;
        let mut args = ScatterArgs {
            offsets: IterSpace::new(&[], [&[]; 4]).offset_calculator(VEC_SIZE)?,
            updates: Array::reading(updates, &launch)?,
            keys: launch.read(keys)?,
            positions: launch.read(positions)?,
            target: Array::updating(target, &launch)?,
            entries: keys.len() as u64,
            target_rows: target.shape[0] as u64,
            target_stride: target.strides[0] as i64,
            update_stride: updates.strides[0] as i64,
            row_length: row.len() as i64,
            summaries: [0; MAX_SUMMARIES],
            levels: 0,
            operation: self,
        };
        let submit = |kernels: &PerType<Kernel<ScatterArgs>>, rows: usize, mut args: ScatterArgs| {
            let mut space = columns.clone();
            space.axes.extend((rows > 1).then_some(Axis { size: rows, strides: [0, 0, 0, 1] }));
            space.for_each_launch(VEC_SIZE, |offsets| {
                args.offsets = offsets;
                launch.submit(kernels.get(compute_type), Grid::covering(offsets.count as usize), &args)
            })
        };

        let block_counts = (1..=MAX_SUMMARIES).map(|level| keys.len() >> (SUMMARY_BITS * level));
        let summaries = block_counts
            .take_while(|&blocks| self.merges() && blocks >= MIN_BLOCKS)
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
