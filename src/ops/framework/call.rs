//! The arrays and arguments of one call to a custom op. A missing one is an error, never a panic.

use std::cell::Cell;

use crate::array::{Axes, DType, Layout, MAX_EMPTY_POSITIONS, Order, Tensor, axis_index, normalize_axes};
use crate::compute::random::Generator;
use crate::error::Result;
use crate::{ensure, invalid};

pub struct Call<'a> {
    pub inputs: &'a [Tensor],
    /// What the caller supplied. Empty while shapes are calculated.
    pub outputs: &'a [Tensor],
    pub ints: &'a [i64],
    pub floats: &'a [f64],
    pub flags: &'a [bool],
    pub dtypes: &'a [DType],
    /// Java takes this state back after the op.
    pub generator: Cell<Generator>,
}

fn required<'a, T>(values: &'a [T], start: usize, count: usize, kind: &str) -> Result<&'a [T]> {
    let end = start + count;
    values.get(start..end).ok_or_else(|| invalid!("needs at least {end} {kind}, but got {}", values.len()))
}

impl<'a> Call<'a> {
    /// Refuses an empty array with a huge axis, unless an input has as many elements: it may be a slice of that one.
    pub(super) fn check_if_empty(&self, array: &Layout) -> Result<()> {
        if array.is_empty() {
            let limit = self.inputs.iter().map(|input| input.len()).fold(MAX_EMPTY_POSITIONS, usize::max);
            ensure!(array.shape.iter().all(|&size| size <= limit), "the empty array {array} has a size above {limit}");
        }
        Ok(())
    }

    pub fn input(&self, index: usize) -> Result<&'a Tensor> {
        Ok(&required(self.inputs, index, 1, "inputs")?[0])
    }

    /// The first `N` inputs: `let [x, weights] = call.take()?`.
    pub fn take<const N: usize>(&self) -> Result<[&'a Tensor; N]> {
        let inputs = required(self.inputs, 0, N, "inputs")?;
        Ok(std::array::from_fn(|index| &inputs[index]))
    }

    /// An input that may be left out, or passed as an empty array.
    pub fn optional(&self, index: usize) -> Option<&'a Tensor> {
        self.inputs.get(index).filter(|input| !input.is_empty())
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        Ok(self.ints_from::<1>(index)?[0])
    }

    pub fn ints_from<const N: usize>(&self, start: usize) -> Result<[i64; N]> {
        let ints = required(self.ints, start, N, "integer arguments")?;
        Ok(std::array::from_fn(|index| ints[index]))
    }

    pub fn int_or(&self, index: usize, default: i64) -> i64 {
        self.ints.get(index).copied().unwrap_or(default)
    }

    /// An integer argument that stands for a boolean, or picks one of two modes. False if it is absent.
    pub fn is_set(&self, index: usize) -> Result<bool> {
        let value = self.int_or(index, 0);
        ensure!(matches!(value, 0 | 1), "integer argument {index} must be 0 or 1, but is {value}");
        Ok(value == 1)
    }

    /// An integer argument that is the letter of an order.
    pub fn order(&self, index: usize) -> Result<Order> {
        let letter = self.int(index)?;
        let order = Order::from_code(letter);
        ensure!(order.code() == letter, "the order must be 'c' (99) or 'f' (102), but is {letter}");
        Ok(order)
    }

    /// An integer argument that is a size or a count. `role` names it in the error.
    pub fn size(&self, index: usize, role: &str) -> Result<usize> {
        let value = self.int(index)?;
        usize::try_from(value).map_err(|_| invalid!("{role} cannot be negative, but is {value}"))
    }

    pub fn float(&self, index: usize) -> Result<f64> {
        Ok(self.floats_from::<1>(index)?[0])
    }

    pub fn floats_from<const N: usize>(&self, start: usize) -> Result<[f64; N]> {
        let floats = required(self.floats, start, N, "floating-point arguments")?;
        Ok(std::array::from_fn(|index| floats[index]))
    }

    pub fn float_or(&self, index: usize, default: f64) -> f64 {
        self.floats.get(index).copied().unwrap_or(default)
    }

    pub fn flag_or(&self, index: usize, default: bool) -> bool {
        self.flags.get(index).copied().unwrap_or(default)
    }

    pub fn dtype_or(&self, index: usize, default: DType) -> DType {
        self.dtypes.get(index).copied().unwrap_or(default)
    }

    /// An integer argument that is the code of a type.
    pub fn coded_dtype(&self, index: usize) -> Result<DType> {
        let code = self.int(index)?;
        DType::from_code(i32::try_from(code).map_err(|_| invalid!("{code} is not the code of a data type"))?)
    }

    /// The axis of `array` that an integer argument names, perhaps from the end.
    pub fn axis_or(&self, index: usize, default: i64, array: &Tensor) -> Result<usize> {
        axis_index(self.int_or(index, default), array.rank())
    }

    /// A list that comes as the input of this index if there is one, and otherwise as all the integer arguments.
    pub fn list(&self, input: usize) -> Result<Vec<i64>> {
        self.inputs.get(input).map_or_else(|| Ok(self.ints.to_vec()), Tensor::to_vec)
    }

    /// A [`Call::list`] of axes of `array`, sorted. An empty list means all.
    pub fn axes(&self, input: usize, array: &Tensor) -> Result<Axes> {
        normalize_axes(&self.list(input)?, array.rank())
    }
}
