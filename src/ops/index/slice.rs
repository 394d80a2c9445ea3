//! Slices, and NumPy's basic indexing as TensorFlow and SameDiff encode it.

use crate::array::{Layout, Order, Tensor};
use crate::compute::launch::copy_if_overlapping;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Tensors, ops, shapes};
use crate::{bail, ensure};

ops! {
    "strided_slice" | "stridedslice":  1 -> 1, ints 5             => Composed(strided_slice);
    "strided_slice_bp":                2 -> 1, ints 5             => Direct(shapes::like_input, strided_slice_gradient);
    "create_view":                    -2 -> -1, in_place, ints -2 => Composed(create_view);
    "slice":                           1 -> 1, ints -2            => Composed(slice);
    "slice_bp":                        2 -> 1, ints -2            => Direct(shapes::like_input, slice_gradient);
}

#[derive(Clone, Copy, PartialEq)]
enum Index {
    /// Python's `begin:end:step`.
    Range {
        begin: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    Point(i64),
    NewAxis,
    Ellipsis,
}

/// The first position and the number of positions in Python's `begin:end:step` of an axis.
fn resolve(size: usize, begin: Option<i64>, end: Option<i64>, step: i64) -> (usize, usize) {
    let size = size as i64;
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let bound = |position: i64| if position < 0 { position + size } else { position }.clamp(low, high);
    let (first, past) = if step > 0 { (low, high) } else { (high, low) };
    let begin = begin.map_or(first, bound);
    let end = end.map_or(past, bound);
    let distance = ((end - begin) * step.signum()).max(0) as u64;
    (begin.max(0) as usize, distance.div_ceil(step.unsigned_abs()) as usize)
}

fn index(x: &Tensor, indices: &[Index]) -> Result<Tensor> {
    let named = indices.iter().filter(|index| matches!(index, Index::Range { .. } | Index::Point(_))).count();
    ensure!(named <= x.rank(), "cannot index {named} axes of {x}");
    ensure!(indices.iter().filter(|&&index| index == Index::Ellipsis).count() <= 1, "there can be only one ellipsis");
    let mut view = x.clone();
    let mut axis = 0;
    for &index in indices {
        match index {
            Index::Range { begin, end, step } => {
                ensure!(step != 0, "a step cannot be 0");
                let (start, count) = resolve(view.shape[axis], begin, end, step);
                view = view.slice(axis, start, count, if count > 1 { step as isize } else { 1 })?;
                axis += 1;
            }
            Index::Point(position) => {
                let size = view.shape[axis] as i64;
                ensure!((-size..size).contains(&position), "index {position} is outside an axis of size {size} of {x}");
                view = view.select(axis, position.rem_euclid(size) as usize)?;
            }
            Index::NewAxis => {
                view = view.unsqueeze(axis)?;
                axis += 1;
            }
            Index::Ellipsis => axis += x.rank() - named,
        }
    }
    Ok(view)
}

/// Five masks, with a bit per index, are followed by all begins, all ends and all steps. If they are not, those three
/// lists are the inputs from `first_list` on.
fn masked_indices(call: &Call, first_list: usize) -> Result<Vec<Index>> {
    let [no_begin, ellipsis, no_end, new_axis, point] = call.ints_from(0)?;
    let [begins, ends, steps] = match &call.ints[5..] {
        [] => {
            let begins = call.input(first_list)?.to_vec()?;
            let steps = call.inputs.get(first_list + 2).map_or_else(|| Ok(vec![1; begins.len()]), Tensor::to_vec)?;
            [begins, call.input(first_list + 1)?.to_vec()?, steps]
        }
        lists => {
            let (begins, rest) = lists.split_at(lists.len() / 3);
            let (ends, steps) = rest.split_at(begins.len());
            [begins, ends, steps].map(<[i64]>::to_vec)
        }
    };
    ensure!(
        begins.len() == ends.len() && begins.len() == steps.len(),
        "the begins {begins:?}, ends {ends:?} and steps {steps:?} must be equal in number"
    );
    let index = |at: usize| {
        let marked = |mask: i64| at < 64 && mask >> at & 1 == 1;
        let unless = |mask, position| (!marked(mask)).then_some(position);
        if marked(ellipsis) {
            Index::Ellipsis
        } else if marked(new_axis) {
            Index::NewAxis
        } else if marked(point) {
            Index::Point(begins[at])
        } else {
            Index::Range { begin: unless(no_begin, begins[at]), end: unless(no_end, ends[at]), step: steps[at] }
        }
    };
    Ok((0..begins.len()).map(index).collect())
}

fn strided_slice(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let view = index(x, &masked_indices(call, 1)?)?;
    // ND4J gives an empty slice a shape only if some axis is left with positions.
    if view.rank() == x.rank() && view.is_empty() && view.shape.iter().all(|&size| size == 0) {
        return Ok(vec![Tensor::allocate(Layout::shapeless(x.dtype))?]);
    }
    Ok(vec![view.cast(call.dtype_or(0, x.dtype))?.with_order(Order::C)])
}

fn strided_slice_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let output = &outputs[0];
    let slice = index(output, &masked_indices(call, 2)?)?;
    let gradient = copy_if_overlapping(call.input(1)?, output)?;
    let gradient = if gradient.len() == 1 { gradient.reshape(&[])? } else { gradient.reshape(&slice.shape)? };
    output.fill(0)?;
    slice.assign(&gradient)
}

