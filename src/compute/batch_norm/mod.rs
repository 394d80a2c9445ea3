//! Batch normalisation: `gain (x - mean) / sqrt(variance + epsilon) + offset`, with those four given for each channel.

mod rows;

pub use self::rows::sum_rows;
use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, copy_if_partially_overlapping, real_type};
use super::{Map, formula, mixed};
use crate::abi::batch_norm::{BatchNormArgs, PerChannel, SUMMARY_SIZE};
use crate::abi::common::{Array, VEC_SIZE};
use crate::array::{DType, Layout, Shape, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;
use crate::queue::MIN_LARGE;

type Kernels = PerReal<Kernel<BatchNormArgs>>;

/// Each summary is made in splits, which a second kernel merges.
const MOMENTS: [Kernels; 2] = [
    kernels!("batch_norm/strided", "batch_moments", PerReal),
    kernels!("batch_norm/strided", "batch_moments_finish", PerReal),
];
const SUMS: [Kernels; 2] = [
    kernels!("batch_norm/strided", "batch_sums", PerReal),
    kernels!("batch_norm/strided", "batch_sums_finish", PerReal),
];
const APPLY: Kernels = kernels!("batch_norm/strided", "batch_norm", PerReal);
const APPLY_GRADIENT: Kernels = kernels!("batch_norm/strided", "batch_norm_gradient", PerReal);

const THREADS: usize = Grid::THREADS as usize;
/// With fewer vectors, a thread spends more on its channel than on the elements.
const VECS_PER_THREAD: usize = 4;
/// A summary is split over blocks, at the price of a launch, only if each thread would have this many vectors.
const MIN_VECS_TO_SPLIT: usize = 16;
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// All that is given for each channel is a vector, in the c order of the channels' axes. A vector must not
/// overlap anything that is written.
pub struct BatchNorm<'a> {
    pub input: &'a Tensor,
    /// The axes whose coordinates tell channels apart, sorted.
    pub axes: &'a [usize],
    pub mean: &'a Tensor,
    pub variance: &'a Tensor,
    pub gain: Option<&'a Tensor>,
    pub epsilon: f64,
}

