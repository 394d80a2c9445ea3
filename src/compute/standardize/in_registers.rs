//! The route for groups that are contiguous rows, and fit in a block's registers.

use super::{Gradients, Standardize};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::rows::{ROW_VECS, RowNormArgs, Rows};
use crate::array::{DType, Tensor};
use crate::compute::launch::{Launch, copy_if_overlapping, copy_if_partially_overlapping};
use crate::compute::rows::{add_partials, even_parts};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;

const FORWARD: Kernel<RowNormArgs> = Kernel::new("rows/norm", "row_norm");
const BACKWARD: Kernel<RowNormArgs> = Kernel::new("rows/norm", "row_norm_gradients");

const THREADS: usize = Grid::THREADS as usize;
const MAX_WIDTH: usize = THREADS * ROW_VECS * VEC_SIZE;
/// As many blocks of the backward kernel as fit at once. Each leaves partial sums.
const BLOCKS_PER_MULTIPROCESSOR: usize = 2;

pub(super) struct InRegisters<'a> {
    norm: &'a Standardize<'a>,
    width: usize,
}

impl<'a> InRegisters<'a> {
    /// `None` unless the route suits. The arrays have the shape of x, and the vectors that of the gain.
    pub fn of(
        norm: &'a Standardize<'a>,
        arrays: impl IntoIterator<Item = &'a Tensor>,
        vectors: impl IntoIterator<Item = &'a Tensor>,
    ) -> Option<Self> {
        let Standardize { x, axes, gain, .. } = *norm;
        let (leading, width) = (x.rank() - axes.len(), x.pick(axes).len());
        let is_row = |vector: &Tensor| vector.len() == width && Rows::suit(vector, width);
        let suits = width <= MAX_WIDTH
            && axes.iter().all(|&axis| axis >= leading)
            && [x].into_iter().chain(arrays).all(|array| Rows::suit(array, width))
            && gain.is_none_or(|gain| gain.shape.ends_with(&x.shape[leading..]))
            && gain.into_iter().chain(vectors).all(is_row);
        suits.then_some(Self { norm, width })
    }

    pub fn forward(&self, bias: Option<&Tensor>, results: &[Tensor]) -> Result<()> {
        self.launch(&FORWARD, self.pieces(), bias, results, None)
    }

    pub fn backward(&self, gradient: &Tensor, gradients: &Gradients) -> Result<()> {
        let totals = gradients.totals();
        if totals.iter().all(Option::is_none) {
            return self.launch(&BACKWARD, self.pieces(), Some(gradient), gradients.x, None);
        }
        let blocks = even_parts(self.pieces(), BLOCKS_PER_MULTIPROCESSOR * device::current()?.multiprocessors);
        let partials = Tensor::empty(DType::F32, &[totals.len(), blocks, self.width])?;
        self.launch(&BACKWARD, blocks, Some(gradient), gradients.x, Some(&partials))?;
        add_partials(&partials, &totals)
    }

    fn rows(&self) -> usize {
        self.norm.x.len() / self.width
    }

    fn lanes(&self) -> usize {
        self.width.div_ceil(ROW_VECS * VEC_SIZE).next_power_of_two()
    }

    /// Each is the rows that a block takes at a time.
    fn pieces(&self) -> usize {
        self.rows().div_ceil(THREADS / self.lanes())
    }

    fn launch(
        &self,
        kernel: &Kernel<RowNormArgs>,
        blocks: usize,
        other: Option<&Tensor>,
        results: &[Tensor],
        partials: Option<&Tensor>,
    ) -> Result<()> {
        let Standardize { x, gain, epsilon, .. } = *self.norm;
        // A thread reads its part of a row before it writes that, but every row reads the gain and the bias.
        let apart = |input: &Tensor| {
            let copy = if input.len() == x.len() { copy_if_partially_overlapping } else { copy_if_overlapping };
            results.iter().try_fold(input.clone(), |input, result| Ok(copy(&input, result)?.into_owned()))
        };
        let [x, gain, other]: [Result<_>; 3] = [Some(x), gain, other].map(|input| input.map(apart).transpose());
        let (x, gain, other, launch) = (x?, gain?, other?, Launch::new()?);
        let read = |input: &Option<Tensor>| Rows::of(input.as_ref(), self.width, Array::reading, &launch);
        let write = |index| Rows::of(results.get(index), self.width, Array::writing, &launch);
        let args = RowNormArgs {
            x: read(&x)?,
            gain: read(&gain)?,
            other: read(&other)?,
            results: [write(0)?, write(1)?],
            partials: partials.map_or(Ok(0), |partials| launch.overwrite(partials))?,
            rows: self.rows() as u32,
            width: self.width as u32,
            lanes: self.lanes() as u32,
            epsilon: epsilon.unwrap_or(-1.0) as f32,
        };
        launch.submit(kernel, Grid::of_blocks(blocks), &args)
    }
}
