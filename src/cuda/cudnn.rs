//! The part of cuDNN that we use: its backend interface, in which every object is a descriptor with attributes. It is
//! the same in versions 8 and 9. The older functions work out a plan on every call, which takes longer than the GPU.

use std::ffi::c_void;

use cudarc::cudnn::sys::{self, cudnnBackendAttributeType_t::*};
pub use cudarc::cudnn::sys::{
    cudnnBackendAttributeName_t as Attribute, cudnnBackendDescriptorType_t as Kind,
    cudnnBackendNumericalNote_t as NumericalNote, cudnnDataType_t as DataType,
};
use once_cell::sync::OnceCell;

use super::bind::{Handle, PassedAs, bind, status_name};
use super::driver::{CuStream, Driver, query};
use super::search::{self, Component};
use super::vendor::VendorLibrary;
use crate::error::{Error, Library, Result};

pub type CudnnHandle = Handle<sys::cudnnContext>;
type DescriptorHandle = Handle<c_void>;
type ValueType = sys::cudnnBackendAttributeType_t;

impl PassedAs<sys::cudaStream_t> for CuStream {}

/// The value of an attribute.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Handle(CudnnHandle),
    DataType(DataType),
    Integers(&'a [i64]),
    Float(f32),
    Double(f64),
    Pointers(&'a [u64]),
    CrossCorrelation,
    QuickHeuristic,
    Descriptor(&'a Descriptor),
}

bind! {
    pub struct Cudnn -> sys::cudnnStatus_t {
        fn cudnnCreate(handle: *mut CudnnHandle);
        fn cudnnSetStream(handle: CudnnHandle, stream: CuStream);
        fn cudnnBackendCreateDescriptor(kind: Kind, descriptor: *mut DescriptorHandle);
        fn cudnnBackendDestroyDescriptor(descriptor: DescriptorHandle);
        fn cudnnBackendSetAttribute(
            descriptor: DescriptorHandle, name: Attribute, kind: ValueType, count: i64, values: *const c_void,
        );
        fn cudnnBackendGetAttribute(
            descriptor: DescriptorHandle, name: Attribute, kind: ValueType, capacity: i64, count: *mut i64,
            values: *mut c_void,
        );
        fn cudnnBackendFinalize(descriptor: DescriptorHandle);
        fn cudnnBackendExecute(handle: CudnnHandle, plan: DescriptorHandle, variant_pack: DescriptorHandle);
    }
}

impl VendorLibrary for Cudnn {
    const COMPONENT: Component = Component::Cudnn;
    type Handle = CudnnHandle;

    fn get() -> Result<Option<&'static Self>> {
        static LIBRARY: OnceCell<Option<Cudnn>> = OnceCell::new();
        LIBRARY.get_or_try_init(|| search::load(Self::COMPONENT, Self::bind)).map(Option::as_ref)
    }

    /// Only a plan would prove more, and a convolution for which none can be made takes another route anyway.
    unsafe fn open(&self, _: &Driver, stream: CuStream) -> Result<CudnnHandle> {
        // SAFETY: the caller vouches for the stream, and the result is written to a live handle.
        unsafe {
            let handle = query(|handle| self.cudnnCreate(handle))?;
            self.cudnnSetStream(handle, stream).map(|()| handle)
        }
    }
}

/// An object of cuDNN's, in host memory. Keep those that it was made from for as long as it is used.
pub struct Descriptor {
    pub handle: DescriptorHandle,
    cudnn: &'static Cudnn,
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the handle is live, so this cannot fail.
        _ = unsafe { self.cudnn.cudnnBackendDestroyDescriptor(self.handle) };
    }
}

impl Descriptor {
    fn set(&self, name: Attribute, value: Value) -> Result<()> {
        fn typed<T>(kind: ValueType, values: &[T]) -> (ValueType, usize, *const c_void) {
            (kind, values.len(), values.as_ptr().cast())
        }
        let (kind, count, values) = match &value {
            Value::Handle(handle) => typed(CUDNN_TYPE_HANDLE, std::slice::from_ref(handle)),
            Value::DataType(code) => typed(CUDNN_TYPE_DATA_TYPE, std::slice::from_ref(code)),
            Value::Integers(values) => typed(CUDNN_TYPE_INT64, values),
            Value::Float(value) => typed(CUDNN_TYPE_FLOAT, std::slice::from_ref(value)),
            Value::Double(value) => typed(CUDNN_TYPE_DOUBLE, std::slice::from_ref(value)),
            Value::Pointers(addresses) => typed(CUDNN_TYPE_VOID_PTR, addresses),
            Value::CrossCorrelation => {
                typed(CUDNN_TYPE_CONVOLUTION_MODE, &[sys::cudnnConvolutionMode_t::CUDNN_CROSS_CORRELATION])
            }
            Value::QuickHeuristic => {
                typed(CUDNN_TYPE_HEUR_MODE, &[sys::cudnnBackendHeurMode_t::CUDNN_HEUR_MODE_INSTANT])
            }
            Value::Descriptor(other) => typed(CUDNN_TYPE_BACKEND_DESCRIPTOR, std::slice::from_ref(&other.handle)),
        };
        // SAFETY: the values are of the stated type and number, and cuDNN checks that the attribute takes those.
        unsafe { self.cudnn.cudnnBackendSetAttribute(self.handle, name, kind, count as i64, values) }
    }