impl BatchNorm<'_> {
    /// Writes the mean and the variance of the batch, without Bessel's correction, and normalises by them.
    pub fn train(&self, offset: Option<&Tensor>, output: &Tensor) -> Result<()> {
        output.expect_shape("the output", &self.input.shape)?;
        if output.is_empty() {
            return [self.mean, self.variance].into_iter().try_for_each(|statistic| statistic.fill(f64::NAN));
        }
        mixed::layer(self.input, None, output, |input, _, output| {
            BatchNorm { input, ..*self }.measure_and_write(offset, output)
        })
    }

    fn measure_and_write(&self, offset: Option<&Tensor>, output: &Tensor) -> Result<()> {
        let launch = Launch::new()?;
        let mut args = self.arguments(&launch, self.input, None, self.input)?;
        args.mean = self.per_channel(Some(self.mean), 0.0, |mean| Array::writing(mean, &launch))?;
        args.variance = self.per_channel(Some(self.variance), 0.0, |variance| Array::writing(variance, &launch))?;
        let is_in_rows = self.is_in_rows(&[output])?;
        if !is_in_rows && !self.may_die_unread(output) {
            self.summarise(&launch, &MOMENTS, args)?;
            return self.write(offset, output);
        }
        let read = |vector, absent| self.per_channel(vector, absent, |vector| Array::reading(vector, &launch));
        (args.gain, args.offset) = (read(self.gain, 1.0)?, read(offset, 0.0)?);
        self.apply_as_map(&launch, args, output, |mut args| {
            if !is_in_rows {
                return self.summarise(&launch, &MOMENTS, args);
            }
            let grid = rows::grid(&launch, &mut args);
            self.summarise_in_splits(&launch, [&rows::MOMENTS, MOMENTS[1].get(self.dtype())], grid, args)
        })
    }

    pub fn apply(&self, offset: Option<&Tensor>, output: &Tensor) -> Result<()> {
        output.expect_shape("the output", &self.input.shape)?;
        if output.is_empty() {
            return Ok(());
        }
        mixed::layer(self.input, None, output, |input, _, output| BatchNorm { input, ..*self }.write(offset, output))
    }

    fn write(&self, offset: Option<&Tensor>, output: &Tensor) -> Result<()> {
        let (launch, input) = (Launch::new()?, copy_if_partially_overlapping(self.input, output)?);
        let read = |vector, absent| self.per_channel(vector, absent, |vector| Array::reading(vector, &launch));
        let mut args = self.arguments(&launch, &input, None, output)?;
        (args.mean, args.variance) = (read(Some(self.mean), 0.0)?, read(Some(self.variance), 1.0)?);
        (args.gain, args.offset) = (read(self.gain, 1.0)?, read(offset, 0.0)?);
        if self.may_die_unread(output) || self.is_in_rows(&[output])? {
            let grid = Grid::covering(self.channels());
            return self.apply_as_map(&launch, args, output, |args| launch.submit(&rows::COEFFICIENTS, grid, &args));
        }
        args.output = Array::writing(output, &launch)?;
        launch.submit(APPLY.get(self.dtype()), elementwise_grid(&args), &args)
    }

    /// A large array in a workspace is a layer's. Most likely an activation is all that will read it.
    fn may_die_unread(&self, output: &Tensor) -> bool {
        output.len() >= MIN_LARGE && output.storage().is_borrowed() && self.dtype() == DType::F32
    }

    /// As a map, normalising shares a launch with a residual sum and an activation, and its own result need not be
    /// stored. `prepare` launches what writes the coefficients.
    fn apply_as_map(
        &self,
        launch: &Launch,
        mut args: BatchNormArgs,
        output: &Tensor,
        prepare: impl FnOnce(BatchNormArgs) -> Result<()>,
    ) -> Result<()> {
        let coefficients = Tensor::empty(DType::F32, &[2, self.channels()])?;
        args.sums = launch.overwrite(&coefficients)?;
        prepare(args)?;
        let shape: Shape = output.reduced_shape(&output.other_axes(self.axes), true);
        let [slopes, levels] = [0, 1].map(|row| coefficients.select(0, row)?.reshape(&shape));
        Map::new(formula::MultiplyAdd).of(self.input).of(&slopes?).of(&levels?).write(output)
    }

    /// Writes the gradients of the input, the gain and the offset. It takes the mean and the variance to be those of
    /// the batch, and so to change with the input.
    pub fn backward(&self, gradient: &Tensor, result: &Tensor, sums: [Option<&Tensor>; 2]) -> Result<()> {
        gradient.expect_shape("the gradient", &self.input.shape)?;
        result.expect_shape("the output", &self.input.shape)?;
        if result.is_empty() {
            return sums.into_iter().flatten().try_for_each(|sums| sums.fill(0));
        }
        mixed::layer(self.input, Some(gradient), result, |input, rounded, result| {
            BatchNorm { input, ..*self }.write_gradients(rounded.unwrap_or(gradient), result, sums)
        })
    }

    fn write_gradients(&self, gradient: &Tensor, result: &Tensor, sums: [Option<&Tensor>; 2]) -> Result<()> {
        let [of_gain, of_offset] = sums;
        let launch = Launch::new()?;
        let (input, gradient) =
            (copy_if_partially_overlapping(self.input, result)?, copy_if_partially_overlapping(gradient, result)?);
        let read = |vector, absent| self.per_channel(vector, absent, |vector| Array::reading(vector, &launch));
        let write = |vector| self.per_channel(vector, 0.0, |vector| Array::writing(vector, &launch));
        let sums = Tensor::empty(self.dtype(), &[self.channels(), SUMMARY_SIZE])?;
        let mut args = self.arguments(&launch, &input, Some(&gradient), result)?;
        (args.mean, args.variance) = (read(Some(self.mean), 0.0)?, read(Some(self.variance), 1.0)?);
        (args.gain, args.gain_gradient, args.offset) = (read(self.gain, 1.0)?, write(of_gain)?, write(of_offset)?);
        (args.sums, args.output) = (launch.overwrite(&sums)?, Array::writing(result, &launch)?);
        if self.is_in_rows(&[&input, &gradient, result])? {
            let grid = rows::grid(&launch, &mut args);
            self.summarise_in_splits(&launch, [&rows::GRADIENT_SUMS, SUMS[1].get(self.dtype())], grid, args)?;
            return launch.submit(&rows::GRADIENT, grid, &args);
        }
        self.summarise(&launch, &SUMS, args)?;
        launch.submit(APPLY_GRADIENT.get(self.dtype()), elementwise_grid(&args), &args)
    }

    fn dtype(&self) -> DType {
        real_type(self.input.dtype)
    }

    fn channels(&self) -> usize {
        self.input.pick(self.axes).len()
    }

    fn per_channel(
        &self,
        vector: Option<&Tensor>,
        absent: f64,
        access: impl Fn(&Tensor) -> Result<Array>,
    ) -> Result<PerChannel> {
        let Some(vector) = vector else {
            return Ok(PerChannel { array: Array::constant(absent.into(), self.dtype()), stride: 0 });
        };
        vector.expect_shape("an array with a value for each channel", &[self.channels()])?;
        Ok(PerChannel { array: access(vector)?, stride: vector.strides[0] as i64 })
    }

    /// The kernel's arguments, apart from the per-channel vectors and the output's address.
    fn arguments(
        &self,
        launch: &Launch,
        input: &Tensor,
        gradient: Option<&Tensor>,
        output: &Layout,
    ) -> Result<BatchNormArgs> {
        let operands = [input.layout(), gradient.unwrap_or(input).layout(), output];
        let [x, g, z] = operands.map(|operand| operand.pick(self.axes));
        let numbers = Layout::new(DType::I64, &x.shape).strides;
        let channels = IterSpace::new(&x.shape, [&x.strides, &g.strides, &z.strides, &numbers]);
        let [x, g, z] = operands.map(|operand| operand.pick(&input.other_axes(self.axes)));
        let elements = IterSpace::new(&x.shape, [&x.strides, &g.strides, &z.strides]);

        // Neighbouring threads take neighbouring channels or vectors, whichever are closer in memory.
        let distance = |stride: i64| stride.unsigned_abs().wrapping_sub(1);
        let side_by_side = distance(channels.axes[0].strides[0]) < distance(elements.axes[0].strides[0]);
        let max_lanes = THREADS / if side_by_side { self.channels().next_power_of_two().min(Grid::WARP) } else { 1 };
        let lanes = elements.threads(VEC_SIZE).div_ceil(VECS_PER_THREAD).next_power_of_two().min(max_lanes);
        Ok(BatchNormArgs {
            channels: channels.offset_calculator(1)?,
            elements: elements.offset_calculator(VEC_SIZE)?,
            input: Array::reading(input, launch)?,
            gradient: gradient.map_or(Ok(Array::default()), |gradient| Array::reading(gradient, launch))?,
            output: Array::default(),
            mean: PerChannel::default(),
            variance: PerChannel::default(),
            gain: PerChannel::default(),
            offset: PerChannel::default(),
            gain_gradient: PerChannel::default(),
            partials: 0,
            sums: 0,
            count: x.len() as f64,
            epsilon: self.epsilon,
            lanes: lanes as u32,
            lane_step: if side_by_side { (THREADS / lanes) as u32 } else { 1 },
            splits: 1,
        })
    }

    fn summarise(&self, launch: &Launch, [summarise, finish]: &[Kernels; 2], args: BatchNormArgs) -> Result<()> {
        let enough_blocks = BLOCKS_PER_MULTIPROCESSOR * launch.queue.device.multiprocessors;
        let (blocks, vecs) = blocks_and_vecs(&args);
        let splits =
            if vecs < MIN_VECS_TO_SPLIT { 1 } else { (enough_blocks / blocks).clamp(1, vecs / VECS_PER_THREAD) };
        let grid = Grid { blocks: [blocks, splits, 1], threads: Grid::THREADS };
        if splits == 1 {
            return launch.submit(summarise.get(self.dtype()), grid, &args);
        }
        self.summarise_in_splits(launch, [summarise, finish].map(|kernels| kernels.get(self.dtype())), grid, args)
    }

    /// The splits are the grid's blocks along y.
    fn summarise_in_splits(
        &self,
        launch: &Launch,
        [summarise, finish]: [&Kernel<BatchNormArgs>; 2],
        grid: Grid,
        mut args: BatchNormArgs,
    ) -> Result<()> {
        let partials = Tensor::empty(self.dtype(), &[self.channels(), grid.blocks[1], SUMMARY_SIZE])?;
        (args.partials, args.splits) = (launch.overwrite(&partials)?, grid.blocks[1] as u32);
        launch.submit(summarise, grid, &args)?;
        launch.submit(finish, Grid::covering(self.channels() * Grid::WARP), &args)
    }
}

/// The blocks that cover the channels once, and the vectors that each thread would then have.
fn blocks_and_vecs(args: &BatchNormArgs) -> (usize, usize) {
    let blocks = args.channels.count.div_ceil(Grid::THREADS / args.lanes);
    (blocks as usize, args.elements.count.div_ceil(args.lanes) as usize)
}

fn elementwise_grid(args: &BatchNormArgs) -> Grid {
    let (blocks, vecs) = blocks_and_vecs(args);
    Grid { blocks: [blocks, vecs.div_ceil(VECS_PER_THREAD).min(u16::MAX.into()), 1], threads: Grid::THREADS }
}
