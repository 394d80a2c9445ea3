//! GELU as imported graphs spell it out, for SameDiff's plans. ND4J's own two are other approximations.
//!
//! With one floating-point argument it is `x (1 + erf(a x)) / 2`, and with two `x (1 + tanh(a x + b x^3)) / 2`. The
//! maps below share a launch with each other, and with a bias that was added just before.

use std::f64::consts::PI;

use crate::array::Tensor;
use crate::compute::formula::{Affine, Erfc, Exp, Multiply, MultiplyAdd, Sigmoid, SigmoidDerivative};
use crate::compute::{Formula, Map};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};

ops! {
    "rs_gelu":    1 -> 1, floats 1 => Direct(shapes::like_input, gelu);
    "rs_gelu_bp": 2 -> 1, floats 1 => Direct(shapes::like_input, gelu_gradient);
}

/// The input, widened so that the steps do not round to 16 bits.
fn input(call: &Call) -> Result<Tensor> {
    let x = call.input(0)?;
    ensure!(x.dtype.is_float(), "the input must have a floating-point type, but is {x}");
    x.cast(x.dtype.widened())
}

fn affine(x: &Tensor, slope: f64, offset: f64) -> Result<Tensor> {
    Map::new(Affine).of(x).parameters([slope, offset]).run()
}

/// A formula of `2 (a x + b x^3)`, since `(1 + tanh(u)) / 2` is `sigmoid(2 u)`.
fn of_cubic(formula: Formula, x: &Tensor, a: f64, b: f64) -> Result<Tensor> {
    affine(&x.mul(x)?, 2.0 * b, 2.0 * a)?.mul(x)?.map(formula)
}

/// What x is multiplied by. Neither form cancels for negative x, as adding 1 would.
fn gate(call: &Call, x: &Tensor) -> Result<Tensor> {
    let a = call.float(0)?;
    match call.floats.get(1) {
        Some(&b) => of_cubic(Sigmoid, x, a, b),
        None => x.mul(-a)?.map(Erfc)?.mul(0.5),
    }
}

fn gate_slope(call: &Call, x: &Tensor) -> Result<Tensor> {
    let a = call.float(0)?;
    match call.floats.get(1) {
        Some(&b) => of_cubic(SigmoidDerivative, x, a, b)?.mul(&affine(&x.mul(x)?, 6.0 * b, 2.0 * a)?),
        None => x.mul(x)?.mul(-a * a)?.map(Exp)?.mul(a / PI.sqrt()),
    }
}

fn gelu(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = input(call)?;
    Map::new(Multiply).of(&gate(call, &x)?).of(&x).write(&outputs[0])
}

fn gelu_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = input(call)?;
    let gradient = call.input(1)?;
    gradient.expect_shape("the gradient", &x.shape)?;
    let slope = Map::new(MultiplyAdd).of(&gate_slope(call, &x)?).of(&x).of(&gate(call, &x)?).run()?;
    Map::new(Multiply).of(&slope).of(gradient).write(&outputs[0])
}
