//! Ops that answer a question about whole arrays with one BOOL.

use crate::array::{DType, Tensor};
use crate::compute::formula::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::compute::{Fold, Formula, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};

ops! {
    "eq_scalar" | "Equals": 2 -> 1, in_place => Composed(|call| firsts(call, Equal));
    "neq_scalar" | "NotEquals" | "notequals": 2 -> 1, in_place => Composed(|call| firsts(call, NotEqual));
    "lt_scalar": 2 -> 1, in_place => Composed(|call| firsts(call, Less));
    "lte_scalar" | "LessOrEquals" | "lessorequals": 2 -> 1, in_place => Composed(|call| firsts(call, LessOrEqual));
    "gt_scalar": 2 -> 1, in_place => Composed(|call| firsts(call, Greater));
    "gte_scalar" | "GreaterOrEquals" | "greaterOrEquals":
        2 -> 1, in_place => Composed(|call| firsts(call, GreaterOrEqual));
    "is_non_decreasing": 1 -> 1, in_place => Composed(|call| never(call, Greater));
    "is_strictly_increasing": 1 -> 1, in_place => Composed(|call| never(call, GreaterOrEqual));
    "is_numeric_tensor": 1 -> 1, in_place => Composed(is_numeric);
}

/// Compares the first elements of two arrays.
fn firsts(call: &Call, comparison: Formula) -> Result<Tensors> {
    let [x, y] = call.take()?;
    ensure!(!x.is_empty() && !y.is_empty(), "cannot compare {x} with {y}: each needs an element");
    let first = |array: &Tensor| array.view(0, array.pick(&[]));
    Ok(vec![first(x)?.test(comparison, &first(y)?)?])
}

/// Whether no element and its successor in c order satisfy the comparison.
fn never(call: &Call, comparison: Formula) -> Result<Tensors> {
    let x = call.input(0)?.flatten()?;
    let pairs = x.len().saturating_sub(1);
    let holds = x.narrow(0, 0, pairs)?.test(comparison, &x.narrow(0, 1, pairs)?)?;
    Ok(vec![Reduce::new(Fold::Sum).of(Term::NonZero).run(&holds, &[0], false)?.equal(0)?])
}

fn is_numeric(call: &Call) -> Result<Tensors> {
    let dtype = call.input(0)?.dtype;
    Ok(vec![Tensor::scalar(DType::Bool, dtype.is_float() || dtype.is_integer())?])
}
