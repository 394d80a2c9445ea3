//! The forward pass and the weights' gradient as implicit matrix products, in our own kernel.
//!
//! The axes of a convolution form three indices, each shared by two of its arrays. The index that the result lacks is
//! the one summed over, and the other two are the result's rows and columns.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::problem::{IMAGE, MAX_PLANS, OUTPUT, Problem, WEIGHTS};
use super::tiling::{self, Tiling};
use super::{Arithmetic, Convolution, Pass, is_channels_last};
use crate::abi::common::{Array, Divisor};
use crate::abi::conv::{GroupedArray, INDEX_AXES, ImplicitGemmArgs, IndexAxis, Masking, ProductIndex, TAP_BITS};
use crate::array::{Axes, DType, Layout, Tensor};
use crate::compute::launch::Launch;
use crate::compute::mixed::channels_last;
use crate::compute::window::{self, Window};
use crate::compute::{Fold, Reduce};
use crate::device::{self, Arguments, Grid};
use crate::error::Result;
use crate::queue::{Epilogue, Tail};

/// The floats in the unit in which a GPU reads memory.
const SECTOR: usize = 8;
/// From this many multiplications, it pays to rearrange weights that would be read with gaps.
const MIN_WORK_TO_REARRANGE: usize = 1 << 26;

pub(super) fn convolve(
    convolution: &Convolution,
    pass: Pass,
    arithmetic: Arithmetic,
    bias: Option<&Tensor>,
) -> Result<()> {
    let convolution = prepare(convolution, pass)?;
    let (plan, result) = (ImplicitGemmPlan::of(convolution.problem(pass)?, arithmetic)?, convolution.result(pass));
    let Some(partials) = &plan.partials else { return plan.launch(&convolution, bias, result, None) };
    let partials = Tensor::allocate(partials.clone())?;
    plan.launch(&convolution, bias, &partials, None)?;
    Reduce::new(Fold::Sum).write(&partials, &[0], result)
}

/// Computes a FLOAT result again, if the word `condition` is not zero by then.
pub(super) fn replace_if(
    convolution: &Convolution,
    pass: Pass,
    bias: Option<&Tensor>,
    condition: &Tensor,
) -> Result<()> {
    // Adding up splits would not heed the condition.
    let problem = convolution.problem(pass)?;
    let tiling = Product::of(&problem).tiling(Arithmetic::Float, device::current()?.multiprocessors).undivided();
    ImplicitGemmPlan::new(problem, tiling).launch(convolution, bias, convolution.result(pass), Some(condition))
}

fn prepare(convolution: &Convolution, pass: Pass) -> Result<Convolution> {
    let Convolution { image, weights, windows, .. } = convolution;
    let mut prepared = convolution.clone();
    if windows.iter().filter(|window| window.overhangs()).map(|window| window.kernel_size).sum::<usize>() > TAP_BITS {
        prepared.image = window::pad(image, windows, 0.0)?;
        prepared.windows = windows.iter().map(Window::padded).collect();
    }
    let crosses_image = is_channels_last(image) && weights.fastest_first()[0] >= 3;
    if pass == Pass::Forward && crosses_image && convolution.multiplications() >= MIN_WORK_TO_REARRANGE {
        prepared.weights = weights.copy_as(inputs_last(weights))?;
    }
    Ok(prepared)
}

fn inputs_last(weights: &Layout) -> Layout {
    channels_last(weights.dtype, &weights.shape, 2)
}

/// All the arguments of a launch except its addresses. Working them out takes longer than the launch, so they are
/// cached.
struct ImplicitGemmPlan {
    tiling: Tiling,
    groups: usize,
    factors: [usize; 2],
    /// With splits, each has a result of its own, and they are added in a fixed order.
    partials: Option<Layout>,
    args: ImplicitGemmArgs,
}

