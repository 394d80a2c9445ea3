//! Reductions over any set of axes.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, PerType, common_type, copy_if_overlapping, real_type};
use crate::abi::common::{Array, Type, VEC_SIZE};
use crate::abi::fused::FusedReduceArgs;
use crate::abi::reduce::{Fold, ReduceArgs, Term};
use crate::array::{Axes, DType, Layout, Order, Tensor};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;
use crate::queue::{self, AddressRange, FusedReduction, MIN_LARGE, View};

const THREADS: usize = Grid::THREADS as usize;
const MAX_ACCUMULATOR_BYTES: usize = 24;
/// An output is split over blocks, at the price of a second launch, only if each thread would have this many loads...
const MIN_LOADS_TO_SPLIT: usize = 32;
/// ...or this many, while most multiprocessors would be idle.
const MIN_LOADS_TO_SPLIT_IF_IDLE: usize = 8;
/// Once that price is paid, the splits can be this short. Each load of a small reduction is a wait for memory.
const MIN_LOADS_ONCE_SPLIT: usize = 2;
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// With fewer rows, storing the totals of the joined ones would cost more than whole vectors save.
const MIN_ROWS_TO_JOIN: usize = 64;

struct Kernels {
    rows: Kernel<ReduceArgs>,
    columns: Kernel<ReduceArgs>,
    finish: Kernel<ReduceArgs>,
}

macro_rules! reduce_kernels {
    ($name:literal: $($type:literal)+) => {
        [$(Kernels {
            rows: Kernel::new(concat!("reduce/", $name), concat!($name, "_", $type, "_rows")),
            columns: Kernel::new(concat!("reduce/", $name), concat!($name, "_", $type, "_columns")),
            finish: Kernel::new(concat!("reduce/", $name), concat!($name, "_", $type, "_finish")),
        }),+]
    };
}

static TOTAL: PerType<Kernels> = PerType(reduce_kernels!("total": "f32" "f64" "i64" "u64"));
static POSITION: PerType<Kernels> = PerType(reduce_kernels!("position": "f32" "f64" "i64" "u64"));
static DEVIATION: PerReal<Kernels> = PerReal(reduce_kernels!("deviation": "f32" "f64"));

/// Along rows, and along columns.
static FUSED: [Kernel<FusedReduceArgs>; 2] =
    [Kernel::new("fused/reduce", "fused_total_rows"), Kernel::new("fused/reduce", "fused_total_columns")];

/// A reduction: `Reduce::new(Fold::Sum).of(Term::Square).root().run(&x, &[1], false)` is the norm of each row.
#[derive(Clone, Copy)]
pub struct Reduce {
    fold: Fold,
    term: Term,
    /// The result is divided by the number of terms less this.
    correction: Option<usize>,
    take_root: bool,
    keeps_input: bool,
}

impl Reduce {
    pub const fn new(fold: Fold) -> Self {
        Self { fold, term: Term::Value, correction: None, take_root: false, keeps_input: false }
    }

    pub const fn of(self, term: Term) -> Self {
        Self { term, ..self }
    }

    /// Divides by the number of terms.
    pub const fn mean(self) -> Self {
        Self { correction: Some(0), ..self }
    }

    /// The variance, of a sample if `unbiased`.
    pub const fn variance(unbiased: bool) -> Self {
        Self { correction: Some(unbiased as usize), ..Self::new(Fold::Deviation) }
    }

    /// Ends with a square root.
    pub const fn root(self) -> Self {
        Self { take_root: true, ..self }
    }

    /// Says that the input will be read again. If the reduction computes it, then it also stores it.
    pub const fn keeping_input(self) -> Self {
        Self { keeps_input: true, ..self }
    }

    fn gives_index(self) -> bool {
        matches!(self.fold, Fold::ArgMax | Fold::ArgMin | Fold::First | Fold::Last)
    }

    /// Whether its results for parts of the terms can be folded again.
    fn is_total(self) -> bool {
        matches!(self.fold, Fold::Sum | Fold::Product | Fold::Max | Fold::Min)
    }

    fn gives_real(self) -> bool {
        self.correction.is_some() || self.take_root
    }

    fn counts(self) -> bool {
        self.fold == Fold::Sum && matches!(self.term, Term::NonZero | Term::Zero) && !self.gives_real()
    }

