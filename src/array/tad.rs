//! ND4J's "tensors along dimensions": an array seen as sub-arrays that keep some of its axes.
//!
//! Our kernels work from strides, but Java reads these tables and keeps their addresses for good.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shape_info::{self, ShapeInfo, intern};
use super::{Axes, Layout, MAX_EMPTY_POSITIONS, Order, Tensor};
use crate::device::Address;
use crate::error::{Error, Result};
use crate::{ensure, invalid};

pub struct TadPack {
    /// The shape info of one sub-array.
    pub shape_info: ShapeInfo,
    /// Where each sub-array starts, in c order over the other axes. Never empty, so that it has an address of its own.
    pub offsets: &'static [i64],
    /// The other axes: the layout whose elements are at those offsets.
    pub starts: Layout,
}

#[derive(Default)]
struct Packs {
    by_array: FxHashMap<(Layout, Axes), &'static TadPack>,
    by_tables: FxHashMap<[Address; 2], &'static TadPack>,
}

static PACKS: LazyLock<Mutex<Packs>> = LazyLock::new(Mutex::default);

impl TadPack {
    /// `axes` must be sorted.
    pub fn of(array: &Layout, axes: &[usize]) -> Result<&'static Self> {
        let count = array.pick(&array.other_axes(axes)).len();
        ensure!(!array.is_empty() || count <= MAX_EMPTY_POSITIONS, "the empty array {array} has {count} sub-arrays");
        let key = (array.clone(), Axes::from(axes));
        let mut packs = PACKS.lock();
        if let Some(pack) = packs.by_array.get(&key) {
            return Ok(pack);
        }
        let pack: &Self = Box::leak(Box::new(Self::build(array, axes)?));
        packs.by_array.insert(key, pack);
        packs.by_tables.insert([pack.shape_info.words(), pack.offsets].map(|table| table.as_ptr() as Address), pack);
        Ok(pack)
    }

    /// The pack whose shape info and offsets Java passes, in place of axes, to the raw-pointer utilities.
    pub fn with_tables(shape_info: Address, offsets: Address) -> Result<&'static Self> {
        let found = PACKS.lock().by_tables.get(&[shape_info, offsets]).copied();
        found.ok_or_else(|| invalid!("the sub-arrays' shape and offsets must come from tadOnlyShapeInfo"))
    }

    /// `array` with the axes that count sub-arrays first, and those of one sub-array after them.
    pub fn view(&self, array: &Tensor) -> Result<Tensor> {
        // SAFETY: these are the words of a whole shape info.
        let part = unsafe { shape_info::read(self.shape_info.words().as_ptr())? };
        let mut layout = Layout { dtype: array.dtype, ..self.starts.clone() };
        layout.shape.extend(part.shape);
        layout.strides.extend(part.strides);
        array.view(0, layout)
    }

    fn build(array: &Layout, axes: &[usize]) -> Result<Self> {
        if axes.len() == array.rank() {
            return Ok(Self { shape_info: ShapeInfo::of(array)?, offsets: intern(vec![0]), starts: array.pick(&[]) });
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
        Ok(Self { shape_info: ShapeInfo::of(&part)?, offsets: intern(offsets), starts })
    }
}
