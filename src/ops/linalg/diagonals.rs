//! Ops that make, take or keep the diagonals of matrices.

use std::ops::RangeInclusive;

use smallvec::smallvec;

use super::matmul::spread;
use crate::array::{DType, Layout, Order, Shape, Tensor};
use crate::compute::Map;
use crate::compute::linalg::{Triangle, batch_of};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};
use crate::{bail, ensure, invalid};

ops! {
    "diag" | "MatrixDiag":               1 -> 1 => Composed(diagonal_array);
    "diag_part" | "DiagPart":            1 -> 1 => Composed(array_diagonal);
    "matrix_diag":                       1 -> 1 => Composed(diagonal_matrices);
    "matrix_diag_part":                  1 -> 1 => Composed(|call| Ok(vec![call.input(0)?.diagonal()?]));
    "matrix_set_diag" | "MatrixSetDiag": 2 -> 1 => Composed(replace_diagonals);
    "matrix_band_part" | "band_part":    1 -> 1, in_place => Direct(band_shape, band);
    "trace":                             1 -> 1 => Composed(trace);
    "eye":                               -2 -> 1, floats -2, ints -2 =>
        Direct(eye_shape, |_, outputs| outputs[0].set_identity());
    "tri":                               -2 -> 1, ints 1 => Direct(lower_ones_shape, lower_ones);
    "triu":                              1 -> 1 => Direct(upper_triangle_shape, upper_triangle);
    "triu_bp":                           2 -> 1 => Composed(upper_triangle_gradient);
}

fn on_diagonals(values: &Tensor) -> Result<Tensor> {
    let size = values.shape.last().ok_or_else(|| invalid!("expected a vector or a batch of them, but got {values}"))?;
    let matrices = Tensor::zeros(values.dtype, &batch_of(&values.shape, &[*size]))?;
    matrices.diagonal()?.assign(values)?;
    Ok(matrices)
}

fn diagonal_matrices(call: &Call) -> Result<Tensors> {
    Ok(vec![on_diagonals(call.input(0)?)?])
}

/// `result[i.., i..] = x[i..]`. A scalar, a row and a column count as vectors.
fn diagonal_array(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    ensure!(x.rank() <= 3, "the rank must be at most 3, but the input is {x}");
    let matrix = on_diagonals(&x.flatten()?)?;
    let is_vector = x.rank() < 2 || (x.rank() == 2 && x.shape.contains(&1));
    Ok(vec![if is_vector { matrix } else { matrix.reshape(&x.shape.repeat(2))? }])
}

/// `result[i..] = x[i.., i..]`
fn array_diagonal(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let half = x.rank() / 2;
    ensure!(half > 0 && x.shape[..half] == x.shape[half..], "the two halves of the shape must be equal, but got {x}");
    let strides = (0..half).map(|axis| x.strides[axis] + x.strides[half + axis]).collect();
    Ok(vec![x.view(0, Layout { strides, ..Layout::ordered(x.dtype, &x.shape[..half], x.order) })?])
}

fn replace_diagonals(call: &Call) -> Result<Tensors> {
    let [x, values] = call.take()?;
    let result = x.duplicate()?;
    values.expect_shape("the diagonals", &result.diagonal()?.shape)?;
    result.diagonal()?.assign(values)?;
    Ok(vec![result])
}

/// Keeps so many diagonals below the main one and above it, or all for a negative count.
fn kept_diagonals(call: &Call) -> Result<RangeInclusive<i64>> {
    let x = call.input(0)?;
    let [below, above] = match call.inputs {
        [_] => call.ints_from(0)?,
        _ => [call.input(1)?.item()?, call.input(2)?.item()?],
    };
    let [rows, columns] = x.matrices()?.1;
    let fits = below <= rows as i64 && above <= columns as i64;
    ensure!(fits, "{x} does not have {below} diagonals below its main one and {above} above it");
    let [below, above]: [i64; 2] = [below, above].map(|count| if count < 0 { i64::MAX } else { count });
    Ok(-below..=above)
}

fn band_shape(call: &Call) -> Result<Layouts> {
    kept_diagonals(call).and_then(|_| shapes::like_input(call))
}

fn band(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Map::band(kept_diagonals(call)?).of(call.input(0)?).of(0).write(&outputs[0])
}

fn trace(call: &Call) -> Result<Tensors> {
    let diagonals = call.input(0)?.diagonal()?;
    Ok(vec![diagonals.sum(&[diagonals.rank() - 1], false)?])
}

/// The inputs, or else the integer arguments, list: perhaps an order's negated code, the rows, perhaps the columns,
/// and any leading axes. The floating-point argument is the code of the type.
fn eye_shape(call: &Call) -> Result<Layouts> {
    let from_inputs = call.inputs.iter().map(Tensor::to_vec).collect::<Result<Vec<Vec<i64>>>>()?.concat();
    let listed = if call.inputs.is_empty() { call.ints } else { &from_inputs };
    let (order, sizes) = match listed {
        [code @ (-99 | -102), sizes @ ..] => (Order::from_code(-code), sizes),
        sizes => (Order::C, sizes),
    };
    let size = |&size| usize::try_from(size).map_err(|_| invalid!("the sizes {sizes:?} cannot be negative"));
    let shape = match sizes.iter().map(size).collect::<Result<Shape>>()?[..] {
        [] => bail!("needs at least the number of rows"),
        [rows] => smallvec![rows, rows],
        [rows, columns, ref batch @ ..] => batch_of(batch, &[rows, columns]),
    };
    let dtype = call.floats.first().map_or(Ok(call.dtype_or(0, DType::F32)), |&code| DType::from_code(code as i32))?;
    Ok(smallvec![Layout::ordered(dtype, &shape, order)])
}

/// The integer arguments are the rows, the columns and the last diagonal of ones.
fn lower_ones_shape(call: &Call) -> Result<Layouts> {
    let rows = call.size(0, "the number of rows")?;
    let columns = if call.ints.len() > 1 { call.size(1, "the number of columns")? } else { rows };
    Ok(smallvec![Layout::new(call.dtype_or(0, DType::F32), &[rows, columns])])
}

fn lower_ones(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Triangle::Lower.choice(call.int_or(2, 0)).of(1).of(0).write(&outputs[0])
}

/// A vector stands for the square matrix that has it in every row.
fn as_matrices(x: &Tensor) -> Result<Tensor> {
    if x.rank() == 1 { x.broadcast_to(&[x.len(), x.len()]) } else { Ok(x.clone()) }
}

fn upper_triangle_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let whole = as_matrices(x)?;
    whole.matrices()?;
    Ok(smallvec![Layout::ordered(x.dtype, &whole.shape, x.order)])
}

fn upper_triangle(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Triangle::Upper.choice(call.int_or(0, 0)).of(call.input(0)?).of(0).write(&outputs[0])
}

fn upper_triangle_gradient(call: &Call) -> Result<Tensors> {
    let [x, gradient] = call.take()?;
    let kept = spread(gradient, &as_matrices(x)?.shape)?.triangle(Triangle::Upper, call.int_or(0, 0))?;
    Ok(vec![kept.sum_to(&x.shape)?.cast(x.dtype)?.with_order(x.order)])
}