    /// A new tensor. `axes` are reduced; an empty list reduces nothing.
    pub fn run(self, input: &Tensor, axes: &[usize], keep_axes: bool) -> Result<Tensor> {
        let dtype = match input.dtype {
            _ if self.gives_index() || self.counts() => DType::I64,
            dtype if self.gives_real() => dtype.floating(),
            dtype => dtype,
        };
        let output = Tensor::empty(dtype, &input.reduced_shape(axes, keep_axes))?;
        self.write(input, axes, &output)?;
        Ok(output)
    }

    /// The output may have any shape of the right length. Its elements are taken in c order.
    pub fn write(self, input: &Tensor, axes: &[usize], output: &Tensor) -> Result<()> {
        // A count in floating point would stop being exact at 2^24.
        if self.counts() && input.dtype.is_float() {
            return self.write_pairs(&input.cast(DType::Bool)?, None, axes, output);
        }
        self.write_pairs(input, None, axes, output)
    }

    /// For a term of two operands. `y` is broadcast to the shape of `x`.
    pub fn write_pairs(self, x: &Tensor, y: Option<&Tensor>, axes: &[usize], output: &Tensor) -> Result<()> {
        ensure!(axes.iter().all(|&axis| axis < x.rank()), "cannot reduce {x} over axes {axes:?}");
        let shape = x.reduced_shape(axes, false);
        ensure!(
            output.len() == shape.iter().product::<usize>(),
            "reducing {x} over axes {axes:?} gives shape {shape:?}, but the output is {output}"
        );
        let is_extreme = matches!(self.fold, Fold::ArgMax | Fold::ArgMin);
        ensure!(!is_extreme || output.is_empty() || !x.is_empty(), "{x} has no elements along axes {axes:?}");

        let Some(target) = output.reshaped_view(&shape)? else {
            let result = Tensor::empty(output.dtype, &output.shape)?;
            self.write_pairs(x, y, axes, &result)?;
            return output.assign(&result);
        };
        let inlined = if x.is_deferred() && !self.keeps_input { x.inlined(&queue::current()?)? } else { None };
        let x = inlined.as_ref().unwrap_or(x);
        let (x, y) = (
            copy_if_overlapping(x, output)?,
            y.map(|y| copy_if_overlapping(y, output)?.broadcast_to(&x.shape)).transpose()?,
        );
        let plan = ReduceConfig::new(&x, y.as_ref(), axes, &target);
        let terms = x.len() / target.len().max(1);
        if y.is_none()
            && let Some(wide) = self.in_whole_vecs(&plan, &x, axes, terms)?
        {
            let parts = Tensor::empty(self.compute_type(&x, None, output), &wide.shape[1..])?;
            Self { correction: None, take_root: false, ..self }.write(&wide, &[0], &parts)?;
            let parts = parts.reshape(&[&[parts.len() / target.len()], &shape[..]].concat())?;
            let plan = ReduceConfig::new(&parts, None, &[0], &target);
            return self.of(Term::Value).launch(&plan, &parts, None, terms, &target);
        }
        if plan.kept.fits_one_launch(VEC_SIZE) && plan.reduced.fits_one_launch(VEC_SIZE) {
            return self.launch(&plan, &x, y.as_ref(), terms, &target);
        }
        // Too many scattered axes: gather the kept ones and the reduced ones into one each.
        let order: Axes = x.other_axes(axes).into_iter().chain(axes.iter().copied()).collect();
        let matrix = |tensor: &Tensor| tensor.permute(&order)?.reshape(&[target.len(), terms]);
        let (x, y, result) =
            (matrix(&x)?, y.as_ref().map(matrix).transpose()?, Tensor::empty(output.dtype, &[target.len()])?);
        self.launch(&ReduceConfig::new(&x, y.as_ref(), &[1], &result), &x, y.as_ref(), terms, &result)?;
        target.assign(&result.reshape(&shape)?)
    }

