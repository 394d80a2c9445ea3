//! ND4J's `OpaqueDataBuffer`: a position in a shared storage.

use std::sync::Arc;

use super::{DType, Storage};
use crate::device::Address;
use crate::error::Result;
use crate::{ensure, invalid};

#[derive(Clone)]
pub struct Buffer {
    pub storage: Arc<Storage>,
    /// In bytes, from the start of the storage.
    pub offset: usize,
    pub dtype: DType,
}

impl Buffer {
    pub fn allocate(elements: i64, dtype: DType) -> Result<Self> {
        Ok(Self { storage: Storage::allocate(byte_count(elements, dtype)?)?, offset: 0, dtype })
    }

    /// For the jar, which tells the library before it takes an address.
    pub fn allocate_deferrable(elements: i64, dtype: DType) -> Result<Self> {
        Ok(Self { storage: Storage::allocate_deferrable(byte_count(elements, dtype)?)?, offset: 0, dtype })
    }

    /// # Safety
    /// Each address must be 0, or hold `elements` for as long as the buffer is used.
    pub unsafe fn borrow(elements: i64, dtype: DType, host: Address, device: Address) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Ok(Self { storage: unsafe { Storage::borrow(byte_count(elements, dtype)?, host, device)? }, offset: 0, dtype })
    }

    /// `offset` counts from the start of the storage, even if this buffer is a view. Java often overstates a view's
    /// length, so that is checked when an op gives the view a shape.
    pub fn view(&self, offset: i64) -> Result<Self> {
        let bytes = self.storage.bytes();
        ensure!((0..=bytes as i64).contains(&offset), "a view at byte {offset} is outside its buffer of {bytes} bytes");
        Ok(Self { offset: offset as usize, ..self.clone() })
    }

    /// A view that starts `bytes` further on. It is checked when it is used.
    pub fn shifted_by(&self, bytes: usize) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self.clone() }
    }

    pub fn host_address(&self) -> Address {
        self.shifted(self.storage.host_address())
    }

    pub fn device_address(&self) -> Address {
        self.shifted(self.storage.device_address())
    }

    pub fn bytes_of(&self, elements: i64) -> Result<usize> {
        byte_count(elements, self.dtype)
    }

    fn shifted(&self, base: Address) -> Address {
        if base == 0 { 0 } else { base + self.offset as u64 }
    }
}

fn byte_count(elements: i64, dtype: DType) -> Result<usize> {
    let bytes = elements.checked_mul(dtype.size() as i64).and_then(|bytes| usize::try_from(bytes).ok());
    bytes.ok_or_else(|| invalid!("a buffer cannot hold {elements} elements of {dtype}"))
}
