//! FLOAT convolutions with a 3 x 3 kernel by Winograd's method, for cards that do not split products.
//!
//! Patches of the two factors are transformed into 16 planes. The planes are multiplied as a 1 x 1 convolution with 16
//! groups, which is 4/9 of the work, and the products are transformed back. The transforms turn infinity into NaN, and
//! may overflow, so a last launch of the ordinary kernel replaces the result if any of it is not finite.

use super::{Arithmetic, Convolution, Pass, by_group, implicit_gemm, is_channels_last, scratch};
use crate::abi::common::Array;
use crate::abi::winograd::WinogradArgs;
use crate::array::{DType, Layout, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::Launch;
use crate::compute::window::Window;
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::settings;

const IMAGE_TO_PLANES: Kernel<WinogradArgs> = Kernel::new("conv/winograd", "image_to_planes");
const WEIGHTS_TO_PLANES: Kernel<WinogradArgs> = Kernel::new("conv/winograd", "weights_to_planes");
const OUTPUT_TO_PLANES: Kernel<WinogradArgs> = Kernel::new("conv/winograd", "output_to_planes");
const WEIGHTS_FROM_PLANES: Kernel<WinogradArgs> = Kernel::new("conv/winograd", "weights_from_planes");
const OUTPUT_FROM_PLANES: Kernel<WinogradArgs> = Kernel::new("conv/winograd", "output_from_planes");

const PLANES: usize = 16;
/// With fewer multiplications for each multiprocessor, the five extra launches cost more than they save.
const MIN_WORK: usize = 1 << 24;

/// The planes go through memory, so the less bandwidth a card has for its arithmetic, the larger the matrices must be.
/// This is the least harmonic mean of their three sizes, at which the time saved passes that of the memory traffic by
/// the cards' data sheets.
fn min_mean_size(capability: u32) -> usize {
    match capability {
        86 | 87 => 300,
        89 | 120.. => 480,
        _ => 160,
    }
}

pub(super) fn suits(convolution: &Convolution, arithmetic: Arithmetic) -> Result<bool> {
    let is_plain = |window: &Window| (window.kernel_size, window.stride, window.dilation) == (3, 1, 1);
    let Convolution { weights, output, windows, .. } = convolution;
    if weights.dtype != DType::F32 || convolution.groups() > 1 || windows.len() != 2 || !windows.iter().all(is_plain) {
        return Ok(false);
    }
    let (settings, device) = (settings::get()?, device::current()?);
    let sizes = [weights.shape[1], weights.shape[2], output.shape[0] * patches(output).iter().product::<usize>()];
    let mean_size = 3.0 / sizes.iter().map(|&size| 1.0 / size as f64).sum::<f64>();
    let pays = arithmetic == Arithmetic::Float
        && convolution.multiplications() >= MIN_WORK * device.multiprocessors
        && mean_size >= min_mean_size(device.capability) as f64
        // Patches that overhang a small output waste what the method saves.
        && 3 * PLANES * sizes.iter().product::<usize>() <= 2 * convolution.multiplications();
    let fits = planes_bytes(convolution, 1) <= scratch::max_bytes()?;
    Ok((pays || settings.is_forced("winograd")) && fits && !settings.is_disabled("winograd"))
}

/// The size of the planes of the weights and of so many examples.
fn planes_bytes(Convolution { image, weights, output, .. }: &Convolution, examples: usize) -> usize {
    let of_example = (image.shape[1] + output.shape[1]) * patches(output).iter().product::<usize>();
    PLANES * (examples * of_example + weights.shape[1] * weights.shape[2]) * size_of::<f32>()
}

/// Down and across.
fn patches(output: &Layout) -> [usize; 2] {
    [2, 3].map(|axis| output.shape[axis].div_ceil(2))
}

/// The forward pass, or the weights' gradient.
///
/// A large batch goes in parts. They share one block, since a product that waits in the queue holds all the scratch
/// memory that it has used.
pub(super) fn convolve(convolution: &Convolution, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
    let scratch = scratch::allocate(DType::F32, planes_bytes(convolution, convolution.image.shape[0]))?;
    convolve_in(&scratch, convolution, pass, bias)
}

fn convolve_in(scratch: &Tensor, convolution: &Convolution, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
    let Convolution { image, weights, output, windows } = convolution;
    if planes_bytes(convolution, image.shape[0]) > scratch.len() * size_of::<f32>() {
        return convolution.in_halves(pass, |half| convolve_in(scratch, half, pass, bias));
    }
    let mut taken = 0;
    let mut take = |layout: Layout| {
        let start = taken;
        taken += layout.len();
        scratch.view(start as isize, layout)
    };
    let [down, across] = patches(output);
    let planes_of = |array: &Tensor| {
        let fastest_first = if is_channels_last(array) { [1, 3, 2, 0] } else { [3, 2, 0, 1] };
        let shape = [array.shape[0], PLANES * array.shape[1], down, across];
        Layout::packed(DType::F32, &shape, &fastest_first)
    };
    // The order of the weights' two kinds of channel is kept, so that their transform reads along memory.
    let channels = if weights.strides[1].abs() < weights.strides[2].abs() { [1, 2] } else { [2, 1] };
    let shape = [PLANES, weights.shape[1], weights.shape[2], 1, 1];
    let planes = Convolution {
        image: take(planes_of(image))?,
        weights: take(Layout::packed(DType::F32, &shape, &[channels[0], channels[1], 0, 3, 4]))?,
        output: take(planes_of(output))?,
        windows: [down, across]
            .map(|size| Window { image_size: size, output_size: size, ..Window::UNIT })
            .into_iter()
            .collect(),
    };

    let of_images = |array: &Tensor, planes: &Tensor, padding| -> Result<Transform> {
        Ok(Transform { array: array.clone(), planes: by_group(planes, PLANES)?.swap_axes(0, 1)?, padding })
    };
    let image = of_images(image, &planes.image, [windows[0].padding, windows[1].padding])?;
    let output = of_images(output, &planes.output, [0; 2])?;
    let weights = Transform { array: weights.squeeze(0)?, planes: planes.weights.clone(), padding: [0; 2] };
    let [(factor, forth), (result, back)] = if pass == Pass::Forward {
        [(weights, &WEIGHTS_TO_PLANES), (output, &OUTPUT_FROM_PLANES)]
    } else {
        [(output, &OUTPUT_TO_PLANES), (weights, &WEIGHTS_FROM_PLANES)]
    };
    image.run(&IMAGE_TO_PLANES, None, None)?;
    factor.run(forth, None, None)?;
    implicit_gemm::convolve(&planes, pass, Arithmetic::Float, None)?;
    let failed = Tensor::zeros(DType::U32, &[])?;
    result.run(back, Some(&failed), bias)?;
    implicit_gemm::replace_if(convolution, pass, bias, &failed)
}

struct Transform {
    /// `[batch or outputs, channels, height, width]`
    array: Tensor,
    /// `[PLANES, batch or outputs, channels, patches down, patches across]`
    planes: Tensor,
    padding: [isize; 2],
}

impl Transform {
    /// It goes from the planes to the array if there is a word for failure.
    fn run(&self, kernel: &Kernel<WinogradArgs>, failed: Option<&Tensor>, bias: Option<&Tensor>) -> Result<()> {
        let (Self { array, planes, padding }, launch) = (self, Launch::new()?);
        let (array_address, planes_address, failed) = match failed {
            Some(failed) => (launch.overwrite(array)?, launch.read(planes)?, launch.update(failed)?),
            None => (launch.read(array)?, launch.overwrite(planes)?, 0),
        };
        let biases = [0, bias.map_or(0, |bias| bias.strides[0])];
        let bias = bias.map_or(Ok(Array::default()), |bias| Array::reading(bias, &launch))?;
        let strides = [&planes.strides[1..], &array.strides[..2], &biases, &[0, 0, 1], &[0, 0, 0, 1]];
        IterSpace::new(&planes.shape[1..], strides).for_each_launch(1, |offsets| {
            let args = WinogradArgs {
                offsets,
                planes: planes_address,
                array: array_address,
                plane_stride: planes.strides[0] as i64,
                sizes: [2, 3].map(|axis| array.shape[axis] as u32),
                strides: [2, 3].map(|axis| array.strides[axis] as i32),
                padding: padding.map(|pixels| pixels as i32),
                bias,
                failed,
            };
            launch.submit(kernel, Grid::covering(offsets.count as usize), &args)
        })
    }
}