    /// A large matrix to be totalled down its columns, with two or four rows as one, if only that makes its rows whole
    /// vectors. Those are read faster, and can be computed in the same launch.
    fn in_whole_vecs(self, plan: &ReduceConfig, x: &Tensor, axes: &[usize], rows: usize) -> Result<Option<Tensor>> {
        if !(self.is_total() && plan.along_kept && x.len() >= MIN_LARGE && rows >= MIN_ROWS_TO_JOIN) {
            return Ok(None);
        }
        let columns = x.len() / rows;
        let joined = VEC_SIZE >> columns.trailing_zeros().min(VEC_SIZE.ilog2());
        let matrix = x.permute(&[axes, &x.other_axes(axes)].concat())?;
        if joined == 1 || !rows.is_multiple_of(joined) || !matrix.is_contiguous(Order::C) {
            return Ok(None);
        }
        matrix.reshaped_view(&[rows / joined, joined * columns])
    }

    fn compute_type(self, x: &Tensor, y: Option<&Tensor>, output: &Tensor) -> DType {
        let dtype = y.map_or(x.dtype.widened(), |y| common_type(x.dtype, y.dtype));
        let is_real = !self.gives_index() && (self.gives_real() || output.dtype.is_float());
        if is_real { common_type(real_type(dtype), output.dtype) } else { dtype }
    }

    fn kernels(self, compute_type: DType) -> &'static Kernels {
        match self.fold {
            _ if self.gives_index() => POSITION.get(compute_type),
            Fold::Deviation => DEVIATION.get(compute_type),
            _ => TOTAL.get(compute_type),
        }
    }

    /// A mean is one of so many `terms`.
    fn launch(self, plan: &ReduceConfig, x: &Tensor, y: Option<&Tensor>, terms: usize, output: &Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let launch = Launch::new()?;
        let (kept_vec_size, reduced_vec_size) = if plan.along_kept { (VEC_SIZE, 1) } else { (1, VEC_SIZE) };
        let (kept, reduced) =
            (plan.kept.offset_calculator(kept_vec_size)?, plan.reduced.offset_calculator(reduced_vec_size)?);
        let (slots, loads) = (kept.count as usize, reduced.count as usize);

        let multiprocessors = launch.queue.device.multiprocessors;
        let enough_blocks = BLOCKS_PER_MULTIPROCESSOR * multiprocessors;
        let lanes = plan.lanes(slots, loads, multiprocessors);
        let blocks = slots.div_ceil(THREADS / lanes);
        let min_loads = if 4 * blocks <= multiprocessors { MIN_LOADS_TO_SPLIT_IF_IDLE } else { MIN_LOADS_TO_SPLIT };
        let is_long = loads / lanes >= min_loads;
        let splits =
            if is_long { (enough_blocks / blocks).clamp(1, loads / (lanes * MIN_LOADS_ONCE_SPLIT)) } else { 1 };
        let partials = (splits > 1)
            .then(|| Tensor::empty(DType::U8, &[slots * kept_vec_size, splits, MAX_ACCUMULATOR_BYTES]))
            .transpose()?;

        let compute_type = self.compute_type(x, y, output);
        let is_plain = x.dtype == compute_type || (x.dtype == DType::Bool && !compute_type.is_float());
        let is_vectors = y.is_none() && is_plain && x.starts_aligned(16) && plan.has_whole_vecs();
        let mut args = ReduceArgs {
            kept,
            reduced,
            inputs: [Array::reading(x, &launch)?, y.map_or(Ok(Array::default()), |y| Array::reading(y, &launch))?],
            output: Array::default(),
            partials: 0,
            // One value has no spread, rather than an undefined one, as in ND4J.
            divisor: self.correction.map_or(1, |correction| if terms > correction { terms - correction } else { terms })
                as f64,
            take_root: self.take_root.into(),
            lanes: lanes as u32,
            splits: splits as u32,
            kept_vec_size: kept_vec_size as u32,
            is_vectors: is_vectors.into(),
            term: self.term,
            fold: self.fold,
        };
        match &partials {
            Some(partials) => args.partials = launch.overwrite(partials)?,
            None => args.output = Array::writing(output, &launch)?,
        }
        let kernels = self.kernels(compute_type);
        let first_pass = if plan.along_kept { &kernels.columns } else { &kernels.rows };
        let grid = Grid { blocks: [blocks, splits, 1], threads: Grid::THREADS };
        launch.record(|accesses| {
            let fused = accesses.first().filter(|_| y.is_none() && compute_type == DType::F32);
            // SAFETY: the kernels stay inside the checked tensors whose addresses the launch gave, x first.
            unsafe {
                match fused.and_then(|input| self.fused(plan, x, input.range)) {
                    Some(fused) => launch.queue.reduce(first_pass, &fused, grid, &args, accesses),
                    None => launch.queue.launch(first_pass, grid, &args, accesses),
                }
            }
        })?;
        let Some(partials) = &partials else { return Ok(()) };
        let launch = Launch::new()?;
        launch.read(partials)?;
        args.output = Array::writing(output, &launch)?;
        launch.submit(&kernels.finish, Grid::covering(slots * kept_vec_size * 32), &args)
    }

    /// How this reduction could compute `x`, which lies in `range`, if maps that make it are still waiting.
    fn fused(self, plan: &ReduceConfig, x: &Tensor, range: AddressRange) -> Option<FusedReduction> {
        // A square might be contracted into the sum by one kernel and not by the other.
        let is_exact = matches!(self.term, Term::Value | Term::Abs);
        let is_run = !x.is_empty() && x.is_dense() && x.long_axes().all(|(_, stride)| stride > 0);
        // A vector that is partial or unaligned costs the interpreter more than storing the input would.
        let pays = x.len() < MIN_LARGE || plan.has_whole_vecs() || plan.is_one_run();
        let input = View::contiguous(range, Type::of(x.dtype).ok()?)
            .filter(|_| self.is_total() && is_exact && is_run && pays)?;
        Some(FusedReduction { input, keeps_input: self.keeps_input, kernel: &FUSED[usize::from(plan.along_kept)] })
    }
}

