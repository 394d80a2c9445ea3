//! Kernels for images. A batch of images is `[images, rows, columns, channels]`, with any strides.

mod boxes;
mod colour;
mod resample;
mod suppression;

pub use crate::abi::image::Recolouring;
pub use boxes::{Crop, outline};
pub use colour::recolour;
pub use resample::{Filter, resample};
pub use suppression::{Overlaps, Suppression};
