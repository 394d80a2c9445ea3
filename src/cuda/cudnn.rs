//! The part of cuDNN that we use: its backend interface, in which every object is a descriptor with attributes. It is
//! the same in versions 8 and 9. The older functions work out a plan on every call, which takes longer than the GPU.

use std::ffi::c_void;

use once_cell::sync::OnceCell;

use super::bind::bind;
use super::driver::{Handle, query};
use super::search::{self, Component};
use crate::error::{Error, Result};

pub const DATA_FLOAT: i32 = 0;
pub const DATA_DOUBLE: i32 = 1;
pub const DATA_HALF: i32 = 2;
pub const DATA_BFLOAT16: i32 = 9;

/// The kinds of descriptor.
#[derive(Clone, Copy)]
pub enum Kind {
    Convolution = 1,
    Engine = 2,
    EngineConfiguration = 3,
    Heuristic = 4,
    Plan = 5,
    Forward = 10,
    BackwardFilter = 11,
    BackwardData = 12,
    Graph = 15,
    Addresses = 16,
    Tensor = 17,
}

/// Attributes, by the kind that has them.
pub mod attribute {
    pub const CONVOLUTION_COMPUTE_TYPE: i32 = 100;
    pub const CONVOLUTION_MODE: i32 = 101;
    pub const CONVOLUTION_DILATIONS: i32 = 102;
    pub const CONVOLUTION_STRIDES: i32 = 103;
    pub const CONVOLUTION_PADDINGS_AFTER: i32 = 104;
    pub const CONVOLUTION_PADDINGS_BEFORE: i32 = 105;
    pub const CONVOLUTION_AXES: i32 = 106;
    pub const HEURISTIC_MODE: i32 = 200;
    pub const HEURISTIC_GRAPH: i32 = 201;
    pub const HEURISTIC_RESULTS: i32 = 202;
    pub const CONFIGURATION_ENGINE: i32 = 300;
    pub const PLAN_HANDLE: i32 = 400;
    pub const PLAN_CONFIGURATION: i32 = 401;
    pub const PLAN_WORKSPACE: i32 = 402;
    /// For each pass: alpha, beta, the convolution, the weights, the image and the features.
    pub const FORWARD: [i32; 6] = [700, 701, 702, 703, 704, 705];
    pub const BACKWARD_DATA: [i32; 6] = [706, 707, 708, 709, 710, 711];
    pub const BACKWARD_FILTER: [i32; 6] = [712, 713, 714, 715, 716, 717];
    pub const GRAPH_HANDLE: i32 = 800;
    pub const GRAPH_OPERATIONS: i32 = 801;
    pub const TENSOR_ALIGNMENT: i32 = 900;
    pub const TENSOR_TYPE: i32 = 901;
    pub const TENSOR_SIZES: i32 = 902;
    pub const TENSOR_STRIDES: i32 = 903;
    pub const TENSOR_ID: i32 = 906;
    pub const ADDRESSES_IDS: i32 = 1000;
    pub const ADDRESSES_POINTERS: i32 = 1001;
    pub const ADDRESSES_WORKSPACE: i32 = 1003;
    pub const ENGINE_INDEX: i32 = 1301;
    pub const ENGINE_NUMERICAL_NOTES: i32 = 1303;
    pub const ENGINE_BEHAVIOUR_NOTES: i32 = 1305;
}

/// What an engine says of its arithmetic.
pub mod note {
    pub const TENSOR_CORES: i32 = 0;
    pub const NARROWS_INPUTS: i32 = 1;
    pub const NARROWS_SUMS: i32 = 2;
    pub const FFT: i32 = 3;
    pub const NONDETERMINISTIC: i32 = 4;
    pub const WINOGRAD: i32 = 5;
}

/// The note on an engine's behaviour that says it is compiled at run time.
pub const COMPILED_ON_USE: i32 = 0;

/// The value of an attribute.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Handle(Handle),
    DataType(i32),
    Integers(&'a [i64]),
    Float(f32),
    Double(f64),
    Pointers(&'a [u64]),
    CrossCorrelation,
    QuickHeuristic,
    Descriptor(&'a Descriptor),
}

const TYPE_INTEGER: i32 = 3;
const TYPE_NUMERICAL_NOTE: i32 = 11;
const TYPE_DESCRIPTOR: i32 = 15;
const TYPE_BEHAVIOUR_NOTE: i32 = 19;

bind! {
    pub struct Cudnn {
        fn cudnnCreate(handle: *mut Handle);
        fn cudnnSetStream(handle: Handle, stream: Handle);
        fn cudnnBackendCreateDescriptor(kind: i32, descriptor: *mut Handle);
        fn cudnnBackendDestroyDescriptor(descriptor: Handle);
        fn cudnnBackendSetAttribute(descriptor: Handle, name: i32, kind: i32, count: i64, values: *const c_void);
        fn cudnnBackendGetAttribute(
            descriptor: Handle, name: i32, kind: i32, capacity: i64, count: *mut i64, values: *mut c_void,
        );
        fn cudnnBackendFinalize(descriptor: Handle);
        fn cudnnBackendExecute(handle: Handle, plan: Handle, addresses: Handle);
    }
}

/// cuDNN, loaded on first need. `None` if it is absent, disabled or unfit.
pub fn cudnn() -> Result<Option<&'static Cudnn>> {
    static CUDNN: OnceCell<Option<Cudnn>> = OnceCell::new();
    CUDNN.get_or_try_init(|| search::load(Component::Cudnn, Cudnn::bind)).map(Option::as_ref)
}

/// An object of cuDNN's, in host memory. Keep those that it was made from for as long as it is used.
pub struct Descriptor {
    pub handle: Handle,
    cudnn: &'static Cudnn,
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the handle is live, so this cannot fail.
        _ = unsafe { self.cudnn.cudnnBackendDestroyDescriptor(self.handle) };
    }
}

