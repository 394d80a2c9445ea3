//! Utilities that sort or update an array in place.

use crate::array::tad::TadPack;
use crate::array::{Order, Shape, Tensor, normalize_axes};
use crate::compute::scatter::Scatter;
use crate::compute::sort::Sort;
use crate::error::Result;
use crate::ops::perform;
use crate::{ensure, invalid};

/// Sorts each sub-array that keeps `axes`. As in ND4J, a whole array that is evenly spaced in f order is sorted in that
/// order, and anything else in c order.
pub fn sort(array: &Tensor, axes: &[i64], descending: bool) -> Result<()> {
    perform("sort", || {
        let mut axes = normalize_axes(axes, array.rank())?;
        if axes.len() == array.rank() && array.order == Order::F && array.step(Order::F).is_some() {
            axes.reverse();
        }
        let order = if descending { Sort::Descending } else { Sort::Ascending };
        let (view, rows) = array.grouped(&axes)?;
        view.assign(&order.values(&view.reshape(&rows)?, rows.len() - 1)?.reshape(&view.shape)?)
    })
}

/// An array with the axes that count its sub-arrays first, and the number of those axes.
pub struct SubArrays(pub Tensor, pub usize);

impl SubArrays {
    pub fn of(array: &Tensor, pack: &TadPack) -> Result<Self> {
        Ok(Self(pack.view(array)?, pack.starts.rank()))
    }

    fn list_shape(&self) -> Shape {
        let (outer, inner) = self.0.shape.split_at(self.1);
        [outer.iter().product()].iter().chain(inner).copied().collect()
    }

    /// Updates sub-array `indices[i]` with sub-array i of `updates`. `code` is the ordinal of an `UpdateOp`.
    pub fn update(&self, code: i64, indices: &Tensor, updates: &Self) -> Result<()> {
        use Scatter::*;
        let operations = [Add, Subtract, Multiply, Divide, ReverseSubtract, ReverseDivide, Assign];
        let operation = operations.get(code as usize).ok_or_else(|| invalid!("{code} is not the code of an update"))?;
        let list = self.list_shape();
        let offered = updates.list_shape();
        let mut wanted = list.clone();
        wanted[0] = indices.len();
        ensure!(
            offered[0] >= wanted[0] && offered[1..].iter().product::<usize>() == wanted[1..].iter().product::<usize>(),
            "the updates, as a list of sub-arrays, must have shape {wanted:?}, but have {offered:?}"
        );
        let updates = updates.0.reshape(&offered)?.narrow(0, 0, wanted[0])?.reshape(&wanted)?;
        self.0.update_as(&list, |target| operation.along(target, 0, &indices.flatten()?, &updates))
    }
}

pub fn scatter_update(code: i32, target: &SubArrays, indices: &Tensor, updates: &SubArrays) -> Result<()> {
    perform("scatterUpdate", || target.update(code.into(), indices, updates))
}
