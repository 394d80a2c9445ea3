//! Resizing by any separable filter.

use smallvec::SmallVec;

use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::image::{ResampleArgs, Taps};
use crate::array::{DType, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, common_type, copy_if_overlapping};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const ANY_TAPS: PerReal<Kernel<ResampleArgs>> = kernels!("image/resample", "resample", PerReal);
const TWO_TAPS: PerReal<Kernel<ResampleArgs>> = kernels!("image/resample", "resample_two_taps", PerReal);

/// With more taps than this for each pixel, one pass along each axis costs less than one along both.
const MAX_TAPS_IN_ONE_PASS: usize = 16;

/// How each output position along one axis is made from input positions.
pub struct Filter {
    input_size: usize,
    taps: usize,
    starts: Vec<i32>,
    weights: Vec<f64>,
}

impl Filter {
    /// `sources` lists the input positions and weights for an output position. One beyond an edge means that edge.
    pub fn new<S>(input_size: usize, output_size: usize, sources: impl Fn(usize) -> S) -> Result<Self>
    where
        S: IntoIterator<Item = (i64, f64)>,
    {
        let is_size = |size| (1..=i32::MAX as usize).contains(&size);
        ensure!(is_size(input_size) && is_size(output_size), "cannot resize {input_size} pixels to {output_size}");
        let inside = |(position, weight): (i64, f64)| (position.clamp(0, input_size as i64 - 1) as usize, weight);
        let lists: Vec<SmallVec<[_; 4]>> =
            (0..output_size).map(|position| sources(position).into_iter().map(inside).collect()).collect();
        let first = |list: &[(usize, f64)]| list.iter().map(|source| source.0).min().unwrap_or(0);
        let span = |list: &[(usize, f64)]| list.iter().map(|source| source.0).max().unwrap_or(0) - first(list) + 1;
        let taps = lists.iter().map(|list| span(list)).max().unwrap_or(1);

        let mut filter = Self { input_size, taps, starts: Vec::new(), weights: vec![0.0; taps * output_size] };
        for (list, weights) in lists.iter().zip(filter.weights.chunks_mut(taps)) {
            let start = first(list).min(input_size - taps);
            list.iter().for_each(|&(position, weight)| weights[position - start] += weight);
            filter.starts.push(start as i32);
        }
        Ok(filter)
    }

    fn unchanged(size: usize) -> Result<Self> {
        Self::new(size, size, |position| [(position as i64, 1.0)])
    }
}

pub fn resample(images: &Tensor, rows: &Filter, columns: &Filter, output: &Tensor) -> Result<()> {
    let [count, _, _, channels] = images.dims("the images")?;
    images.expect_shape("the images", &[count, rows.input_size, columns.input_size, channels])?;
    output.expect_shape("the output", &[count, rows.starts.len(), columns.starts.len(), channels])?;
    let dtype = common_type(images.dtype.floating(), output.dtype.floating());
    if rows.taps * columns.taps <= MAX_TAPS_IN_ONE_PASS {
        return pass(&*copy_if_overlapping(images, output)?, [rows, columns], dtype, output);
    }
    let halfway = Tensor::empty(dtype, &[count, rows.starts.len(), columns.input_size, channels])?;
    pass(images, [rows, &Filter::unchanged(columns.input_size)?], dtype, &halfway)?;
    pass(&halfway, [&Filter::unchanged(rows.starts.len())?, columns], dtype, output)
}

fn pass(images: &Tensor, filters: [&Filter; 2], dtype: DType, output: &Tensor) -> Result<()> {
    let upload = |filter: &Filter| -> Result<[Tensor; 2]> {
        Ok([Tensor::vector(&filter.starts)?, Tensor::from_values(dtype, &[filter.weights.len()], &filter.weights)?])
    };
    let tables = [upload(filters[0])?, upload(filters[1])?];
    let kernel = if filters.iter().all(|filter| filter.taps == 2) { &TWO_TAPS } else { &ANY_TAPS };
    let planes = [images.strides[0], 0, 0, images.strides[3]];
    let space = IterSpace::new(&output.shape, [&output.strides, &planes, &[0, 1, 0, 0], &[0, 0, 1, 0]]);
    // The elements of a vector must share their weights.
    let vec_size = if space.axes[0].strides[2..] == [0, 0] { VEC_SIZE } else { 1 };

    let launch = Launch::new()?;
    let taps = |axis: usize| -> Result<Taps> {
        let [starts, weights] = &tables[axis];
        let (input_stride, count) = (images.strides[axis + 1] as i64, filters[axis].taps as u32);
        Ok(Taps { starts: launch.read(starts)?, weights: launch.read(weights)?, input_stride, count })
    };
    let (input, output) = (Array::reading(images, &launch)?, Array::writing(output, &launch)?);
    space.for_each_launch(vec_size, |offsets| {
        let args =
            ResampleArgs { offsets, output, input, rows: taps(0)?, columns: taps(1)?, vec_size: vec_size as u32 };
        launch.submit(kernel.get(dtype), Grid::covering(offsets.count as usize), &args)
    })
}
