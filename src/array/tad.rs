//! ND4J's "tensors along dimensions": an array seen as sub-arrays that keep some of its axes.
//!
//! Our kernels work from strides, but Java reads these tables and keeps their addresses for good.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shape_info::{ShapeInfo, intern};
use super::{Axes, Layout, Order};
use crate::error::{Error, Result};

pub struct TadPack {
    /// The shape info of one sub-array.
    pub shape_info: ShapeInfo,
    /// Where each sub-array starts, in c order over the other axes. Never empty, so that it has an address of its own.
    pub offsets: &'static [i64],
    pub count: usize,
}

type Packs = FxHashMap<(Layout, Axes), &'static TadPack>;

impl TadPack {
    /// `axes` must be sorted.
    pub fn of(array: &Layout, axes: &[usize]) -> Result<&'static Self> {
        static PACKS: LazyLock<Mutex<Packs>> = LazyLock::new(Mutex::default);
        let key = (array.clone(), Axes::from(axes));
        let mut packs = PACKS.lock();
        if let Some(pack) = packs.get(&key) {
            return Ok(pack);
        }
        let pack = Box::leak(Box::new(Self::build(array, axes)?));
        packs.insert(key, pack);
        Ok(pack)
    }

    fn build(array: &Layout, axes: &[usize]) -> Result<Self> {
        if axes.len() == array.rank() {
            return Ok(Self { shape_info: ShapeInfo::of(array)?, offsets: intern(vec![0]), count: 1 });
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
        Ok(Self { shape_info: ShapeInfo::of(&part)?, offsets: intern(offsets), count: starts.len() })
    }
}