    /// Fills the start of `values`, and returns how many there are.
    ///
    /// # Safety
    /// `T` must be what `kind` names.
    unsafe fn get<T>(&self, name: Attribute, kind: ValueType, values: &mut [T]) -> Result<usize> {
        let (capacity, target) = (values.len() as i64, values.as_mut_ptr().cast());
        // SAFETY: the list has the stated capacity, and its type is the caller's promise.
        let get =
            |count| unsafe { self.cudnn.cudnnBackendGetAttribute(self.handle, name, kind, capacity, count, target) };
        Ok(query(get)?.clamp(0, capacity) as usize)
    }

    pub fn integer(&self, name: Attribute) -> Result<i64> {
        let mut value = [0i64];
        // SAFETY: the type fits.
        unsafe { self.get(name, CUDNN_TYPE_INT64, &mut value) }.map(|_| value[0])
    }

    /// Whether an engine says any of these things of its arithmetic.
    pub fn has_any_note(&self, wanted: &[NumericalNote]) -> Result<bool> {
        let notes = self.notes(Attribute::CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE)?;
        Ok(wanted.iter().any(|&note| notes.contains(&(note as i32))))
    }

    /// Whether an engine is compiled when it is first used. A release that has no such notes says no.
    pub fn is_compiled_at_run_time(&self) -> bool {
        let wanted = sys::cudnnBackendBehaviorNote_t::CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
        let notes = self.notes(Attribute::CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE);
        notes.is_ok_and(|notes| notes.contains(&(wanted as i32)))
    }

    /// As integers, because later releases have notes that the enums lack.
    fn notes(&self, name: Attribute, kind: ValueType) -> Result<Vec<i32>> {
        const MAX_NOTES: usize = 32;
        let mut notes = [0i32; MAX_NOTES];
        // SAFETY: notes are C enums.
        unsafe { self.get(name, kind, &mut notes) }.map(|count| notes[..count].to_vec())
    }

    /// Up to `most` of the descriptors that an attribute holds.
    pub fn descriptors(&self, name: Attribute, kind: Kind, most: usize) -> Result<Vec<Self>> {
        let mut found = (0..most).map(|_| self.cudnn.blank(kind)).collect::<Result<Vec<_>>>()?;
        let mut handles: Vec<_> = found.iter().map(|descriptor| descriptor.handle).collect();
        // SAFETY: cuDNN fills in the live descriptors that it is given.
        found.truncate(unsafe { self.get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &mut handles) }?);
        Ok(found)
    }
}

impl Cudnn {
    /// A finished descriptor with these attributes.
    pub fn describe(&'static self, kind: Kind, attributes: &[(Attribute, Value)]) -> Result<Descriptor> {
        let descriptor = self.blank(kind)?;
        attributes.iter().try_for_each(|&(name, value)| descriptor.set(name, value))?;
        // SAFETY: the descriptor is live.
        unsafe { self.cudnnBackendFinalize(descriptor.handle) }.map(|()| descriptor)
    }

    fn blank(&'static self, kind: Kind) -> Result<Descriptor> {
        // SAFETY: the result is written to a live handle.
        let handle = query(|handle| unsafe { self.cudnnBackendCreateDescriptor(kind, handle) })?;
        Ok(Descriptor { handle, cudnn: self })
    }

    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        // Version 9 renumbered the statuses, in thousands by their kind.
        let name = match code / 1000 {
            0 => status_name!(code, sys::cudnnStatus_t:
                CUDNN_STATUS_NOT_INITIALIZED,
                CUDNN_STATUS_ALLOC_FAILED,
                CUDNN_STATUS_BAD_PARAM,
                CUDNN_STATUS_ARCH_MISMATCH,
                CUDNN_STATUS_EXECUTION_FAILED,
                CUDNN_STATUS_NOT_SUPPORTED,
            ),
            1 => "CUDNN_STATUS_NOT_INITIALIZED",
            2 => "CUDNN_STATUS_BAD_PARAM",
            3 => "CUDNN_STATUS_NOT_SUPPORTED",
            5 => "CUDNN_STATUS_EXECUTION_FAILED",
            _ => "an internal error",
        };
        let explanation = "set ND4J_RS_DISABLE=cudnn to use the built-in kernels".into();
        Error::Driver { library: Library::Cudnn, call, code, name: name.into(), explanation }
    }
}
