//! The part of cuDNN that we use: its convolutions. They are the same in versions 8 and 9.

use std::ffi::c_void;

use once_cell::sync::OnceCell;

use super::bind::bind;
use super::driver::{Address, Handle, query};
use super::search::{self, Component};
use crate::error::{Error, Result};

pub const DATA_FLOAT: i32 = 0;
pub const DATA_DOUBLE: i32 = 1;
pub const DATA_HALF: i32 = 2;
pub const DATA_BFLOAT16: i32 = 9;

pub const TENSOR_NCHW: i32 = 0;
pub const TENSOR_NHWC: i32 = 1;

const CROSS_CORRELATION: i32 = 1;

/// For FLOAT, this allows TF32.
pub const DEFAULT_MATH: i32 = 0;
pub const TENSOR_OP_MATH: i32 = 1;
pub const FMA_MATH: i32 = 3;

pub const DETERMINISTIC: i32 = 1;

/// What the heuristics say of one algorithm. The three passes have structs of the same layout.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Performance {
    pub algorithm: i32,
    pub status: i32,
    time: f32,
    memory: usize,
    pub determinism: i32,
    pub math: i32,
    reserved: [i32; 3],
}

bind! {
    pub struct Cudnn {
        fn cudnnCreate(handle: *mut Handle);
        fn cudnnSetStream(handle: Handle, stream: Handle);

        fn cudnnCreateTensorDescriptor(tensor: *mut Handle);
        fn cudnnDestroyTensorDescriptor(tensor: Handle);
        fn cudnnSetTensorNdDescriptor(tensor: Handle, dtype: i32, rank: i32, sizes: *const i32, strides: *const i32);
        fn cudnnCreateFilterDescriptor(filter: *mut Handle);
        fn cudnnDestroyFilterDescriptor(filter: Handle);
        fn cudnnSetFilterNdDescriptor(filter: Handle, dtype: i32, format: i32, rank: i32, sizes: *const i32);
        fn cudnnCreateConvolutionDescriptor(convolution: *mut Handle);
        fn cudnnDestroyConvolutionDescriptor(convolution: Handle);
        fn cudnnSetConvolutionNdDescriptor(
            convolution: Handle, axes: i32, paddings: *const i32, strides: *const i32, dilations: *const i32,
            mode: i32, compute_type: i32,
        );
        fn cudnnSetConvolutionMathType(convolution: Handle, math: i32);

        fn cudnnGetConvolutionForwardAlgorithm_v7(
            handle: Handle, x: Handle, w: Handle, convolution: Handle, y: Handle,
            capacity: i32, count: *mut i32, results: *mut Performance,
        );
        fn cudnnGetConvolutionBackwardDataAlgorithm_v7(
            handle: Handle, w: Handle, dy: Handle, convolution: Handle, dx: Handle,
            capacity: i32, count: *mut i32, results: *mut Performance,
        );
        fn cudnnGetConvolutionBackwardFilterAlgorithm_v7(
            handle: Handle, x: Handle, dy: Handle, convolution: Handle, dw: Handle,
            capacity: i32, count: *mut i32, results: *mut Performance,
        );

        fn cudnnGetConvolutionForwardWorkspaceSize(
            handle: Handle, x: Handle, w: Handle, convolution: Handle, y: Handle, algorithm: i32, bytes: *mut usize,
        );
        fn cudnnGetConvolutionBackwardDataWorkspaceSize(
            handle: Handle, w: Handle, dy: Handle, convolution: Handle, dx: Handle, algorithm: i32, bytes: *mut usize,
        );
        fn cudnnGetConvolutionBackwardFilterWorkspaceSize(
            handle: Handle, x: Handle, dy: Handle, convolution: Handle, dw: Handle, algorithm: i32, bytes: *mut usize,
        );

        fn cudnnConvolutionForward(
            handle: Handle, alpha: *const c_void, x_layout: Handle, x: Address, w_layout: Handle, w: Address,
            convolution: Handle, algorithm: i32, workspace: Address, bytes: usize,
            beta: *const c_void, y_layout: Handle, y: Address,
        );
        fn cudnnConvolutionBackwardData(
            handle: Handle, alpha: *const c_void, w_layout: Handle, w: Address, dy_layout: Handle, dy: Address,
            convolution: Handle, algorithm: i32, workspace: Address, bytes: usize,
            beta: *const c_void, dx_layout: Handle, dx: Address,
        );
        fn cudnnConvolutionBackwardFilter(
            handle: Handle, alpha: *const c_void, x_layout: Handle, x: Address, dy_layout: Handle, dy: Address,
            convolution: Handle, algorithm: i32, workspace: Address, bytes: usize,
            beta: *const c_void, dw_layout: Handle, dw: Address,
        );
    }
}

