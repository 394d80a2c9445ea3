//! The resizing ops. They differ only in how their arguments choose a size, a method and a grid.

use smallvec::smallvec;

use super::filters::{FilterKernel, Grid, Stretch};
use crate::array::{DType, Layout, Tensor};
use crate::compute::image::resample;
use crate::compute::index::gather;
use crate::compute::launch::common_type;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts};
use crate::{bail, ensure, invalid};

/// The slopes of Keys's cubic in TensorFlow 2 and in TensorFlow 1.
const CATMULL_ROM: f64 = -0.5;
const OLD_SLOPE: f64 = -0.75;

#[derive(Clone, Copy)]
enum Method {
    Nearest { round: fn(f32) -> f32 },
    Linear,
    Cubic { slope: f64, excludes_outside: bool },
    Area,
    Windowed { window: FilterKernel, antialias: bool },
}

pub struct ResizeParams {
    /// The height and the width.
    size: [usize; 2],
    method: Method,
    grid: Grid,
    dtype: DType,
}

/// Resizes one image, or a batch of them.
pub struct Resize(pub fn(&Call) -> Result<ResizeParams>);

impl Body for Resize {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let images = images(call)?;
        let plan = self.0(call)?;
        let mut shape = images.shape.clone();
        shape[images.rank() - 3..][..2].copy_from_slice(&plan.size);
        Ok(smallvec![Layout::ordered(plan.dtype, &shape, images.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let batch = |array: &Tensor| if array.rank() == 3 { array.unsqueeze(0) } else { Ok(array.clone()) };
        let images = batch(images(call)?)?;
        let output = batch(&outputs[0])?;
        let ResizeParams { method, grid, .. } = self.0(call)?;
        if output.is_empty() {
            return Ok(());
        }
        ensure!(!images.is_empty(), "there are no pixels in {images} to make {output} from");
        let dtype = common_type(images.dtype.floating(), output.dtype.floating());
        let stretch = |axis: usize| Stretch { from: images.shape[axis], to: output.shape[axis], grid, dtype };
        let filter = |axis| match method {
            Method::Cubic { slope, excludes_outside } => stretch(axis).cubic(slope, excludes_outside),
            Method::Area => stretch(axis).area(),
            Method::Windowed { window, antialias } => stretch(axis).windowed(window, antialias),
            _ => stretch(axis).linear(),
        };
        match method {
            Method::Nearest { .. } | Method::Linear if images.shape == output.shape => output.assign(&images),
            Method::Nearest { round } => {
                let sources = |axis| Tensor::vector(&stretch(axis).nearest(round));
                // The first pass is the one that leaves fewer pixels.
                let rows_first = output.shape[1] * images.shape[2] < images.shape[1] * output.shape[2];
                let [first, second] = if rows_first { [1, 2] } else { [2, 1] };
                gather(&images.gather(first, &sources(first)?)?.cast(output.dtype)?, second, &sources(second)?, &output)
            }
            _ => resample(&images, &filter(1)?, &filter(2)?, &output),
        }
    }
}

fn images<'a>(call: &Call<'a>) -> Result<&'a Tensor> {
    let images = call.input(0)?;
    ensure!(matches!(images.rank(), 3 | 4), "the images must have rank 3 or 4, but are {images}");
    Ok(images)
}

/// A height and a width: the input of this index, or else the first two integer arguments.
pub fn size(call: &Call, input: usize) -> Result<[usize; 2]> {
    let size = call.inputs.get(input).map_or_else(|| call.ints_from::<2>(0).map(Vec::from), Tensor::to_vec)?;
    let pair = <[i64; 2]>::try_from(&size[..]).ok().filter(|pair| pair.iter().all(|&side| side >= 0));
    let pair = pair.ok_or_else(|| invalid!("the size must be a height and a width, but is {size:?}"))?;
    Ok(pair.map(|side| side as usize))
}

/// If the flag of this index asks to keep the aspect ratio, the height decides the width.
fn proportioned_size(call: &Call, flag: usize) -> Result<[usize; 2]> {
    let [height, width] = size(call, 1)?;
    let images = images(call)?;
    let ratio = images.shape[images.rank() - 3] as f64 / images.shape[images.rank() - 2] as f64;
    Ok([height, if call.flag_or(flag, false) { (height as f64 / ratio).ceil() as usize } else { width }])
}

/// The flags of TensorFlow 1's ops: whether to align the corners, and whether to align the pixels' centres.
fn flagged_grid(call: &Call) -> Result<Grid> {
    Ok(match [0, 1].map(|flag| call.flag_or(flag, false)) {
        [true, true] => bail!("corners and half-pixel centres cannot both be aligned"),
        [true, false] => Grid::Corners,
        [false, true] => Grid::Centres,
        [false, false] => Grid::Origins,
    })
}

