//! Layer normalisation: zero mean and unit variance over some axes, then a gain and a bias. One kernel each way.

mod in_registers;

use std::borrow::Cow;

use self::in_registers::InRegisters;
use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, common_type, copy_if_overlapping, copy_if_partially_overlapping, real_type};
use super::{Fold, Reduce, Term, formula};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::standardize::*;
use crate::array::{Axes, DType, Strides, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const FORWARD: PerReal<Kernel<StandardizeArgs>> = kernels!("standardize", "standardize", PerReal);
const BACKWARD: PerReal<Kernel<StandardizeArgs>> = kernels!("standardize", "standardize_gradient", PerReal);

const THREADS: usize = Grid::THREADS as usize;
const VECS_PER_THREAD: usize = 4;
/// Where groups lie side by side in memory, this many neighbouring threads take one each: a 32-byte sector of FLOAT.
const GROUPS_ABREAST: usize = 8;
/// The kernel gives a group one block at most. Groups this large take long, unless they keep every multiprocessor busy.
const LARGE_GROUP: usize = 1 << 15;

/// The gain has the rank of `x`, broadcasts to its shape, and is 1 if absent.
pub struct Standardize<'a> {
    pub x: &'a Tensor,
    pub axes: &'a [usize],
    pub gain: Option<&'a Tensor>,
    /// Added to the variance. Without one, a group that has no deviation gives zeros.
    pub epsilon: Option<f64>,
}

/// Where the gradients go. All but the first are sums along the axes over which the gain broadcasts, and need a gain.
#[derive(Default)]
pub struct Gradients<'a> {
    /// That of x, and perhaps a copy of it in another type.
    pub x: &'a [Tensor],
    pub gain: Option<&'a Tensor>,
    pub bias: Option<&'a Tensor>,
    /// That of a bias which was added to x.
    pub earlier_bias: Option<&'a Tensor>,
}

impl Gradients<'_> {
    fn totals(&self) -> [Option<&Tensor>; 3] {
        [self.gain, self.bias, self.earlier_bias]
    }
}