struct ReduceConfig {
    kept: IterSpace<3>,
    reduced: IterSpace<3>,
    /// Whether the input is contiguous along a kept axis rather than a reduced one.
    along_kept: bool,
}

impl ReduceConfig {
    fn new(x: &Tensor, y: Option<&Tensor>, axes: &[usize], output: &Tensor) -> Self {
        let space = |axes: &[usize], third: &[isize]| {
            let (x, y) = (x.pick(axes), y.map(|y| y.pick(axes).strides).unwrap_or_default());
            IterSpace::new(&x.shape, [&x.strides, &y, third])
        };
        let indices = Layout::new(DType::I64, &x.pick(axes).shape).strides;
        let (kept, reduced) = (space(&x.other_axes(axes), &output.strides), space(axes, &indices));
        let closeness = |space: &IterSpace<3>| space.axes[0].strides[0].unsigned_abs().wrapping_sub(1);
        Self { along_kept: closeness(&kept) < closeness(&reduced), kept, reduced }
    }

    fn is_one_run(&self) -> bool {
        self.kept.threads(1) == 1 && self.reduced.axes.len() == 1
    }

    /// Whether the input divides into whole vectors, each contiguous and a whole number of vectors from its start.
    fn has_whole_vecs(&self) -> bool {
        let (packed, other) = if self.along_kept { (&self.kept, &self.reduced) } else { (&self.reduced, &self.kept) };
        let mut outer_axes = packed.axes[1..].iter().chain(&other.axes);
        packed.axes[0].strides[0] == 1
            && packed.axes[0].size.is_multiple_of(VEC_SIZE)
            && outer_axes.all(|axis| axis.strides[0] % VEC_SIZE as i64 == 0)
    }

    /// How many threads of a block share an output: few if there are outputs enough to fill the GPU.
    fn lanes(&self, slots: usize, loads: usize, multiprocessors: usize) -> usize {
        // With one load for each thread, all run at once, and only the time to the first result counts.
        let is_small = slots.saturating_mul(loads) <= multiprocessors * THREADS;
        let most = if is_small { loads } else { loads.div_ceil(2) };
        let to_fill = BLOCKS_PER_MULTIPROCESSOR * multiprocessors * THREADS / slots;
        let wanted = to_fill.min(most).max(1).next_power_of_two();
        if self.along_kept {
            // Eight vectors side by side are one 128-byte line, and two are a sector.
            wanted.min(THREADS / slots.next_power_of_two().min(if is_small { 2 } else { 8 }))
        } else {
            // Neighbouring threads must read neighbouring vectors, however many outputs there are.
            wanted.max((loads / 16).max(loads.min(2)).next_power_of_two()).min(THREADS)
        }
    }
}