/// Each input after the first is one index, as `CreateView` in Java encodes it. The result is a copy.
fn create_view(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let decode = |code: &Tensor| {
        Ok(match code.to_vec::<i64>()?[..] {
            [0, _, _, position, ..] => Index::Point(position),
            [1, _, _, begin, end, step, inclusive] => {
                Index::Range { begin: Some(begin), end: Some(end.saturating_add((inclusive > 0).into())), step }
            }
            [2, ..] => Index::Range { begin: None, end: None, step: 1 },
            [3, ..] => Index::NewAxis,
            ref other => bail!("{other:?} does not encode a point, an interval, a whole axis or a new axis"),
        })
    };
    Ok(vec![index(x, &call.inputs[1..].iter().map(decode).collect::<Result<Vec<_>>>()?)?])
}

/// The part of `x` that a start and a size for each axis give. A size of -1 reaches to the end. Both lists are inputs
/// if there are at least three of those, and otherwise integer arguments.
fn region(call: &Call, x: &Tensor) -> Result<Tensor> {
    let rank = x.rank();
    let (starts, sizes) = match (call.inputs, call.ints.get(..2 * rank)) {
        ([_, starts, sizes, ..], _) => (starts.to_vec::<i64>()?, sizes.to_vec::<i64>()?),
        (_, Some(ints)) => (ints[..rank].to_vec(), ints[rank..].to_vec()),
        _ => bail!("needs a start and a size for each axis of {x}, but got {:?}", call.ints),
    };
    let misfit = || format!("cannot slice {x} from {starts:?} with sizes {sizes:?}");
    ensure!(starts.len() == rank && sizes.len() == rank, "{}", misfit());
    (0..rank).try_fold(x.clone(), |part, axis| {
        let start = starts[axis];
        let room = (x.shape[axis] as i64).saturating_sub(starts[axis]);
        let size = if sizes[axis] == -1 { room } else { sizes[axis] };
        ensure!(start >= 0 && (0..=room).contains(&size), "{}", misfit());
        part.narrow(axis, start as usize, size as usize)
    })
}

fn slice(call: &Call) -> Result<Tensors> {
    Ok(vec![region(call, call.input(0)?)?.with_order(Order::C)])
}

fn slice_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let gradient = copy_if_overlapping(call.input(if call.inputs.len() > 2 { 3 } else { 1 })?, &outputs[0])?;
    let part = region(call, &outputs[0])?;
    let gradient = gradient.broadcast_to(&part.shape)?;
    outputs[0].fill(0)?;
    part.assign(&gradient)
}
