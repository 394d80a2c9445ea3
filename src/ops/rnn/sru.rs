//! The simple recurrent unit (Lei and Zhang, 2017), whose recurrence is elementwise:
//! `c = f c + (1 - f) z` and `h = r tanh(c) + (1 - r) x`, where z, f and r depend on x alone.
//!
//! The backward ops are given the cell states, but compute them again along with the gates.

use super::sequences::{Format, checked, joined, results, split, state_type};
use crate::array::Tensor;
use crate::compute::formula::TimesOneMinus;
use crate::compute::recurrence;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

/// A forward pass. With two directions, the second half of the features runs backward in time.
struct Sru {
    /// Time-major, and masked.
    x: Tensor,
    /// `[width, 3 width]`
    weights: Tensor,
    /// A factor on x for each example and feature. With two directions it also applies to `tanh(c)`.
    mask: Option<Tensor>,
    is_bidirectional: bool,
    candidate: Tensor,
    forget: Tensor,
    reset: Tensor,
    cells_before: Tensor,
    cells: Tensor,
}

/// `y[t] = factors[t] y[t - 1] + terms[t]`. Returns y before and after each step.
fn recur(factors: &Tensor, terms: &Tensor, initial: &Tensor) -> Result<[Tensor; 2]> {
    let (time, states) = (terms.shape[0], recurrence::linear(factors, terms, initial)?);
    Ok([states.narrow(0, 0, time)?, states.narrow(0, 1, time)?])
}

/// Puts a sequence in the order of its steps, or back in the order of time.
fn stepwise(sequence: &Tensor, is_bidirectional: bool) -> Result<Tensor> {
    let [forward, backward] = split(sequence)?;
    if is_bidirectional { joined(&forward, &backward.flip(0)?) } else { Ok(sequence.clone()) }
}

/// The candidate, forget and reset parts of a product. With two directions they are interleaved.
fn parts(products: &Tensor, is_bidirectional: bool) -> Result<[Tensor; 3]> {
    let part = |first: usize| products.slice(2, first, products.shape[2] / 3, 3);
    if is_bidirectional { Ok([part(0)?, part(1)?, part(2)?]) } else { split(products) }
}

fn masked(values: Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
    mask.map_or_else(|| Ok(values.clone()), |mask| values.mul(mask))
}

impl Sru {
    fn run(
        x: &Tensor,
        [weights, bias, initial]: [&Tensor; 3],
        mask: Option<&Tensor>,
        is_bidirectional: bool,
    ) -> Result<Self> {
        let [_, batch, width] = x.dims("the input")?;
        let dtype = state_type(x);
        ensure!(
            !is_bidirectional || width.is_multiple_of(2),
            "the input must have an even number of features, but is {x}"
        );
        let weights = checked(weights, "the weights", &[width, width.saturating_mul(3)], dtype)?;
        let [forget_bias, reset_bias] = split(&checked(&bias.flatten()?, "the bias", &[2 * width], dtype)?)?;
        initial.expect_shape("the initial state", &[batch, width])?;
        let mask = mask.map(|mask| checked(mask, "the mask", &[batch, width], dtype)).transpose()?;

        let x = masked(x.cast(dtype)?, mask.as_ref())?;
        let [candidate, forget, reset] = parts(&x.times_matrix(&weights)?, is_bidirectional)?;
        let forget = forget.add(&forget_bias)?.sigmoid()?;
        let reset = reset.add(&reset_bias)?.sigmoid()?;
        let terms = stepwise(&forget.rsub(1)?.mul(&candidate)?, is_bidirectional)?;
        let [cells_before, cells] = recur(&stepwise(&forget, is_bidirectional)?, &terms, initial)?
            .map(|cells| stepwise(&cells, is_bidirectional));
        Ok(Self {
            x,
            weights,
            mask,
            is_bidirectional,
            candidate,
            forget,
            reset,
            cells_before: cells_before?,
            cells: cells?,
        })
    }

    fn output_mask(&self) -> Option<&Tensor> {
        self.mask.as_ref().filter(|_| self.is_bidirectional)
    }

    /// What the reset gate adds to x when it is fully open.
    fn departure(&self) -> Result<Tensor> {
        masked(self.cells.tanh()?, self.output_mask())?.sub(&self.x)
    }

    fn outputs(&self) -> Result<Tensor> {
        self.departure()?.mul(&self.reset)?.add(&self.x)
    }