impl ImplicitGemmPlan {
    fn of(problem: Problem, arithmetic: Arithmetic) -> Result<Rc<Self>> {
        thread_local! {
            static PLANS: RefCell<FxHashMap<(Problem, Arithmetic), Rc<ImplicitGemmPlan>>> = RefCell::default();
        }
        let (key, multiprocessors) = ((problem, arithmetic), device::current()?.multiprocessors);
        Ok(PLANS.with_borrow_mut(|plans| {
            if plans.len() >= MAX_PLANS {
                plans.clear();
            }
            let make = |(problem, _): &(Problem, _)| {
                Rc::new(Self::new(problem.clone(), Product::of(problem).tiling(arithmetic, multiprocessors)))
            };
            plans.entry(key).or_insert_with_key(make).clone()
        }))
    }

    fn new(mut problem: Problem, tiling: Tiling) -> Self {
        let Product { factors, target, groups, .. } = Product::of(&problem);
        let partials = (tiling.splits > 1).then(|| {
            // Weights are made in the image's order, so only their sum is stored with gaps.
            let has_inputs_last = target == WEIGHTS && is_channels_last(&problem.arrays[IMAGE]);
            let result = &mut problem.arrays[target];
            let order = if has_inputs_last { inputs_last(result) } else { result.clone() };
            let fastest_first: Axes = order.fastest_first().into_iter().map(|axis| axis + 1).chain([0]).collect();
            let partials =
                Layout::packed(result.dtype.widened(), &[&[tiling.splits], &result.shape[..]].concat(), &fastest_first);
            *result = partials.pick(&partials.other_axes(&[0]));
            partials
        });

        let Product { indices, .. } = Product::of(&problem);
        let (sides, depth) = ([&indices[factors[1]], &indices[factors[0]]], &indices[target]);
        let grouped = |array: usize, [first, second]: [&Index; 2]| {
            let Layout { shape, strides, .. } = &problem.arrays[array];
            let group_stride = if array == WEIGHTS { strides[0] } else { strides[1] * (shape[1] / groups) as isize };
            let runs_along_second = (second.spread(array) < first.spread(array)).into();
            GroupedArray { address: 0, group_stride: group_stride as i64, runs_along_second }
        };
        let args = ImplicitGemmArgs {
            sides: [0, 1].map(|side| sides[side].leading_into([factors[side], target])),
            depth: depth.leading_into(factors),
            factors: [0, 1].map(|side| grouped(factors[side], [sides[side], depth])),
            result: grouped(target, sides),
            split_depth: tiling.split_depth as u32,
            split_stride: partials.as_ref().map_or(0, |partials| partials.strides[0] as i64),
            result_is_float: (problem.arrays[target].dtype == DType::F32).into(),
            relu: 0,
            only_if: 0,
        };
        Self { tiling, groups, factors, partials, args }
    }

    /// `target` is the result, or the partial results.
    fn launch(
        &self,
        convolution: &Convolution,
        bias: Option<&Tensor>,
        target: &Tensor,
        condition: Option<&Tensor>,
    ) -> Result<()> {
        let (launch, mut args) = (Launch::new()?, self.args);
        for (side, &factor) in self.factors.iter().enumerate() {
            args.factors[side].address = launch.read(convolution.arrays()[factor])?;
            if let Some(bias) = bias.filter(|_| factor == WEIGHTS) {
                args.sides[side].addend = Array::reading(bias, &launch)?;
                args.sides[side].addend_stride = bias.strides[0] as i64;
            }
        }
        (args.result.address, args.only_if) = match condition {
            Some(condition) => (launch.update(target)?, launch.read(condition)?),
            None => (launch.overwrite(target)?, 0),
        };
        let blocks = [self.tiling.tiles, self.tiling.splits, self.groups];
        let grid = Grid { blocks, threads: Grid::THREADS };
        launch.submit(&self.tiling.tile.kernel, grid, &args)?;
        if target.dtype == DType::F32 && !grid.is_empty() {
            // SAFETY: they are the launch's.
            unsafe { launch.queue.offer_epilogue(&args) };
        }
        Ok(())
    }
}

// SAFETY: the flag changes no address.
unsafe impl Epilogue for ImplicitGemmArgs {
    fn followed_by(&self, tail: &Tail) -> Option<Self> {
        matches!(tail, Tail::Relu).then(|| Self { relu: true.into(), ..self.copied() })
    }
}

struct Product {
    /// Index `i` is the one that array `i` does not have: `indices[IMAGE]` is the output channel.
    indices: [Index; 3],
    /// The array with the rows, and the one with the columns.
    factors: [usize; 2],
    target: usize,
    groups: usize,
}

