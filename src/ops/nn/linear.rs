//! A dense layer as one op, and the gradient of its bias, for SameDiff's plans. Each array may have its own type.
//!
//! `rs_linear` is `activation(a b + bias) + residual`, of two matrices. The first integer argument is the activation,
//! and the second says that the third input is a bias. A residual comes last.
//!
//! `rs_bias_bp` sums the rows of a gradient. Given a ReLU's output too, it first takes the gradient back through that,
//! and gives the result as a second output.

use smallvec::smallvec;

use crate::array::{Layout, Tensor};
use crate::compute::gemm::{Activation, Epilogue, linear, product_shape};
use crate::compute::rows::{Gate, column_sums};
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops, shapes};
use crate::{bail, ensure};

ops! {
    "rs_linear":  2 -> 1, ints 2 => Direct(linear_shape, write_linear);
    "rs_bias_bp": 1 -> -1 => Direct(bias_gradient_shapes, write_bias_gradient);
}

fn expect_reals(call: &Call) -> Result<()> {
    call.inputs.iter().try_for_each(|input| {
        ensure!(input.dtype.is_float(), "the inputs must have a floating-point type, but one is {input}");
        Ok(())
    })
}

fn epilogue(call: &Call) -> Result<Epilogue> {
    let activation = match call.int(0)? {
        0 => None,
        1 => Some(Activation::Relu),
        2 => Some(Activation::Gelu),
        3 => Some(Activation::GeluTanh),
        code => bail!("the activation must be 0 (none), 1 (ReLU), 2 (GELU) or 3 (GELU by tanh), but is {code}"),
    };
    let bias = call.is_set(1)?.then(|| call.input(2).cloned()).transpose()?;
    let residual = call.inputs.get(2 + usize::from(bias.is_some())).cloned();
    Ok(Epilogue { bias, activation, residual })
}

fn linear_shape(call: &Call) -> Result<Layouts> {
    expect_reals(call)?;
    let [a, b] = call.take()?;
    let (_, [_, width]) = (a.dims::<2>("the first factor")?, b.dims("the second factor")?);
    let (shape, Epilogue { bias, residual, .. }) = (product_shape(a, b)?, epilogue(call)?);
    bias.map_or(Ok(()), |bias| bias.expect_shape("the bias", &[width]))?;
    residual.map_or(Ok(()), |residual| residual.expect_shape("the residual", &shape))?;
    Ok(smallvec![Layout::new(a.dtype.promote(b.dtype), &shape)])
}

fn write_linear(call: &Call, outputs: &[Tensor]) -> Result<()> {
    linear(call.input(0)?, call.input(1)?, &epilogue(call)?, &outputs[0])
}

fn bias_gradient_shapes(call: &Call) -> Result<Layouts> {
    expect_reals(call)?;
    let gradient = call.input(0)?;
    let [_, width] = gradient.dims("the gradient")?;
    let mut layouts: Layouts = smallvec![Layout::new(gradient.dtype, &[width])];
    if let Some(activations) = call.inputs.get(1) {
        activations.expect_shape("the ReLU's output", &gradient.shape)?;
        layouts.push(shapes::like(gradient));
    }
    Ok(layouts)
}

fn write_bias_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let gate = call.inputs.get(1).map(|activations| Gate { activations, gated: &outputs[1] });
    column_sums(call.input(0)?, gate, &outputs[0])
}
