//! Boxes in images. A box is its top, left, bottom and right edge, with 0 and 1 as the first and last pixel.

use crate::abi::common::{Array, AssertSlot, VEC_SIZE};
use crate::abi::image::{CropArgs, OutlineArgs, PaintArgs};
use crate::array::{DType, Layout, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, copy_if_overlapping, real_type};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const CROP: PerReal<Kernel<CropArgs>> = kernels!("image/boxes", "crop", PerReal);
const CLAIM: Kernel<OutlineArgs> = Kernel::new("image/boxes", "claim_outlines");
const PAINT: Kernel<PaintArgs> = Kernel::new("image/boxes", "paint_outlines");

/// The pixels of the longest possible edge that one thread draws, while there are few threads in all.
const PIXELS_OF_THREAD: usize = 16;
const ENOUGH_THREADS: usize = 1 << 20;

/// Always a copy, which no output can overlap.
fn packed(tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    tensor.copy_as(Layout::new(dtype, &tensor.shape))
}

/// Cuts out boxes, and resizes each to the output's size.
pub struct Crop<'a> {
    pub boxes: &'a Tensor,
    /// The image that each box is in.
    pub sources: &'a Tensor,
    /// Whether to take the nearest pixel, rather than to interpolate.
    pub takes_nearest: bool,
    /// The value beyond the image.
    pub outside: f64,
}

impl Crop<'_> {
    pub fn write(&self, images: &Tensor, output: &Tensor) -> Result<()> {
        let ([count, height, width, channels], [crops, rows, columns, _]) =
            (images.dims("the images")?, output.dims("the output")?);
        output.expect_shape("the output", &[crops, rows, columns, channels])?;
        self.boxes.expect_shape("the boxes", &[crops, 4])?;
        let (sources, dtype) = (self.sources, real_type(images.dtype));
        let fits = sources.dtype.is_integer() && sources.len() == crops;
        ensure!(fits, "each of {crops} boxes needs an integer for its image, but got {sources}");
        let images = copy_if_overlapping(images, output)?;
        let (boxes, sources) = (packed(self.boxes, dtype)?, packed(sources, DType::I64)?);
        let planes = [0, 0, 0, images.strides[3]];
        let space = IterSpace::new(&output.shape, [&output.strides, &planes, &[1], &[0, 1], &[0, 0, 1]]);
        // The elements of a vector must be channels of one pixel.
        let vec_size = if space.axes[0].strides[2..] == [0; 3] { VEC_SIZE } else { 1 };

        let launch = Launch::new()?;
        let (input, sources) = (Array::reading(&images, &launch)?, Array::reading(&sources, &launch)?);
        let describe = move |index| format!("a box is in image {index}, which is out of range for {count} images");
        let (assert_slot, output) =
            (AssertSlot::attached_to(&launch, output, describe)?, Array::writing(output, &launch)?);
        space.for_each_launch(vec_size, |offsets| {
            let args = CropArgs {
                offsets,
                output,
                input,
                boxes: launch.read(&boxes)?,
                sources,
                sizes: [count, height, width].map(|size| size as i64),
                strides: [0, 1, 2].map(|axis| images.strides[axis] as i64),
                crop_sizes: [rows as i64, columns as i64],
                outside: self.outside,
                assert_slot,
                takes_nearest: self.takes_nearest.into(),
                vec_size: vec_size as u32,
            };
            launch.submit(CROP.get(dtype), Grid::covering(offsets.count as usize), &args)
        })
    }
}

/// Draws over `canvas` the outlines of the boxes, `[images, boxes, 4]`, each in the next of the colours.
pub fn outline(canvas: &Tensor, boxes: &Tensor, colours: &Tensor) -> Result<()> {
    let [count, height, width, channels] = canvas.dims("the images")?;
    let ([_, box_count, _], [colour_count, depth]) = (boxes.dims("the boxes")?, colours.dims("the colours")?);
    boxes.expect_shape("the boxes", &[count, box_count, 4])?;
    ensure!(colour_count > 0 && depth >= channels, "the colours {colours} do not cover {channels} channels");
    ensure!(box_count < i32::MAX as usize, "{boxes} has too many boxes for one image");
    if canvas.is_empty() || boxes.is_empty() {
        return Ok(());
    }
    let (boxes, colours) =
        (boxes.cast(DType::F32)?.contiguous()?, packed(&colours.narrow(1, 0, channels)?, DType::F32)?);
    let owners = Tensor::allocate(canvas.pick(&[0, 1, 2]).arranged_alike(DType::I32))?;
    owners.fill(0)?;
    let max_lanes = (ENOUGH_THREADS / (count * box_count)).max(Grid::WARP);
    let lane_bits = height.max(width).div_ceil(PIXELS_OF_THREAD).min(max_lanes).ilog2();

    let launch = Launch::new()?;
    let args = OutlineArgs {
        boxes: launch.read(&boxes)?,
        owners: launch.update(&owners)?,
        count: (count * box_count) as i64,
        boxes_of_image: box_count as i64,
        sizes: [height as i64, width as i64],
        strides: [0, 1, 2].map(|axis| owners.strides[axis] as i64),
        lane_bits,
    };
    launch.submit(&CLAIM, Grid::covering((count * box_count) << lane_bits), &args)?;

    let launch = Launch::new()?;
    IterSpace::new(&owners.shape, [&canvas.strides, &owners.strides]).for_each_launch(1, |offsets| {
        let args = PaintArgs {
            offsets,
            canvas: Array::updating(canvas, &launch)?,
            owners: launch.read(&owners)?,
            colours: launch.read(&colours)?,
            colour_count: colour_count as i64,
            channels: channels as i64,
            channel_stride: canvas.strides[3] as i64,
        };
        launch.submit(&PAINT, Grid::covering(offsets.count as usize), &args)
    })
}
