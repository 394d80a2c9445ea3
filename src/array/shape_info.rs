//! ND4J's shape infos: `rank, shape, strides, extras, element-wise stride, order`, all INT64.
//!
//! Those whose addresses Java is given are [interned](super::interner). No kernel reads them: the "device" address is
//! the host address again.

use std::slice;
use std::sync::Arc;

use super::interner::{Interner, Table};
use super::layout::per_axis;
use super::{DType, Layout, MAX_RANK, Order};
use crate::ensure;
use crate::error::{Error, Result};

pub const EMPTY: i64 = 1 << 3;
const UNSIGNED: i64 = 1 << 23;
/// The unsigned bit, and the bits from BFLOAT16 to UTF32.
const TYPE_BITS: i64 = UNSIGNED | 0xfff << 11;

fn type_bits(dtype: DType) -> i64 {
    let bit = match dtype {
        DType::BF16 => 11,
        DType::F16 => 12,
        DType::F32 => 13,
        DType::F64 => 14,
        DType::I8 | DType::U8 => 15,
        DType::I16 | DType::U16 => 16,
        DType::I32 | DType::U32 => 17,
        DType::I64 | DType::U64 => 18,
        DType::Bool => 19,
        DType::Utf8 => 20,
    };
    1 << bit | if dtype.is_unsigned() { UNSIGNED } else { 0 }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ShapeInfo(Vec<i64>);

pub(super) static INTERNED: Interner<ShapeInfo, ShapeInfo> = Interner::new();

impl ShapeInfo {
    /// The shape info of a layout, with the element-wise stride that its strides imply.
    pub fn of(layout: &Layout) -> Result<Self> {
        Self::with(layout, layout.step(layout.order).map_or(0, |step| step.max(0) as i64), 0)
    }

    pub fn with(layout: &Layout, element_step: i64, extras: i64) -> Result<Self> {
        layout.checked_bytes()?;
        let is_empty = layout.is_empty();
        let rank = if layout.shapeless { 0 } else { layout.rank() };
        let mut words = Vec::with_capacity(2 * rank + 4);
        words.push(rank as i64);
        words.extend(layout.shape[..rank].iter().map(|&size| size as i64));
        words.extend(layout.strides[..rank].iter().map(|&stride| if is_empty { 0 } else { stride as i64 }));
        words.push(extras & !TYPE_BITS | type_bits(layout.dtype) | if is_empty { EMPTY } else { 0 });
        words.push(if is_empty || rank == 0 { 1 } else { element_step });
        words.push(if rank == 0 { Order::C } else { layout.order }.code());
        Ok(Self(words))
    }

    /// The one copy that all equal shape infos share.
    pub fn intern(self) -> Result<Arc<Self>> {
        INTERNED.get_or_make(self.clone(), || Ok(self))
    }
}

impl Table for ShapeInfo {
    fn words(&self) -> &[i64] {
        &self.0
    }
}

/// # Safety
/// `words` must be null or point to a whole shape info in host memory.
pub unsafe fn read(words: *const i64) -> Result<Layout> {
    ensure!(!words.is_null(), "an operand has no shape");
    // SAFETY: a shape info starts with its rank.
    let rank = unsafe { *words };
    ensure!((0..=MAX_RANK as i64).contains(&rank), "an operand has rank {rank}, and ND4J's limit is {MAX_RANK}");
    // SAFETY: the rank gives a shape info's length.
    parse(unsafe { slice::from_raw_parts(words, 2 * rank as usize + 4) })
}

pub fn parse(words: &[i64]) -> Result<Layout> {
    let rank = words.len().saturating_sub(4) / 2;
    ensure!(words.len() == 2 * rank + 4 && words[0] == rank as i64, "{words:?} is not a shape info");
    let (shape, strides, extras) = (&words[1..=rank], &words[rank + 1..=2 * rank], words[2 * rank + 1]);
    let dtype = DType::ALL.into_iter().find(|&dtype| type_bits(dtype) == extras & TYPE_BITS);
    let dtype = dtype.ok_or_else(|| Error::Unsupported(format!("the data type with flags {extras:#x}")))?;
    from_parts(dtype, shape, strides, Order::from_code(words[2 * rank + 3]), extras)
}

pub fn from_parts(dtype: DType, shape: &[i64], strides: &[i64], order: Order, extras: i64) -> Result<Layout> {
    ensure!(shape.iter().all(|&size| size >= 0), "the shape {shape:?} has a negative size");
    if extras & EMPTY != 0 && !shape.contains(&0) {
        return Ok(Layout::shapeless(dtype));
    }
    Ok(Layout {
        dtype,
        shape: per_axis(shape.len(), |axis| shape[axis] as usize),
        strides: per_axis(strides.len(), |axis| strides[axis] as isize),
        order,
        shapeless: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_nd4js() {
        let words = |layout| ShapeInfo::of(&layout).unwrap().0;
        assert_eq!(words(Layout::ordered(DType::F32, &[2, 3], Order::F)), [2, 2, 3, 1, 2, 8192, 1, 102]);
        assert_eq!(words(Layout::new(DType::U8, &[])), [0, 32768 + 8388608, 1, 99]);
        assert_eq!(words(Layout::new(DType::F64, &[0, 3])), [2, 0, 3, 0, 0, 16384 + 8, 1, 99]);
        assert_eq!(words(Layout::shapeless(DType::F32)), [0, 8192 + 8, 1, 99]);
    }
}
