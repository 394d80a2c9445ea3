//! Arrays: their types, their layouts, their memory, and views of it. Nothing here launches a kernel.

mod buffer;
pub mod constants;
mod deferral;
mod dtype;
pub mod escapes;
mod expression;
mod freshness;
mod history;
mod host_access;
mod interner;
mod layout;
pub mod npy;
pub mod peer_copies;
mod recording;
mod scalar;
pub mod shape_info;
mod storage;
mod strings;
pub mod tad;
mod tensor;
mod views;

pub use buffer::Buffer;
pub use dtype::DType;
pub use expression::{Expression, Source};
pub use host_access::Access;
pub use interner::Table;
pub use layout::{
    Axes, Layout, MAX_EMPTY_POSITIONS, MAX_RANK, Order, Shape, Strides, axis_index, broadcast_shapes, normalize_axes,
};
pub use recording::Recording;
pub use scalar::{Element, Scalar};
pub use storage::Storage;
pub use tensor::Tensor;