impl Product {
    fn of(problem: &Problem) -> Self {
        let Problem { arrays: [image, weights, output], windows, pass, .. } = problem;
        let plain = |size, strides| Axis { size, strides, kernel: IndexAxis::default() };
        let outputs = Index::of(plain(weights.shape[1], [0, weights.strides[1], output.strides[1]]));
        let mut positions = Index::of(plain(image.shape[0], [image.strides[0], 0, output.strides[0]]));
        let mut filter = Index::of(plain(weights.shape[2], [image.strides[1], weights.strides[2], 0]));

        let mut first_bit = 0;
        for (axis, window) in windows.iter().enumerate() {
            let masked = |masking| IndexAxis {
                masking: if window.overhangs() { masking } else { Masking::Nothing },
                first_bit,
                image_size: window.image_size as u32,
                kernel_size: window.kernel_size as i32,
                stride: window.stride as i32,
                dilation: window.dilation as i32,
                padding: window.padding as i32,
                ..IndexAxis::default()
            };
            let pixels = |count: isize| image.strides[2 + axis].wrapping_mul(count);
            let strides = [pixels(window.stride as isize), 0, output.strides[2 + axis]];
            positions.axes.push(Axis { size: window.output_size, strides, kernel: masked(Masking::Position) });
            positions.starts[IMAGE] = positions.starts[IMAGE].wrapping_sub(pixels(window.padding));
            let strides = [pixels(window.dilation as isize), weights.strides[3 + axis], 0];
            filter.axes.push(Axis { size: window.kernel_size, strides, kernel: masked(Masking::Tap) });
            first_bit += if window.overhangs() { window.kernel_size as u32 } else { 0 };
        }
        // The image is read most often, so its arrangement decides the order of the axes.
        for index in [&mut positions, &mut filter] {
            index.axes.sort_by_key(|axis| axis.strides[IMAGE].unsigned_abs());
        }

        let indices = [outputs, positions, filter];
        let (mut factors, target) =
            if *pass == Pass::Forward { ([IMAGE, WEIGHTS], OUTPUT) } else { ([IMAGE, OUTPUT], WEIGHTS) };
        // Tiles are never wider than they are tall.
        if indices[factors[1]].count() < indices[factors[0]].count() {
            factors.reverse();
        }
        Self { indices, factors, target, groups: weights.shape[0] }
    }

    fn tiling(&self, arithmetic: Arithmetic, multiprocessors: usize) -> Tiling {
        let sides = [1, 0].map(|other| self.indices[self.factors[other]].count());
        tiling::choose(arithmetic, sides, self.indices[self.target].count(), self.groups, multiprocessors)
    }
}

struct Axis {
    size: usize,
    /// In each array.
    strides: [isize; 3],
    /// How it is masked.
    kernel: IndexAxis,
}

struct Index {
    axes: SmallVec<[Axis; INDEX_AXES]>,
    starts: [isize; 3],
}

impl Index {
    fn of(axis: Axis) -> Self {
        Self { axes: [axis].into_iter().collect(), starts: [0; 3] }
    }

    fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The memory that one step along this index costs in an array, on average: from 1 to a whole sector.
    fn spread(&self, array: usize) -> f64 {
        let fastest = self.axes.iter().find(|axis| axis.size > 1);
        fastest.map_or(f64::INFINITY, |Axis { size, strides, .. }| {
            (strides[array].unsigned_abs().min(SECTOR) * (size - 1) + SECTOR) as f64 / *size as f64
        })
    }

    fn leading_into(&self, arrays: [usize; 2]) -> ProductIndex {
        let of_both = |offsets: &[isize; 3]| arrays.map(|array| offsets[array] as u32);
        let (count, rank, starts) = (self.count() as u32, self.axes.len() as u32, of_both(&self.starts));
        let mut index = ProductIndex { count, rank, starts, ..ProductIndex::default() };
        for (slot, axis) in index.axes.iter_mut().zip(&self.axes) {
            *slot = IndexAxis { size: Divisor::new(axis.size as u32), strides: of_both(&axis.strides), ..axis.kernel };
        }
        index
    }
}