    /// The gradients of x, of the product with the weights, of the bias and of the initial state.
    fn backward(&self, of_last_cell: &Tensor, of_outputs: &Tensor) -> Result<[Tensor; 4]> {
        let [time, batch, width] = self.x.dims("the input")?;
        let dtype = self.x.dtype;
        of_last_cell.expect_shape("the last cell state's gradient", &[batch, width])?;
        let of_outputs = checked(of_outputs, "the outputs' gradient, with time first,", &self.x.shape, dtype)?;
        let slope = masked(self.cells.tanh()?.square()?.rsub(1)?, self.output_mask())?;
        let direct = of_outputs.mul(&self.reset)?.mul(&slope)?;

        // The gradient that a step passes back is its forget gate times the sum of `direct` and the next step's
        // gradient.
        let last_step_first = |sequence: &Tensor| stepwise(sequence, self.is_bidirectional)?.flip(0);
        let terms = last_step_first(&direct.mul(&self.forget)?)?;
        let [received, sent] = recur(&last_step_first(&self.forget)?, &terms, of_last_cell)?;
        let of_cells = stepwise(&received.flip(0)?, self.is_bidirectional)?.add(&direct)?;
        let of_initial = if time == 0 { of_last_cell.clone() } else { sent.select(0, time - 1)? };

        let of_products = Tensor::empty(dtype, &[time, batch, 3 * width])?;
        let [candidate, forget, reset] = parts(&of_products, self.is_bidirectional)?;
        candidate.assign(&of_cells.mul(&self.forget.rsub(1)?)?)?;
        let change = self.cells_before.sub(&self.candidate)?;
        forget.assign(&of_cells.mul(&change)?.mul(&self.forget.map(TimesOneMinus)?)?)?;
        reset.assign(&of_outputs.mul(&self.departure()?)?.mul(&self.reset.map(TimesOneMinus)?)?)?;

        let of_x = of_products.times_matrix(&self.weights.transpose())?.add(&of_outputs.mul(&self.reset.rsub(1)?)?)?;
        let of_bias = joined(&forget.sum(&[0, 1], false)?, &reset.sum(&[0, 1], false)?)?;
        Ok([masked(of_x, self.mask.as_ref())?, of_products, of_bias, of_initial])
    }
}

/// `sru` and its gradient have time last, and their weights transposed.
fn unidirectional(call: &Call, mask: usize) -> Result<Sru> {
    let [x, weights, bias, initial] = call.take()?;
    let x = Format::TIME_LAST.time_major(x, "the input")?;
    weights.expect_shape("the weights", &[x.shape[2].saturating_mul(3), x.shape[2]])?;
    Sru::run(&x, [&weights.transpose(), bias, initial], call.optional(mask), false)
}

pub fn sequence(call: &Call) -> Result<Tensors> {
    let sru = unidirectional(call, 4)?;
    let x = call.input(0)?;
    results([Format::TIME_LAST.restore(&sru.outputs()?)?, Format::TIME_LAST.restore(&sru.cells)?], x, x.order)
}

/// The weights get a gradient for each example.
pub fn sequence_gradients(call: &Call) -> Result<Tensors> {
    let sru = unidirectional(call, 7)?;
    let [x, _, _, _, cells, of_last_cell, of_outputs] = call.take()?;
    cells.expect_shape("the cell states", &x.shape)?;
    let of_outputs = Format::TIME_LAST.time_major(of_outputs, "the outputs' gradient")?;
    let [of_x, of_products, of_bias, of_initial] = sru.backward(of_last_cell, &of_outputs)?;
    let of_weights = Format::TIME_LAST.restore(&of_products)?.matmul(&sru.x.swap_axes(0, 1)?)?;
    results([Format::TIME_LAST.restore(&of_x)?, of_weights, of_bias.unsqueeze(0)?, of_initial], x, x.order)
}

pub fn bidirectional(call: &Call) -> Result<Tensors> {
    let [x, operands @ ..] = call.take::<4>()?;
    let sru = Sru::run(x, operands, call.optional(4), true)?;
    results([sru.outputs()?, sru.cells], x, x.order)
}

/// The weights get a gradient for each time.
pub fn bidirectional_gradients(call: &Call) -> Result<Tensors> {
    let [x, operands @ .., cells, of_last_cell, of_outputs] = call.take::<7>()?;
    cells.expect_shape("the cell states", &x.shape)?;
    let sru = Sru::run(x, operands, call.optional(7), true)?;
    let [of_x, of_products, of_bias, of_initial] = sru.backward(of_last_cell, of_outputs)?;
    results([of_x, sru.x.t()?.matmul(&of_products)?, of_bias, of_initial], x, x.order)
}

pub fn cell(call: &Call) -> Result<Tensors> {
    let [x, initial, weights, bias] = call.take()?;
    x.dims::<2>("the input")?;
    let sru = Sru::run(&x.unsqueeze(0)?, [weights, bias, initial], None, false)?;
    results([sru.outputs()?.squeeze(0)?, sru.cells.squeeze(0)?], initial, initial.order)
}
