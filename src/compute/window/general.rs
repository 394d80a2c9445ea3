//! The window kernels that take any dtype, size and kind of pooling, with a thread for each element.

use super::{Pooling, Window};
use crate::abi::common::Array;
use crate::abi::window::{SPATIAL_AXES, WindowArgs, WindowAxis};
use crate::array::{Strides, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

pub const POOL: PerReal<Kernel<WindowArgs>> = kernels!("window/general", "pool", PerReal);
pub const POOL_GRADIENT: PerReal<Kernel<WindowArgs>> = kernels!("window/general", "pool_gradient", PerReal);
pub const DILATION: PerReal<Kernel<WindowArgs>> = kernels!("window/general", "dilation", PerReal);
pub const COL2IM: PerReal<Kernel<WindowArgs>> = kernels!("window/general", "col2im", PerReal);

/// The strides that give each of a kernel's three coordinates, for an array whose last axes are the spatial ones.
fn coordinates(rank: usize, windows: &[Window]) -> [Strides; SPATIAL_AXES] {
    let strides = |from_end: usize| (0..rank).map(move |axis| from_end <= windows.len() && axis + from_end == rank);
    [3, 2, 1].map(|from_end| strides(from_end).map(isize::from).collect())
}

pub struct WindowLaunch<'a> {
    pub windows: &'a [Window],
    pub image: Option<&'a Tensor>,
    pub per_window: Option<&'a Tensor>,
    pub pooled: Option<&'a Tensor>,
    pub pooling: Pooling,
    pub exponent: u64,
}

impl<'a> WindowLaunch<'a> {
    pub fn new(windows: &'a [Window], pooling: Pooling, exponent: u64) -> Self {
        Self { windows, image: None, per_window: None, pooled: None, pooling, exponent }
    }

    fn axes(&self) -> [WindowAxis; SPATIAL_AXES] {
        let axes = self.windows.len();
        std::array::from_fn(|index| {
            let axis = (index + axes).checked_sub(SPATIAL_AXES);
            let window = axis.map_or(Window::UNIT, |axis| self.windows[axis]);
            // Counted from the end, where pixels and positions are. Taps, if there are any, come just before.
            let stride = |tensor: Option<&Tensor>, groups_back: usize| {
                let first = tensor?.rank().checked_sub(groups_back * axes).filter(|&first| first >= 2)?;
                Some(tensor?.strides[first + axis?] as i64)
            };
            WindowAxis {
                image_size: window.image_size as i32,
                output_size: window.output_size as i32,
                kernel_size: window.kernel_size as i32,
                stride: window.stride as i32,
                dilation: window.dilation as i32,
                padding: window.padding as i32,
                image_stride: stride(self.image, 1).unwrap_or(0),
                position_stride: stride(self.per_window, 1).unwrap_or(0),
                tap_stride: stride(self.per_window, 2).unwrap_or(0),
            }
        })
    }

    pub fn run(&self, kernel: &Kernel<WindowArgs>, target: &Tensor) -> Result<()> {
        let pixels = self.windows.iter().fold(1usize, |count, window| count.saturating_mul(window.image_size));
        ensure!(pixels <= i32::MAX as usize, "a plane of {pixels} pixels is too large: the limit is 2^31");
        let elements = self.windows.iter().fold(1usize, |count, window| count.saturating_mul(window.kernel_size));
        ensure!(elements <= i32::MAX as usize, "a window of {elements} elements is too large: the limit is 2^31");
        let planes =
            |tensor: Option<&Tensor>| tensor.map(|tensor| Strides::from(&tensor.strides[..2])).unwrap_or_default();
        let [depth, height, width] = coordinates(target.rank(), self.windows);
        let space = IterSpace::new(
            &target.shape,
            [&target.strides, &planes(self.image), &planes(self.per_window), &depth, &height, &width],
        );

        let launch = Launch::new()?;
        let read =
            |tensor: Option<&Tensor>| tensor.map_or(Ok(Array::default()), |tensor| Array::reading(tensor, &launch));
        let (image, per_window, pooled) = (read(self.image)?, read(self.per_window)?, read(self.pooled)?);
        let (output, axes) = (Array::writing(target, &launch)?, self.axes());
        let Self { pooling, exponent, .. } = *self;
        space.for_each_launch(1, |offsets| {
            let args = WindowArgs { offsets, output, image, per_window, pooled, axes, pooling, exponent };
            launch.submit(kernel, Grid::covering(offsets.count as usize), &args)
        })
    }
}
