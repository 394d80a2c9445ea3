//! Ops that pick elements by a condition. Those whose shape depends on the count wait for that one number.

use std::borrow::Cow;

use smallvec::smallvec;

use crate::array::{DType, Layout, Order, Shape, Tensor};
use crate::compute::formula::{MatchesOperand, Select};
use crate::compute::scan::Scan;
use crate::compute::{Map, compact};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Layouts, Tensors, ops, shapes};
use crate::ops::legacy::check_condition;
use crate::{bail, ensure};

ops! {
    "select":    3 -> 1                     => Direct(select_shape, select);
    "Where":     1 -> 1                     => Composed(tensorflow_where);
    "where_np": -1 -> 1                     => Composed(numpy_where);
    "choose":   -1 -> 2, floats -2, ints -1 => Composed(choose);
}

/// How far apart two values may be for `choose` to call them equal.
const EQUALITY_TOLERANCE: f64 = 1e-5;

/// The condition as a BOOL array that broadcasts against x. It has a value for each element, each row, or all.
fn mask_over<'a>(condition: &'a Tensor, x: &Tensor) -> Result<Cow<'a, Tensor>> {
    if condition.shape == x.shape && condition.dtype == DType::Bool {
        return Ok(Cow::Borrowed(condition));
    }
    let shape: Shape = match x.shape.first() {
        _ if condition.shape == x.shape => x.shape.clone(),
        _ if condition.len() == 1 => Shape::new(),
        Some(&rows) if condition.len() == rows => x.reduced_shape(&x.other_axes(&[0]), true),
        _ => bail!("the condition {condition} must have a value for each element of {x}, or for each of its rows"),
    };
    condition.cast(DType::Bool)?.reshape(&shape).map(Cow::Owned)
}

fn select_shape(call: &Call) -> Result<Layouts> {
    let [_, x, y] = call.take()?;
    y.expect_shape("y", &x.shape)?;
    Ok(smallvec![shapes::like(x)])
}

fn select(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [condition, x, y] = call.take()?;
    Map::new(Select).of(&*mask_over(condition, x)?).of(x).of(y).write(&outputs[0])
}

fn selected(call: &Call) -> Result<Tensors> {
    let outputs = vec![Tensor::allocate(select_shape(call)?.remove(0))?];
    select(call, &outputs)?;
    Ok(outputs)
}

/// A row of coordinates for each element that is not zero. `None` if there is no such element.
fn true_coordinates(call: &Call, order: Order) -> Result<Option<Tensor>> {
    let [condition] = call.inputs else { bail!("needs 1 or 3 inputs, but got {}", call.inputs.len()) };
    Ok(Some(compact::coordinates(condition, order)?).filter(|rows| rows.shape[0] > 0))
}

fn no_coordinates() -> Result<Tensors> {
    Ok(vec![Tensor::allocate(Layout::shapeless(DType::I64))?])
}

/// With three inputs this is `select`. With one, it lists the coordinates where that is true.
fn tensorflow_where(call: &Call) -> Result<Tensors> {
    if call.inputs.len() == 3 {
        return selected(call);
    }
    true_coordinates(call, Order::C)?.map_or_else(no_coordinates, |coordinates| Ok(vec![coordinates]))
}

/// With one input, a vector of coordinates for each axis. With three it is NumPy's `place`: x, with successive elements
/// of y wherever the condition holds. A condition on rows chooses as `select` does.
fn numpy_where(call: &Call) -> Result<Tensors> {
    let [condition, x, y] = call.inputs else {
        let columns = |rows: Tensor| (0..rows.shape[1]).map(|axis| rows.with_order(Order::C).select(1, axis)).collect();
        return true_coordinates(call, Order::F)?.map_or_else(no_coordinates, columns);
    };
    if condition.shape != x.shape || x.is_empty() {
        return selected(call);
    }
    let mask = condition.cast(DType::Bool)?;
    let replacements = if y.len() == 1 {
        y.reshape(&[])?
    } else {
        let earlier = Tensor::empty(DType::I64, &[x.len()])?;
        Scan::SUM.exclusive(true).write(&mask.flatten()?, 0, &earlier)?;
        y.flatten()?.gather(0, &mask.choose(&earlier.reshape(&x.shape)?, 0)?)?
    };
    Ok(vec![Map::new(Select).of(&mask).of(&replacements).of(x).run_as(x.dtype)?.with_order(x.order)])
}

/// The elements that meet a numbered condition, and their count. They are compared with the second input, or else with
/// the floating-point argument.
fn choose(call: &Call) -> Result<Tensors> {
    let first = call.input(0)?;
    let second = call.inputs.get(1).map_or_else(|| Tensor::scalar(first.dtype, call.float(0)?), |y| Ok(y.clone()))?;
    let (x, reference) = if first.len() == 1 && second.len() > 1 { (&second, first) } else { (first, &second) };
    ensure!(
        reference.len() == 1 || reference.len() == x.len(),
        "cannot compare {x} with {reference}: their lengths differ"
    );
    let x = x.flatten()?;
    let reference = reference.flatten()?;
    let condition = call.int(0)?;
    check_condition(condition)?;
    let test = Map::new(MatchesOperand).of(&x).of(&reference).parameters([0.0, EQUALITY_TOLERANCE, condition as f64]);
    let chosen = x.gather(0, &compact::positions(&test.run_as(DType::Bool)?)?)?;
    let count = Tensor::scalar(DType::I64, chosen.len())?;
    Ok(vec![chosen, count])
}
