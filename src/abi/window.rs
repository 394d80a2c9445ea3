use super::common::*;

/// Kernels see every image as three-dimensional. One with fewer axes gets leading axes of size 1.
pub const SPATIAL_AXES: usize = 3;

/// A sliding window along one axis of an image.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WindowAxis {
    pub image_size: i32,
    pub output_size: i32,
    pub kernel_size: i32,
    pub stride: i32,
    pub dilation: i32,
    pub padding: i32,
    /// In memory, per pixel of the image.
    pub image_stride: i64,
    /// In memory, per position of the window.
    pub position_stride: i64,
    /// In memory, per tap.
    pub tap_stride: i64,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    Max,
    /// The number of the first greatest pixel, counted in c order within its plane, as an INT32.
    ArgMax,
    /// Padding does not count as elements.
    Average,
    AverageWithPadding,
    Norm,
    Sum,
}

/// One thread makes an element of the output.
#[repr(C)]
pub struct WindowArgs {
    /// The output; the plane's start in the image and in the windows; the element's three coordinates.
    pub offsets: OffsetCalculator<6>,
    pub output: Array,
    pub image: Array,
    /// An array with an entry per position of the window: columns to sum, a pooling's gradient, or the weights of a
    /// dilation.
    pub per_window: Array,
    /// With the strides of `per_window`: each window's `ArgMax` for the gradient of `Max`, or its `Norm`.
    pub pooled: Array,
    pub axes: [WindowAxis; SPATIAL_AXES],
    pub pooling: Pooling,
    pub exponent: u64,
}