fn corners_or_origins(call: &Call) -> Grid {
    if call.flag_or(0, false) { Grid::Corners } else { Grid::Origins }
}

fn old_nearest(grid: Grid) -> Method {
    Method::Nearest { round: if grid == Grid::Corners { f32::round } else { f32::floor } }
}

fn old_cubic(grid: Grid) -> Method {
    let is_centred = grid == Grid::Centres;
    Method::Cubic { slope: if is_centred { CATMULL_ROM } else { OLD_SLOPE }, excludes_outside: is_centred }
}

pub fn bilinear(call: &Call) -> Result<ResizeParams> {
    let dtype = call.input(0)?.dtype.floating();
    Ok(ResizeParams { size: size(call, 1)?, method: Method::Linear, grid: flagged_grid(call)?, dtype })
}

pub fn nearest(call: &Call) -> Result<ResizeParams> {
    let grid = flagged_grid(call).map(|grid| if grid == Grid::Centres { Grid::CentresFromEdge } else { grid })?;
    Ok(ResizeParams { size: size(call, 1)?, method: old_nearest(grid), grid, dtype: call.input(0)?.dtype })
}

pub fn bicubic(call: &Call) -> Result<ResizeParams> {
    let grid = flagged_grid(call)?;
    Ok(ResizeParams { size: size(call, 1)?, method: old_cubic(grid), grid, dtype: DType::F32 })
}

pub fn area(call: &Call) -> Result<ResizeParams> {
    Ok(ResizeParams { size: size(call, 1)?, method: Method::Area, grid: corners_or_origins(call), dtype: DType::F32 })
}

/// The method follows the size, as an input or as an integer argument.
pub fn by_old_method(call: &Call) -> Result<ResizeParams> {
    let grid = corners_or_origins(call);
    let argument = call.int_or(if call.inputs.len() > 1 { 0 } else { 2 }, 0);
    let method = match call.inputs.get(2).map_or(Ok(argument), Tensor::item)? {
        0 => Method::Linear,
        1 => old_nearest(grid),
        2 => old_cubic(grid),
        3 => Method::Area,
        other => bail!("the method must be from 0 to 3, but is {other}"),
    };
    Ok(ResizeParams { size: proportioned_size(call, 1)?, method, grid, dtype: DType::F32 })
}

/// The integer arguments are ND4J's `ImageResizeMethod`, `CoordinateTransformationMode` and `NearestMode`. The flags
/// say whether to keep the aspect ratio, to antialias, and to leave out pixels beyond the edges.
pub fn by_method(call: &Call) -> Result<ResizeParams> {
    let code = call.int_or(0, 0);
    let antialias = call.flag_or(1, false);
    let excludes_outside = call.flag_or(2, true);
    let slope = call.float_or(0, CATMULL_ROM);
    let windowed = |window| Method::Windowed { window, antialias };
    let method = match code {
        0 => windowed(FilterKernel::Triangle),
        1 => Method::Nearest { round: rounding(call.int_or(2, 0))? },
        2 if antialias => windowed(FilterKernel::Keys(slope)),
        2 => Method::Cubic { slope, excludes_outside },
        3 => Method::Area,
        4 => windowed(FilterKernel::Gaussian),
        5 => windowed(FilterKernel::Lanczos(3.0)),
        6 => windowed(FilterKernel::Lanczos(5.0)),
        7 => windowed(FilterKernel::Mitchell),
        other => bail!("the method must be from 0 to 7, but is {other}"),
    };
    let is_nearest = matches!(method, Method::Nearest { .. });
    let grid = match call.int_or(1, if is_nearest { 2 } else { 1 }) {
        0 => Grid::Origins,
        1 => Grid::Centres,
        2 => Grid::CentresFromEdge,
        other => bail!("the coordinate mode must be from 0 to 2, but is {other}"),
    };
    let has_choice = is_nearest || matches!(method, Method::Cubic { .. });
    let is_default = grid == Grid::Centres && excludes_outside;
    ensure!(has_choice || is_default, "method {code} needs half-pixel coordinates, with outside pixels excluded");
    let dtype = if is_nearest { call.input(0)?.dtype } else { DType::F32 };
    Ok(ResizeParams { size: proportioned_size(call, 0)?, method, grid, dtype })
}

fn rounding(mode: i64) -> Result<fn(f32) -> f32> {
    Ok(match mode {
        0 => f32::floor,
        1 => |position| (position - 0.5).ceil(),
        2 => f32::round,
        3 => f32::ceil,
        other => bail!("the nearest mode must be from 0 to 3, but is {other}"),
    })
}