impl Standardize<'_> {
    /// The bias has the gain's shape. A second result gets a copy of the first, in its own type.
    pub fn write(&self, bias: Option<&Tensor>, results: &[Tensor]) -> Result<()> {
        if let Some(route) = InRegisters::of(self, results, bias) {
            return route.forward(bias, results);
        }
        self.write_one(bias, &results[0])?;
        results[1..].iter().try_for_each(|copy| copy.assign(&results[0]))
    }

    pub fn write_gradients(&self, gradient: &Tensor, gradients: &Gradients) -> Result<()> {
        gradient.expect_shape("the gradient", &self.x.shape)?;
        let (arrays, totals) = (gradients.x.iter().chain([gradient]), gradients.totals().into_iter().flatten());
        if let Some(route) = InRegisters::of(self, arrays, totals) {
            return route.backward(gradient, gradients);
        }
        let summed: Axes =
            self.gain.iter().flat_map(|gain| (0..gain.rank()).filter(|&axis| gain.shape[axis] == 1)).collect();
        let sum = |terms: &Tensor, total: Option<&Tensor>| {
            total.map_or(Ok(()), |total| Reduce::new(Fold::Sum).write(terms, &summed, total))
        };
        // First, since the gradient of x may be written over that of the output.
        sum(gradient, gradients.bias)?;
        let of_x = &gradients.x[0];
        self.write_gradient(gradient, of_x)?.iter().try_for_each(|terms| sum(terms, gradients.gain))?;
        gradients.x[1..].iter().try_for_each(|copy| copy.assign(of_x))?;
        sum(of_x, gradients.earlier_bias)
    }

    fn write_one(&self, bias: Option<&Tensor>, output: &Tensor) -> Result<()> {
        let Some([y, _]) = self.by_reductions(output)? else { return self.launch(&FORWARD, bias, output, None) };
        let scaled = self.times_gain(self.or_zero(y)?)?;
        output.assign(&bias.map_or(Ok(scaled.clone()), |bias| scaled.add(bias))?)
    }

    /// Writes the gradient of `x`. With a gain, returns the terms that sum to the gradient of that.
    fn write_gradient(&self, gradient: &Tensor, output: &Tensor) -> Result<Option<Tensor>> {
        if let Some([y, scale]) = self.by_reductions(output)? {
            let gradient = gradient.cast(y.dtype)?;
            let terms = self.gain.map(|_| gradient.mul(&self.or_zero(y.clone())?)).transpose()?;
            let g = self.times_gain(gradient)?;
            let along_y = y.mul(&g.mul(&y)?.mean(self.axes, true)?)?;
            output.assign(&self.or_zero(g.sub(&g.mean(self.axes, true)?)?.sub(&along_y)?.mul(&scale)?)?)?;
            return Ok(terms);
        }
        let terms = self.gain.map(|_| Tensor::allocate(self.x.arranged_alike(real_type(self.x.dtype)))).transpose()?;
        self.launch(&BACKWARD, Some(gradient), output, terms.as_ref())?;
        Ok(terms)
    }

    /// The standardised values and the reciprocal deviations, as the kernel has them. `None` if that suits the groups.
    fn by_reductions(&self, output: &Tensor) -> Result<Option<[Tensor; 2]>> {
        let (size, blocks) = (self.x.pick(self.axes).len(), device::current()?.multiprocessors);
        if size < LARGE_GROUP || !(1..=blocks * self.groups_abreast(self.x)).contains(&(self.x.len() / size)) {
            return Ok(None);
        }
        output.expect_shape("the output", &self.x.shape)?;
        let x = self.x.cast(self.compute_type(output))?;
        let shifted = x.sub(&self.axes.iter().try_fold(x.clone(), |first, &axis| first.narrow(axis, 0, 1))?)?;
        let centred = shifted.sub(&shifted.mean(self.axes, true)?)?;
        let variance = Reduce::new(Fold::Sum).of(Term::Square).mean().run(&centred, self.axes, true)?;
        let scale = variance.add(self.epsilon.unwrap_or(0.0))?.sqrt()?.rdiv(1)?;
        Ok(Some([centred.mul(&scale)?, scale]))
    }

    fn groups_abreast(&self, x: &Tensor) -> usize {
        if x.fastest_first().first().is_some_and(|axis| !self.axes.contains(axis)) { GROUPS_ABREAST } else { 1 }
    }

    fn or_zero(&self, values: Tensor) -> Result<Tensor> {
        if self.epsilon.is_some() { Ok(values) } else { values.zip(formula::ReplaceNan, 0) }
    }

    fn times_gain(&self, values: Tensor) -> Result<Tensor> {
        self.gain.map_or(Ok(values.clone()), |gain| values.mul(gain))
    }

    fn compute_type(&self, output: &Tensor) -> DType {
        common_type(real_type(self.x.dtype), output.dtype)
    }

    fn launch(
        &self,
        kernel: &PerReal<Kernel<StandardizeArgs>>,
        other: Option<&Tensor>,
        output: &Tensor,
        gain_terms: Option<&Tensor>,
    ) -> Result<()> {
        output.expect_shape("the output", &self.x.shape)?;
        if output.is_empty() {
            return Ok(());
        }
        let x = copy_if_partially_overlapping(self.x, output)?;
        let gain = self.gain.map(|gain| copy_if_overlapping(gain, output)).transpose()?;
        let other = other.map(|other| copy_if_partially_overlapping(other, output)).transpose()?;
        let dtype = self.compute_type(output);

        let launch = Launch::new()?;
        let (mut operands, mut strides) = ([Array::default(); 5], <[Strides; 5]>::default());
        operands[STANDARDIZE_GAIN] = Array::constant(1.into(), dtype);
        let inputs =
            [(STANDARDIZE_X, Some(&x)), (STANDARDIZE_GAIN, gain.as_ref()), (STANDARDIZE_OTHER, other.as_ref())];
        for (index, input) in inputs.into_iter().filter_map(|(index, input)| Some((index, Cow::as_ref(input?)))) {
            (operands[index], strides[index]) = (Array::reading(input, &launch)?, input.broadcast_strides(&x.shape)?);
        }
        for (index, result) in [(STANDARDIZE_RESULT, Some(output)), (STANDARDIZE_GAIN_TERMS, gain_terms)] {
            if let Some(result) = result {
                (operands[index], strides[index]) = (Array::writing(result, &launch)?, result.strides.clone());
            }
        }
        let space = |axes: &[usize]| {
            let pick = |strides: &Strides| axes.iter().filter_map(|&axis| strides.get(axis).copied()).collect();
            let picked: [Strides; 5] = strides.each_ref().map(pick);
            IterSpace::new(&x.pick(axes).shape, picked.each_ref().map(|strides| &strides[..]))
        };
        let (members, count) = (space(self.axes).offset_calculator(VEC_SIZE)?, x.pick(self.axes).len() as f64);

        let lane_step = self.groups_abreast(&x);
        let lanes = (members.count as usize).div_ceil(VECS_PER_THREAD).next_power_of_two().min(THREADS / lane_step);
        let epsilon = self.epsilon.unwrap_or(-1.0);
        space(&x.other_axes(self.axes)).for_each_launch(1, |groups| {
            let (grid, lane_step) = (Grid::covering(groups.count as usize * lanes), lane_step as u32);
            let args = StandardizeArgs { groups, members, operands, count, epsilon, lanes: lanes as u32, lane_step };
            launch.submit(kernel.get(dtype), grid, &args)
        })
    }
}
