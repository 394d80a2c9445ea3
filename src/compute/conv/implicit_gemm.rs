//! Plans and launches a pass as an implicit matrix product, in our own kernels.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::indices::{Index, Product};
use super::problem::{IMAGE, MAX_PLANS, Problem, WEIGHTS};
use super::tiling::Tiling;
use super::{Arithmetic, Convolution, Pass, is_channels_last};
use crate::abi::common::Array;
use crate::abi::conv::{GroupedArray, ImplicitGemmArgs, TAP_BITS};
use crate::array::{Axes, DType, Layout, Tensor};
use crate::compute::launch::Launch;
use crate::compute::mixed::channels_last;
use crate::compute::window::{self, Window};
use crate::compute::{Fold, Reduce};
use crate::device::{self, Arguments, Grid};
use crate::error::Result;
use crate::queue::{Epilogue, Tail};

/// From this many multiplications, it pays to rearrange weights that would be read with gaps.
const MIN_WORK_TO_REARRANGE: usize = 1 << 26;

/// The phases of an image's gradient must [fit one launch](super::phases::fit_one_launch).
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
    let Convolution { image, weights, output, windows } = convolution;
    let mut prepared = convolution.clone();
    if windows.iter().filter(|window| window.overhangs()).map(|window| window.kernel_size).sum::<usize>() > TAP_BITS {
        prepared.image = window::pad(image, windows, 0.0)?;
        prepared.windows = windows.iter().map(Window::padded).collect();
    }
    let (source, summed) = if pass == Pass::Dgrad { (output, 1) } else { (image, 2) };
    let crosses_source = || is_channels_last(source) && weights.fastest_first()[0] >= 3;
    if pass != Pass::Wgrad && convolution.multiplications() >= MIN_WORK_TO_REARRANGE && crosses_source() {
        prepared.weights = weights.copy_as(channels_last(weights.dtype, &weights.shape, summed))?;
    }
    Ok(prepared)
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
        let Product { factors, target, groups, phase_bits, .. } = Product::of(&problem);
        let partials = (tiling.splits > 1).then(|| {
            // Weights are made in the image's order, so only their sum is stored with gaps.
            let has_inputs_last = target == WEIGHTS && is_channels_last(&problem.arrays[IMAGE]);
            let result = &mut problem.arrays[target];
            let order = if has_inputs_last { channels_last(result.dtype, &result.shape, 2) } else { result.clone() };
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
            phase_bits,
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
        let blocks = [self.tiling.tiles << args.phase_bits, self.tiling.splits, self.groups];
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
