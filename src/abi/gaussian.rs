use super::common::*;

#[repr(C)]
pub struct GaussianArgs {
    pub output: Array,
    pub length: u64,
    pub root: u64,
    pub node: u64,
    pub mean: f32,
    pub deviation: f32,
}
