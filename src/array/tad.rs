//! ND4J's "tensors along dimensions": an array seen as sub-arrays that keep some of its axes.
//!
//! Our kernels work from strides, but Java reads these tables, so they are [interned](super::interner).

use std::sync::Arc;

use super::interner::{Interner, Table};
use super::shape_info::{self, ShapeInfo};
use super::{Axes, Layout, MAX_EMPTY_POSITIONS, Order, Tensor};
use crate::device::Address;
use crate::error::{Error, Result};
use crate::{ensure, invalid};

pub struct TadPack {
    /// The shape info of one sub-array.
    pub shape_info: Arc<ShapeInfo>,
    /// Where each sub-array starts, in c order over the other axes.
    offsets: Vec<i64>,
    /// The other axes: the layout whose elements are at those offsets.
    pub starts: Layout,
}

pub(super) static INTERNED: Interner<(Layout, Axes), TadPack> = Interner::new();

impl Table for TadPack {
    fn words(&self) -> &[i64] {
        &self.offsets
    }
}

impl TadPack {
    /// `axes` must be sorted.
    pub fn of(array: &Layout, axes: &[usize]) -> Result<Arc<Self>> {
        let count = array.pick(&array.other_axes(axes)).len();
        ensure!(!array.is_empty() || count <= MAX_EMPTY_POSITIONS, "the empty array {array} has {count} sub-arrays");
        INTERNED.get_or_make((array.clone(), axes.into()), || Self::build(array, axes))
    }

    /// The pack whose shape info and offsets Java passes, in place of axes, to the raw-pointer utilities.
    pub fn with_tables(shape_info: Address, offsets: Address) -> Result<Arc<Self>> {
        let found = INTERNED.find(offsets).filter(|pack| pack.shape_info.address() == shape_info);
        found.ok_or_else(|| invalid!("the sub-arrays' shape and offsets must come from tadOnlyShapeInfo"))
    }

    /// `array` with the axes that count sub-arrays first, and those of one sub-array after them.
    pub fn view(&self, array: &Tensor) -> Result<Tensor> {
        let part = shape_info::parse(self.shape_info.words())?;
        let mut layout = Layout { dtype: array.dtype, ..self.starts.clone() };
        layout.shape.extend(part.shape);
        layout.strides.extend(part.strides);
        array.view(0, layout)
    }

    fn build(array: &Layout, axes: &[usize]) -> Result<Self> {
        if axes.len() == array.rank() {
            return Ok(Self { shape_info: ShapeInfo::of(array)?.intern()?, offsets: vec![0], starts: array.pick(&[]) });
        }
        let mut part = array.pick(axes);
        if part.long_axes().count() > 1 {
            part.order =
                [Order::C, Order::F].into_iter().find(|&order| part.step(order).is_some()).unwrap_or(array.order);
        }
        let starts = array.pick(&array.other_axes(axes));
        let mut offsets = Vec::new();
        offsets.try_reserve_exact(starts.len().max(1)).map_err(|_| {
            Error::OutOfMemory(format!("the host has no room for the offsets of {} sub-arrays", starts.len()))
        })?;
        offsets.extend(starts.offsets().map(|offset| offset as i64));
        offsets.resize(starts.len().max(1), 0);
        Ok(Self { shape_info: ShapeInfo::of(&part)?.intern()?, offsets, starts })
    }
}