impl Descriptor {
    fn set(&self, name: i32, value: Value) -> Result<()> {
        fn typed<T>(kind: i32, values: &[T]) -> (i32, usize, *const c_void) {
            (kind, values.len(), values.as_ptr().cast())
        }
        let (kind, count, values) = match &value {
            Value::Handle(handle) => typed(0, std::slice::from_ref(handle)),
            Value::DataType(code) => typed(1, std::slice::from_ref(code)),
            Value::Integers(values) => typed(TYPE_INTEGER, values),
            Value::Float(value) => typed(4, std::slice::from_ref(value)),
            Value::Double(value) => typed(5, std::slice::from_ref(value)),
            Value::Pointers(addresses) => typed(6, addresses),
            Value::CrossCorrelation => typed(7, &[1i32]),
            Value::QuickHeuristic => typed(8, &[0i32]),
            Value::Descriptor(other) => typed(TYPE_DESCRIPTOR, std::slice::from_ref(&other.handle)),
        };
        // SAFETY: the values are of the stated type and number, and cuDNN checks that the attribute takes those.
        unsafe { self.cudnn.cudnnBackendSetAttribute(self.handle, name, kind, count as i64, values) }
    }

    /// Fills the start of `values`, and returns how many there are.
    ///
    /// # Safety
    /// `T` must be what `kind` names.
    unsafe fn get<T>(&self, name: i32, kind: i32, values: &mut [T]) -> Result<usize> {
        let (capacity, target) = (values.len() as i64, values.as_mut_ptr().cast());
        // SAFETY: the list has the stated capacity, and its type is the caller's promise.
        let get =
            |count| unsafe { self.cudnn.cudnnBackendGetAttribute(self.handle, name, kind, capacity, count, target) };
        Ok(query(get)?.clamp(0, capacity) as usize)
    }

    pub fn integer(&self, name: i32) -> Result<i64> {
        let mut value = [0i64];
        // SAFETY: the type fits.
        unsafe { self.get(name, TYPE_INTEGER, &mut value) }.map(|_| value[0])
    }

    /// An engine's notes of either kind.
    pub fn notes(&self, name: i32) -> Result<Vec<i32>> {
        const MOST_NOTES: usize = 32;
        let kind = if name == attribute::ENGINE_NUMERICAL_NOTES { TYPE_NUMERICAL_NOTE } else { TYPE_BEHAVIOUR_NOTE };
        let mut notes = [0i32; MOST_NOTES];
        // SAFETY: notes are C enums.
        unsafe { self.get(name, kind, &mut notes) }.map(|count| notes[..count].to_vec())
    }

    /// Up to `most` of the descriptors that an attribute holds.
    pub fn descriptors(&self, name: i32, kind: Kind, most: usize) -> Result<Vec<Self>> {
        let mut found = (0..most).map(|_| self.cudnn.blank(kind)).collect::<Result<Vec<_>>>()?;
        let mut handles: Vec<_> = found.iter().map(|descriptor| descriptor.handle).collect();
        // SAFETY: cuDNN fills in the live descriptors that it is given.
        found.truncate(unsafe { self.get(name, TYPE_DESCRIPTOR, &mut handles) }?);
        Ok(found)
    }
}

impl Cudnn {
    /// A finished descriptor with these attributes.
    pub fn describe(&'static self, kind: Kind, attributes: &[(i32, Value)]) -> Result<Descriptor> {
        let descriptor = self.blank(kind)?;
        attributes.iter().try_for_each(|&(name, value)| descriptor.set(name, value))?;
        // SAFETY: the descriptor is live.
        unsafe { self.cudnnBackendFinalize(descriptor.handle) }.map(|()| descriptor)
    }

    fn blank(&'static self, kind: Kind) -> Result<Descriptor> {
        // SAFETY: the result is written to a live handle.
        let handle = query(|handle| unsafe { self.cudnnBackendCreateDescriptor(kind as i32, handle) })?;
        Ok(Descriptor { handle, cudnn: self })
    }

    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        // Version 9 renumbered the statuses, in thousands by their kind.
        let name = match code {
            1 | 1000..2000 => "CUDNN_STATUS_NOT_INITIALIZED",
            2 => "CUDNN_STATUS_ALLOC_FAILED",
            3 | 2000..3000 => "CUDNN_STATUS_BAD_PARAM",
            6 | 9 | 3000..4000 => "CUDNN_STATUS_NOT_SUPPORTED",
            8 | 5000..6000 => "CUDNN_STATUS_EXECUTION_FAILED",
            _ => "an internal error",
        };
        let explanation = "set ND4J_RS_DISABLE=cudnn to use the built-in kernels".into();
        Error::Driver { call, code, name: name.into(), explanation }
    }
}
