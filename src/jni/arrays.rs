//! Arguments that describe arrays.

use super::address_lookup;
use super::env::{Env, Object};
use super::handle::{Handle, java_owned};
use super::marshal::{Described, FromJava};
use super::pointer::{Longs, Pointer, PointerClass, Pointers, Void, pointer_classes};
use crate::array::{Buffer, DType, Layout, Scalar, Tensor, constants, shape_info};
use crate::device::Address;
use crate::error::Result;
use crate::invalid;

pointer_classes! {
    OpaqueDataBuffer = "org/nd4j/nativeblas/OpaqueDataBuffer", ();
}
java_owned!(Buffer as OpaqueDataBuffer, "data buffer");

/// The address of a shape info. Its host and device addresses are the same.
pub struct ShapePointer<K: PointerClass = Longs>(Pointer<K>);

impl<K: PointerClass> ShapePointer<K> {
    pub fn layout(&self) -> Result<Layout> {
        // SAFETY: ND4J passes a shape info here, and those are never freed.
        unsafe { shape_info::read(self.0.address as *const i64) }
    }

    /// The array of this shape in a buffer.
    pub fn over(&self, buffer: Handle<Buffer>) -> Result<Tensor> {
        operand(buffer, self.layout()?)
    }
}

/// An empty array may have no buffer.
pub fn operand(buffer: Handle<Buffer>, layout: Layout) -> Result<Tensor> {
    if buffer.is_null() {
        Tensor::from_buffer(None, layout)
    } else {
        let buffer = buffer.get(Buffer::clone).or_else(|deleted| address_lookup::find_pinned(buffer).ok_or(deleted))?;
        Tensor::from_buffer(Some(&buffer), layout)
    }
}

impl<K: PointerClass> Described for ShapePointer<K> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<K: PointerClass> FromJava for ShapePointer<K> {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { Pointer::from_java(env, raw) }.map(Self)
    }
}

/// A legacy op's extra arguments: the address of a constant buffer, or null.
pub struct Extras(pub Vec<Scalar>);

impl Described for Extras {
    fn descriptor() -> String {
        Pointer::<Void>::descriptor()
    }
}

impl FromJava for Extras {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let address = unsafe { Pointer::<Void>::from_java(env, raw) }?.address;
        if address == 0 {
            return Ok(Self(Vec::new()));
        }
        let constant =
            constants::find(address).ok_or_else(|| invalid!("the extra arguments are not a constant buffer"))?;
        Ok(Self(constant.values()))
    }
}

/// A vector that Java passes as a bare address, in host or device memory.
///
/// # Safety
/// `address` must hold `length` elements for as long as the tensor is used.
pub unsafe fn vector_at(address: Address, dtype: DType, length: i64) -> Result<Tensor> {
    let length = usize::try_from(length).map_err(|_| invalid!("a list cannot have length {length}"))?;
    // SAFETY: passed on to the caller.
    unsafe { Tensor::from_address(address, Layout::new(dtype, &[length])) }
}

/// The entries of a table of pointers, in host or device memory.
///
/// # Safety
/// The table must have this many.
pub unsafe fn addresses(table: &Pointer<Pointers>, count: i64) -> Result<Vec<Address>> {
    // SAFETY: passed on to the caller.
    unsafe { vector_at(table.address, DType::U64, count) }?.to_vec()
}
