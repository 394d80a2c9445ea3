//! Running sums and products along an axis. The order of the operations depends on the shape and strides alone.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerType, common_type, copy_if_partially_overlapping};
use crate::abi::common::{Array, OffsetCalculator};
use crate::abi::scan::ScanArgs;
use crate::array::Tensor;
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

/// A kind of worker, with the kernels in which each such worker scans one chunk of a line.
struct Worker {
    kernels: PerType<Kernel<ScanArgs>>,
    threads: usize,
    /// This many fill a large GPU.
    enough: usize,
    /// A whole number of the kernel's steps, as every chunk but the last must be.
    shortest_chunk: usize,
}

static THREAD: Worker =
    Worker { kernels: kernels!("scan", "scan_by_thread", PerType), threads: 1, enough: 1 << 16, shortest_chunk: 64 };
static WARP: Worker =
    Worker { kernels: kernels!("scan", "scan_by_warp", PerType), threads: 32, enough: 1 << 12, shortest_chunk: 4096 };

/// A line shorter than this would leave most of a warp idle.
const MIN_WARP_LINE: usize = 48;

impl Worker {
    /// Cutting lines costs a second read of the input, so it is done only if they are too few.
    fn chunk_length(&self, lines: usize, length: usize) -> usize {
        let chunks = if lines >= self.enough { 1 } else { 4 * self.enough / lines };
        length.div_ceil(chunks).next_multiple_of(self.shortest_chunk)
    }
}

/// A scan: `Scan::SUM.exclusive(true).run(&counts, 0)` gives where each of several lists starts.
#[derive(Clone, Copy)]
pub struct Scan {
    multiplies: bool,
    exclusive: bool,
    reverse: bool,
}

impl Scan {
    pub const SUM: Self = Self { multiplies: false, exclusive: false, reverse: false };
    pub const PRODUCT: Self = Self { multiplies: true, ..Self::SUM };

    /// Whether each result leaves out the element at its own position.
    pub const fn exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }

    /// Whether to run from the end of the axis to its start.
    pub const fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }

    /// A new tensor of the input's type.
    pub fn run(self, input: &Tensor, axis: usize) -> Result<Tensor> {
        let output = Tensor::allocate(input.arranged_alike(input.dtype))?;
        self.write(input, axis, &output)?;
        Ok(output)
    }

    pub fn write(self, input: &Tensor, axis: usize, output: &Tensor) -> Result<()> {
        ensure!(axis < input.rank(), "{input} has no axis {axis}");
        output.expect_shape("the output", &input.shape)?;
        if output.is_empty() {
            return Ok(());
        }
        if self.reverse {
            return self.reverse(false).write(&input.flip(axis)?, axis, &output.flip(axis)?);
        }
        let input = copy_if_partially_overlapping(input, output)?;
        let others = input.other_axes(&[axis]);
        let (from, to) = (input.pick(&others), output.pick(&others));
        IterSpace::new(&from.shape, [&from.strides, &to.strides])
            .for_each_launch(1, |lines| self.launch(lines, &input, axis, output))
    }

    fn launch(self, lines: OffsetCalculator<2>, input: &Tensor, axis: usize, output: &Tensor) -> Result<()> {
        let (count, length) = (lines.count as usize, input.shape[axis]);
        let worker = if input.fastest_first()[0] == axis && length >= MIN_WARP_LINE { &WARP } else { &THREAD };
        let chunk_length = worker.chunk_length(count, length);
        let chunks = length.div_ceil(chunk_length);
        let compute_type = common_type(input.dtype, output.dtype);
        let (kernel, grid) = (worker.kernels.get(compute_type), Grid::covering(chunks * count * worker.threads));

        let launch = Launch::new()?;
        let mut args = ScanArgs {
            lines,
            input: Array::reading(input, &launch)?,
            output: Array::writing(output, &launch)?,
            carries: 0,
            length: length as i64,
            chunk_length: chunk_length as i64,
            input_stride: input.strides[axis] as i64,
            output_stride: output.strides[axis] as i64,
            workers: (chunks * count) as u32,
            totals_only: 0,
            multiplies: self.multiplies.into(),
            exclusive: self.exclusive.into(),
        };
        let carries = (chunks > 1).then(|| Tensor::empty(compute_type, &[chunks, count])).transpose()?;
        if let Some(carries) = &carries {
            args.carries = launch.overwrite(carries)?;
            launch.submit(kernel, grid, &ScanArgs { totals_only: 1, ..args })?;
            self.exclusive(true).write(carries, 0, carries)?;
        }
        launch.submit(kernel, grid, &args)
    }
}
