//! Resizing by any separable filter.

use std::iter::repeat_n;

use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::image::{ResampleArgs, Taps};
use crate::array::{DType, Layout, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, common_type, copy_if_overlapping};
use crate::compute::{Fold, Reduce};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const ANY_TAPS: PerReal<Kernel<ResampleArgs>> = kernels!("image/resample", "resample", PerReal);
const TWO_TAPS: PerReal<Kernel<ResampleArgs>> = kernels!("image/resample", "resample_two_taps", PerReal);

/// With more taps than this for each pixel, one pass along each axis costs less than one along both.
const MAX_TAPS_IN_ONE_PASS: usize = 16;
/// A filter with many times this many taps is cut into pieces, each with its own thread.
const TAPS_OF_PIECE: usize = 64;
const MIN_PIECES: usize = 4;

/// How each output position along one axis is made from input positions.
pub struct Filter {
    input_size: usize,
    taps: usize,
    starts: Vec<i32>,
    weights: Vec<f64>,
}

impl Filter {
    /// `sources` lists consecutive input positions and their weights for an output position. One beyond an edge means
    /// that edge.
    pub fn new<S>(input_size: usize, output_size: usize, sources: impl Fn(usize) -> S) -> Result<Self>
    where
        S: IntoIterator<Item = (i64, f64)>,
    {
        let is_size = |size| (1..=i32::MAX as usize).contains(&size);
        ensure!(is_size(input_size) && is_size(output_size), "cannot resize {input_size} pixels to {output_size}");
        // The weights of all output positions, and for each its first input position and its range among them.
        let (mut listed, mut lists) = (Vec::new(), Vec::with_capacity(output_size));
        for position in 0..output_size {
            let (mut first, offset) = (None, listed.len());
            for (source, weight) in sources(position) {
                let source = source.clamp(0, input_size as i64 - 1) as usize;
                let index = offset + source - *first.get_or_insert(source);
                match listed.get_mut(index) {
                    Some(at_edge) => *at_edge += weight,
                    None => listed.push(weight),
                }
            }
            lists.push((first.unwrap_or(0), offset..listed.len()));
        }
        let taps = lists.iter().map(|(_, range)| range.len()).fold(1, usize::max);

        let mut filter = Self { input_size, taps, starts: Vec::new(), weights: vec![0.0; taps * output_size] };
        for ((first, range), weights) in lists.into_iter().zip(filter.weights.chunks_mut(taps)) {
            let start = first.min(input_size - taps);
            weights[first - start..][..range.len()].copy_from_slice(&listed[range]);
            filter.starts.push(start as i32);
        }
        Ok(filter)
    }

    /// Each output position becomes several, whose sum it is. The last piece overlaps the one before, with
    /// weights of zero, so that it stays inside the image.
    fn in_pieces(&self) -> Self {
        let mut pieces = Self { taps: TAPS_OF_PIECE, starts: Vec::new(), weights: Vec::new(), ..*self };
        pieces.weights.reserve(self.starts.len() * self.taps.next_multiple_of(TAPS_OF_PIECE));
        for (start, weights) in self.starts.iter().zip(self.weights.chunks(self.taps)) {
            for (index, piece) in weights.chunks(TAPS_OF_PIECE).enumerate() {
                let padding = TAPS_OF_PIECE - piece.len();
                pieces.starts.push(start + (index * TAPS_OF_PIECE - padding) as i32);
                pieces.weights.extend(repeat_n(&0.0, padding).chain(piece));
            }
        }
        pieces
    }

    fn upload(&self, dtype: DType) -> Result<Table> {
        let weights = Tensor::from_values(dtype, &[self.starts.len(), self.taps], &self.weights)?;
        Ok(Table { starts: Tensor::vector(&self.starts)?, weights })
    }
}

/// A [`Filter`] on the GPU.
struct Table {
    starts: Tensor,
    /// A row for each output position.
    weights: Tensor,
}

