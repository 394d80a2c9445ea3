//! Resizing by any separable filter.

use std::ops::Range;

use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::image::{ResampleArgs, Taps};
use crate::array::{DType, Layout, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, copy_if_overlapping};
use crate::compute::{Fold, Map, Reduce, formula};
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

/// How each output position along one axis is made from consecutive input positions.
pub struct Filter {
    input_size: usize,
    /// The first input position of each.
    starts: Vec<i32>,
    /// FLOAT or DOUBLE, with a row for each.
    weights: Tensor,
}

fn check_sizes(input_size: usize, output_size: usize) -> Result<()> {
    let is_size = |size| (1..=i32::MAX as usize).contains(&size);
    ensure!(is_size(input_size) && is_size(output_size), "cannot resize {input_size} pixels to {output_size}");
    Ok(())
}

/// The starts of equally long ranges of the input that contain these, and that length.
fn covering(ranges: &[Range<usize>], input_size: usize) -> (Vec<i32>, usize) {
    let taps = ranges.iter().map(Range::len).fold(1, usize::max);
    (ranges.iter().map(|range| range.start.min(input_size - taps) as i32).collect(), taps)
}

impl Filter {
    /// `sources` lists consecutive input positions and their weights for an output position. One beyond an edge means
    /// that edge.
    pub fn listed<S>([input_size, output_size]: [usize; 2], dtype: DType, sources: impl Fn(usize) -> S) -> Result<Self>
    where
        S: IntoIterator<Item = (i64, f64)>,
    {
        check_sizes(input_size, output_size)?;
        // The weights of all output positions, and the input positions of each.
        let (mut listed, mut ranges) = (Vec::new(), Vec::with_capacity(output_size));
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
            let first = first.unwrap_or(0);
            ranges.push(first..first + listed.len() - offset);
        }
        let (starts, taps) = covering(&ranges, input_size);
        let (mut weights, mut rest) = (vec![0.0; taps * output_size], &listed[..]);
        for ((range, &start), row) in ranges.iter().zip(&starts).zip(weights.chunks_mut(taps)) {
            let own;
            (own, rest) = rest.split_at(range.len());
            row[range.start - start as usize..][..own.len()].copy_from_slice(own);
        }
        Ok(Self { input_size, starts, weights: Tensor::from_values(dtype, &[output_size, taps], &weights)? })
    }

    /// A window about each output position's centre, scaled to sum to 1 inside the image. `window` turns DOUBLE
    /// distances into weights, which are zero from `reach` on. It runs on the GPU: a wide one weighs every pixel.
    pub fn windowed(
        [input_size, output_size]: [usize; 2],
        dtype: DType,
        centre: impl Fn(usize) -> f64,
        reach: f64,
        window: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Self> {
        check_sizes(input_size, output_size)?;
        let centres: Vec<f64> = (0..output_size).map(centre).collect();
        let inside = |position: f64| (position as usize).min(input_size);
        let reached = |centre: &f64| inside((centre - reach).floor() + 1.0)..inside((centre + reach).ceil());
        let (starts, taps) = covering(&centres.iter().map(reached).collect::<Vec<_>>(), input_size);
        let leads: Vec<f64> = starts.iter().zip(centres).map(|(&start, centre)| f64::from(start) - centre).collect();
        let offsets = Tensor::vector(&leads)?.unsqueeze(1)?.add(&Tensor::sequence(DType::F64, taps, 0, 1)?)?;
        let unscaled = window(&offsets.abs()?)?;
        let weights = Tensor::empty(dtype, &unscaled.shape)?;
        Map::new(formula::SafeDivide).of(&unscaled).of(&unscaled.sum(&[1], true)?).write(&weights)?;
        Ok(Self { input_size, starts, weights })
    }

    fn taps(&self) -> usize {
        self.weights.shape[1]
    }

    fn upload(&self) -> Result<Table> {
        Ok(Table { starts: Tensor::vector(&self.starts)?, weights: self.weights.clone(), pieces: 1 })
    }
}

/// A [`Filter`] that is all on the GPU.
struct Table {
    starts: Tensor,
    weights: Tensor,
    /// So many threads share the taps of each output position, and each writes its own sum.
    pieces: usize,
}

impl Table {
    fn unchanged(size: usize, dtype: DType) -> Result<Self> {
        let starts = Tensor::sequence(DType::I32, size, 0, 1)?;
        Ok(Self { starts, weights: Tensor::full(dtype, &[size, 1], 1)?, pieces: 1 })
    }
}

/// It computes in the type of the filters, which must have the same.
pub fn resample(images: &Tensor, rows: &Filter, columns: &Filter, output: &Tensor) -> Result<()> {
    let [count, _, _, channels] = images.dims("the images")?;
    images.expect_shape("the images", &[count, rows.input_size, columns.input_size, channels])?;
    output.expect_shape("the output", &[count, rows.starts.len(), columns.starts.len(), channels])?;
    let dtype = rows.weights.dtype;
    ensure!(columns.weights.dtype == dtype, "the two filters must have one type");
    if rows.taps() * columns.taps() <= MAX_TAPS_IN_ONE_PASS {
        return pass(&*copy_if_overlapping(images, output)?, [rows.upload()?, columns.upload()?], output);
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
    let apply = |pieces: usize, output: &Tensor| {
        let (along, across) = (Table { pieces, ..filter.upload()? }, Table::unchanged(images.shape[3 - axis], dtype)?);
        pass(images, if axis == 1 { [along, across] } else { [across, along] }, output)
    };
    let pieces = filter.taps().div_ceil(TAPS_OF_PIECE);
    if pieces < MIN_PIECES {
        return apply(1, output);
    }
    let mut shape = output.shape.clone();
    shape.insert(axis + 1, pieces);
    let sums = resized(images, axis, filter.starts.len() * pieces, dtype)?.reshape(&shape)?.move_axis(axis + 1, 4)?;
    apply(pieces, &sums)?;
    Reduce::new(Fold::Sum).write(&sums, &[4], output)
}

/// If a table has several pieces, they are a fifth axis of the output.
fn pass(images: &Tensor, tables: [Table; 2], output: &Tensor) -> Result<()> {
    let dtype = tables[0].weights.dtype;
    let kernel = if tables.iter().all(|table| table.weights.shape[1] == 2) { &TWO_TAPS } else { &ANY_TAPS };
    let planes = [images.strides[0], 0, 0, images.strides[3]];
    let space = IterSpace::new(&output.shape, [&output.strides, &planes, &[0, 1], &[0, 0, 1], &[0, 0, 0, 0, 1]]);
    // The elements of a vector must share their weights.
    let vec_size = if space.axes[0].strides[2..] == [0; 3] { VEC_SIZE } else { 1 };

    let launch = Launch::new()?;
    let taps = |axis: usize| -> Result<Taps> {
        let Table { starts, weights, pieces } = &tables[axis];
        let (input_stride, count) = (images.strides[axis + 1] as i64, weights.shape[1] as u32);
        Ok(Taps {
            starts: launch.read(starts)?,
            weights: launch.read(weights)?,
            input_stride,
            count,
            pieces: *pieces as u32,
        })
    };
    let (input, output) = (Array::reading(images, &launch)?, Array::writing(output, &launch)?);
    space.for_each_launch(vec_size, |offsets| {
        let args =
            ResampleArgs { offsets, output, input, rows: taps(0)?, columns: taps(1)?, vec_size: vec_size as u32 };
        launch.submit(kernel.get(dtype), Grid::covering(offsets.count as usize), &args)
    })
}