/// cuDNN, loaded on first need. `None` if it is absent, disabled or unfit.
pub fn cudnn() -> Result<Option<&'static Cudnn>> {
    static CUDNN: OnceCell<Option<Cudnn>> = OnceCell::new();
    CUDNN.get_or_try_init(|| search::load(Component::Cudnn, Cudnn::bind)).map(Option::as_ref)
}

/// A description of a tensor, a filter or a convolution. It is host memory, which cuDNN reads during a call.
pub struct Descriptor {
    pub handle: Handle,
    cudnn: &'static Cudnn,
    destroy: unsafe fn(&Cudnn, Handle) -> Result<()>,
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and `destroy` is the function for its kind.
        let _cannot_fail = unsafe { (self.destroy)(self.cudnn, self.handle) };
    }
}

impl Cudnn {
    /// `axes` are sizes and strides.
    pub fn tensor(&'static self, dtype: i32, axes: impl Iterator<Item = (i32, i32)>) -> Result<Descriptor> {
        let (sizes, strides): (Vec<_>, Vec<_>) = axes.unzip();
        // SAFETY: the descriptor is new, and both lists have the stated length.
        unsafe {
            let tensor = self.descriptor(Self::cudnnCreateTensorDescriptor, Self::cudnnDestroyTensorDescriptor)?;
            let rank = sizes.len() as i32;
            self.cudnnSetTensorNdDescriptor(tensor.handle, dtype, rank, sizes.as_ptr(), strides.as_ptr())?;
            Ok(tensor)
        }
    }

    /// `sizes` are the outputs, the inputs and the taps, in that order whatever the format.
    pub fn filter(&'static self, dtype: i32, format: i32, sizes: &[i32]) -> Result<Descriptor> {
        // SAFETY: the descriptor is new, and the list has the stated length.
        unsafe {
            let filter = self.descriptor(Self::cudnnCreateFilterDescriptor, Self::cudnnDestroyFilterDescriptor)?;
            self.cudnnSetFilterNdDescriptor(filter.handle, dtype, format, sizes.len() as i32, sizes.as_ptr())?;
            Ok(filter)
        }
    }

    /// `axes` are paddings, strides and dilations.
    pub fn convolution(&'static self, compute_type: i32, axes: impl Iterator<Item = [i32; 3]>) -> Result<Descriptor> {
        let lists: (Vec<_>, Vec<_>, Vec<_>) = axes.map(<(i32, i32, i32)>::from).collect();
        let (rank, [paddings, strides, dilations]) =
            (lists.0.len() as i32, [&lists.0, &lists.1, &lists.2].map(|list| list.as_ptr()));
        // SAFETY: the descriptor is new, and the three lists have the stated length.
        unsafe {
            let made =
                self.descriptor(Self::cudnnCreateConvolutionDescriptor, Self::cudnnDestroyConvolutionDescriptor)?;
            let mode = CROSS_CORRELATION;
            self.cudnnSetConvolutionNdDescriptor(made.handle, rank, paddings, strides, dilations, mode, compute_type)?;
            Ok(made)
        }
    }

    /// # Safety
    /// The two functions must be those of one kind of descriptor.
    unsafe fn descriptor(
        &'static self,
        create: unsafe fn(&Self, *mut Handle) -> Result<()>,
        destroy: unsafe fn(&Self, Handle) -> Result<()>,
    ) -> Result<Descriptor> {
        // SAFETY: the result is written to a live handle.
        Ok(Descriptor { handle: query(|handle| unsafe { create(self, handle) })?, cudnn: self, destroy })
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