impl Table {
    fn unchanged(size: usize, dtype: DType) -> Result<Self> {
        Ok(Self { starts: Tensor::sequence(DType::I32, size, 0, 1)?, weights: Tensor::full(dtype, &[size, 1], 1)? })
    }
}

pub fn resample(images: &Tensor, rows: &Filter, columns: &Filter, output: &Tensor) -> Result<()> {
    let [count, _, _, channels] = images.dims("the images")?;
    images.expect_shape("the images", &[count, rows.input_size, columns.input_size, channels])?;
    output.expect_shape("the output", &[count, rows.starts.len(), columns.starts.len(), channels])?;
    let dtype = common_type(images.dtype.floating(), output.dtype.floating());
    if rows.taps * columns.taps <= MAX_TAPS_IN_ONE_PASS {
        return pass(&*copy_if_overlapping(images, output)?, [rows.upload(dtype)?, columns.upload(dtype)?], output);
    }
    // Whole rows are read best, so they go first unless that leaves much more for the second pass.
    let is_wide = rows.starts.len() * columns.input_size > 2 * rows.input_size * columns.starts.len();
    let [(first_axis, first), (second_axis, second)] =
        if is_wide { [(2, columns), (1, rows)] } else { [(1, rows), (2, columns)] };
    let halfway = resized(images, first_axis, first.starts.len(), dtype)?;
    pass_along(images, first_axis, first, dtype, &halfway)?;
    pass_along(&halfway, second_axis, second, dtype, output)
}

/// Room for images with another size along one axis, in the same arrangement.
fn resized(images: &Tensor, axis: usize, size: usize, dtype: DType) -> Result<Tensor> {
    let mut shape = images.shape.clone();
    shape[axis] = size;
    Tensor::allocate(Layout::packed(dtype, &shape, &images.fastest_first()))
}

fn pass_along(images: &Tensor, axis: usize, filter: &Filter, dtype: DType, output: &Tensor) -> Result<()> {
    let apply = |filter: &Filter, output: &Tensor| {
        let (along, across) = (filter.upload(dtype)?, Table::unchanged(images.shape[3 - axis], dtype)?);
        pass(images, if axis == 1 { [along, across] } else { [across, along] }, output)
    };
    let count = filter.taps.div_ceil(TAPS_OF_PIECE);
    if count < MIN_PIECES {
        return apply(filter, output);
    }
    let pieces = resized(images, axis, filter.starts.len() * count, dtype)?;
    apply(&filter.in_pieces(), &pieces)?;
    let mut shape = output.shape.clone();
    shape.insert(axis + 1, count);
    Reduce::new(Fold::Sum).write(&pieces.reshape(&shape)?, &[axis + 1], output)
}

fn pass(images: &Tensor, tables: [Table; 2], output: &Tensor) -> Result<()> {
    let dtype = tables[0].weights.dtype;
    let kernel = if tables.iter().all(|table| table.weights.shape[1] == 2) { &TWO_TAPS } else { &ANY_TAPS };
    let planes = [images.strides[0], 0, 0, images.strides[3]];
    let space = IterSpace::new(&output.shape, [&output.strides, &planes, &[0, 1, 0, 0], &[0, 0, 1, 0]]);
    // The elements of a vector must share their weights.
    let vec_size = if space.axes[0].strides[2..] == [0, 0] { VEC_SIZE } else { 1 };

    let launch = Launch::new()?;
    let taps = |axis: usize| -> Result<Taps> {
        let Table { starts, weights } = &tables[axis];
        let (input_stride, count) = (images.strides[axis + 1] as i64, weights.shape[1] as u32);
        Ok(Taps { starts: launch.read(starts)?, weights: launch.read(weights)?, input_stride, count })
    };
    let (input, output) = (Array::reading(images, &launch)?, Array::writing(output, &launch)?);
    space.for_each_launch(vec_size, |offsets| {
        let args =
            ResampleArgs { offsets, output, input, rows: taps(0)?, columns: taps(1)?, vec_size: vec_size as u32 };
        launch.submit(kernel.get(dtype), Grid::covering(offsets.count as usize), &args)
    })
}
