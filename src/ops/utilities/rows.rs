//! Utilities that move whole sub-arrays.

use crate::array::tad::TadPack;
use crate::array::{Shape, Tensor, normalize_axes};
use crate::compute::index;
use crate::error::Result;
use crate::ops::perform;
use crate::{ensure, invalid};

/// An array seen as a list of sub-arrays.
pub struct Rows {
    /// The axes that count the sub-arrays come first.
    pub view: Tensor,
    pub outer_rank: usize,
}

impl Rows {
    pub fn new(array: &Tensor, pack: &TadPack) -> Result<Self> {
        Ok(Self { view: pack.view(array)?, outer_rank: pack.starts.rank() })
    }

    /// The sub-arrays that keep `axes`.
    pub fn along(array: &Tensor, axes: &[i64]) -> Result<Self> {
        let kept = normalize_axes(axes, array.rank())?;
        let others = array.other_axes(&kept);
        Ok(Self { view: array.permute(&[&others[..], &kept].concat())?, outer_rank: others.len() })
    }

    /// A vector as a list of its elements.
    pub fn elements(vector: &Tensor) -> Self {
        Self { view: vector.clone(), outer_rank: vector.rank() }
    }

    pub fn count(&self) -> usize {
        self.view.shape[..self.outer_rank].iter().product()
    }

    fn list_shape(&self) -> Shape {
        [self.count()].into_iter().chain(self.view.shape[self.outer_rank..].iter().copied()).collect()
    }

    /// Sub-array i becomes sub-array `indices[i]` of `source`.
    fn gather_from(&self, source: &Self, indices: &Tensor) -> Result<()> {
        let source = source.view.reshape(&source.list_shape())?;
        match self.view.reshaped_view(&index::gathered_shape(&source, 0, indices)?)? {
            Some(list) if list.dtype == source.dtype => index::gather(&source, 0, indices, &list),
            _ => self.view.assign(&source.gather(0, indices)?.reshape(&self.view.shape)?),
        }
    }
}

pub fn pull(source: &Rows, indices: &Tensor, target: &Rows) -> Result<()> {
    perform("pullRows", || target.gather_from(source, indices))
}

/// Copies each sub-array to an array of its own.
pub fn tear(source: &Rows, targets: &[Tensor]) -> Result<()> {
    perform("tear", || {
        let list = source.view.reshape(&source.list_shape())?;
        let copy = |(index, target): (usize, &Tensor)| target.assign(&list.select(0, index)?.reshape(&target.shape)?);
        targets.iter().enumerate().try_for_each(copy)
    })
}

/// Swaps sub-arrays i and `partners[i]` of each array, for each i in turn. A negative partner means no swap.
pub fn shuffle(arrays: &[Rows], partners: &Tensor) -> Result<()> {
    perform("shuffle", || {
        let count = partners.len();
        let mut order: Vec<usize> = (0..count).collect();
        for (index, partner) in partners.to_vec::<i64>()?.into_iter().enumerate().filter(|&(_, partner)| partner >= 0) {
            let known = Some(partner as usize).filter(|&partner| partner < count);
            order.swap(index, known.ok_or_else(|| invalid!("there is no sub-array {partner} among {count}"))?);
        }
        for array in arrays {
            ensure!(array.count() == count, "each array needs {count} sub-arrays, but one has {}", array.count());
        }
        let order = Tensor::vector(&order)?;
        arrays.iter().try_for_each(|array| array.gather_from(array, &order))
    })
}
