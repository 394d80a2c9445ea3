use super::strips::*;

/// What becomes of a sum.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Averaging {
    /// It is multiplied by the scale.
    Scale,
    /// It is divided by the number of pixels in the window of the target.
    Targets,
    /// Each term is divided by the number of pixels in the window of the source.
    Sources,
}

/// Window `i` has the pixels from `i stride - padding` on that lie inside the image.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PoolAxis {
    pub image_size: i32,
    pub kernel_size: i32,
    pub stride: i32,
    pub padding: i32,
}

#[repr(C)]
pub struct PoolArgs {
    /// A weight's offset is the number of its tap, in c order.
    pub strips: Strips,
    pub source: u64,
    pub target: u64,
    /// For the gradient of max pooling: a byte with the greatest tap of each window, at the source's offsets.
    pub argmax: u64,
    /// For each axis of the strips.
    pub windows: [PoolAxis; 3],
    pub averaging: Averaging,
    pub scale: f32,
}
