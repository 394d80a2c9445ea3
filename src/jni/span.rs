//! Bytes in host memory, with the length that their JavaCPP pointer knows.

use std::io::{self, Read};
use std::marker::PhantomData;

use super::env::{Env, Object};
use super::marshal::{Described, FromJava};
use super::pointer::{self, Pointer, PointerClass, Void};
use crate::device::Address;
use crate::error::Result;

/// Reading takes bytes from its start.
pub struct Span<K: PointerClass = Void> {
    pub address: Address,
    /// `None` for a pointer with no limit. Its bytes must then say themselves where they end.
    pub length: Option<usize>,
    class: PhantomData<K>,
}

impl<K: PointerClass> Read for Span<K> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.length.map_or(target.len(), |length| length.min(target.len()));
        if count > 0 {
            // SAFETY: the bytes are within the pointer's limit. If it has none, ND4J vouches for them.
            unsafe { std::ptr::copy(self.address as *const u8, target.as_mut_ptr(), count) };
        }
        (self.address, self.length) = (self.address + count as Address, self.length.map(|length| length - count));
        Ok(count)
    }
}

impl<K: PointerClass> Described for Span<K> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<K: PointerClass> FromJava for Span<K> {
    type Raw = Object;

    unsafe fn from_java(env: Env, object: Object) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let address = unsafe { Pointer::<K>::from_java(env, object) }?.address;
        if address == 0 {
            return Ok(Self { address, length: Some(0), class: PhantomData });
        }
        let fields = pointer::fields()?;
        // SAFETY: the descriptor makes it a `Pointer`, and it is not null.
        let [position, limit] = [fields.position, fields.limit].map(|field| unsafe { env.get_long(object, field) });
        let length = (limit > 0).then(|| limit.saturating_sub(position).max(0) as usize);
        Ok(Self { address, length, class: PhantomData })
    }
}
