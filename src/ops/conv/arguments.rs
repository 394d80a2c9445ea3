//! The arguments that convolution and pooling share: the data format, and the windows' geometry.

use smallvec::SmallVec;

use crate::array::{DType, Layout, Order, Shape, Tensor};
use crate::compute::window::{Padding, Window};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::Call;

/// Where an op's images have their channels.
#[derive(Clone, Copy)]
pub struct Format {
    pub spatial_axes: usize,
    pub channels_last: bool,
}

impl Format {
    /// The view `[batch, channels, sizes..]`. `role` names the image in the error.
    pub fn channels_first(self, image: &Tensor, role: &str) -> Result<Tensor> {
        let rank = self.spatial_axes + 2;
        ensure!(image.rank() == rank, "{role} must have rank {rank}, but is {image}");
        if self.channels_last { image.move_axis(rank - 1, 1) } else { Ok(image.clone()) }
    }

    /// A shape that is channels first, in this format.
    pub fn shape(self, mut shape: Shape) -> Shape {
        if self.channels_last {
            shape[1..].rotate_left(1);
        }
        shape
    }

    pub fn layout(self, dtype: DType, channels_first: Shape, order: Order) -> Layout {
        Layout::ordered(dtype, &self.shape(channels_first), order)
    }
}

/// The arguments for one spatial axis.
#[derive(Clone, Copy)]
pub struct WindowSpec {
    pub kernel_size: i64,
    pub stride: i64,
    pub padding: Padding,
    pub dilation: i64,
}

pub type WindowSpecs = SmallVec<[WindowSpec; 3]>;

impl WindowSpec {
    pub const POINT: Self = Self { kernel_size: 1, stride: 1, padding: Padding::Explicit(0), dilation: 1 };

    /// The integer arguments are the kernel, stride, padding and dilation, each for every axis, then the padding mode.
    /// `causal` is what mode 2 stands for, since most ops take it as "same".
    pub fn parse(call: &Call, axes: usize, causal: Padding) -> Result<WindowSpecs> {
        let mode = call.int(4 * axes)?;
        ensure!(matches!(mode, 0..=2), "the padding mode must be 0 (valid), 1 (same) or 2 (causal), but is {mode}");
        let spec = |axis: usize| {
            let [kernel_size, stride, padding, dilation] = [0, 1, 2, 3].map(|group| call.ints[group * axes + axis]);
            let padding = match mode {
                0 => Padding::Explicit(padding),
                2 => causal,
                _ => Padding::Same,
            };
            Self { kernel_size, stride, padding, dilation }
        };
        Ok((0..axes).map(spec).collect())
    }

    pub fn over(self, image_size: usize) -> Result<Window> {
        Window::new(image_size, self.kernel_size, self.stride, self.dilation, self.padding)
    }
}
