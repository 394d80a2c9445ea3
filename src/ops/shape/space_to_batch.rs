//! Ops that move the positions within spatial blocks into the channels or the batch, and back.

use std::iter;

use smallvec::smallvec;

use super::pad::Margins;
use crate::array::{Axes, Layout, Shape, Tensor};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "space_to_depth":    1 -> 1, ints 2 => Direct(depth_shape, space_to_depth);
    "depth_to_space":    1 -> 1, ints 2 => Direct(space_shape, depth_to_space);
    "space_to_batch":    2 -> 1, ints 1 => ToBatch(Blocks::square);
    "space_to_batch_nd": 3 -> 1         => ToBatch(Blocks::listed);
    "batch_to_space":    2 -> 1, ints 1 => ToSpace(Blocks::square);
    "batch_to_space_nd": 3 -> 1         => ToSpace(Blocks::listed);
}

/// The side of a block, and where the batch, rows, columns and channels are. The second argument is 1 for NHWC.
fn side_and_axes(call: &Call) -> Result<(usize, [usize; 4])> {
    call.input(0)?.dims::<4>("the input")?;
    let side = call.size(0, "the block size")?;
    ensure!((1..1 << 31).contains(&side), "the block size cannot be {side}");
    Ok((side, if call.is_set(1)? { [0, 1, 2, 3] } else { [0, 2, 3, 1] }))
}

fn depth_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let (side, [_, rows, columns, channels]) = side_and_axes(call)?;
    let mut shape = x.shape.clone();
    ensure!(shape[rows] % side == 0 && shape[columns] % side == 0, "blocks of side {side} do not tile {x}");
    shape[rows] /= side;
    shape[columns] /= side;
    shape[channels] = shape[channels].saturating_mul(side * side);
    Ok(smallvec![Layout::new(x.dtype, &shape)])
}

fn space_shape(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    let (side, [_, rows, columns, channels]) = side_and_axes(call)?;
    let mut shape = x.shape.clone();
    ensure!(shape[channels] % (side * side) == 0, "the channels of {x} do not fill blocks of side {side}");
    shape[rows] = shape[rows].saturating_mul(side);
    shape[columns] = shape[columns].saturating_mul(side);
    shape[channels] /= side * side;
    Ok(smallvec![Layout::new(x.dtype, &shape)])
}

/// Views of the two arrangements in which the same index names the same element. Splitting axes never copies.
fn aligned_with_depth(call: &Call, space: &Tensor, depth: &Tensor) -> Result<[Tensor; 2]> {
    let (side, axes) = side_and_axes(call)?;
    let [batch, rows, columns, _] = axes.map(|axis| depth.shape[axis]);
    let channels = space.shape[axes[3]];
    let space = space.permute(&axes)?.reshape(&[batch, rows, side, columns, side, channels])?;
    Ok([space.swap_axes(2, 3)?, depth.permute(&axes)?.reshape(&[batch, rows, columns, side, side, channels])?])
}

fn space_to_depth(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [space, depth] = aligned_with_depth(call, call.input(0)?, &outputs[0])?;
    depth.assign(&space)
}

fn depth_to_space(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [space, depth] = aligned_with_depth(call, &outputs[0], call.input(0)?)?;
    space.assign(&depth)
}

/// Blocks over the axes that follow the batch.
struct Blocks {
    sides: Shape,
    /// What is padded on the way to the batch, and cropped on the way back.
    margins: Margins,
}

impl Blocks {
    fn square(call: &Call) -> Result<Self> {
        call.input(0)?.dims::<4>("the input")?;
        let side = call.int(0)?;
        ensure!(side >= 2, "the block size must be at least 2, but is {side}");
        Self::new(call, &[side; 2], call.input(1)?)
    }

    fn listed(call: &Call) -> Result<Self> {
        let [_, sides, margins] = call.take()?;
        sides.dims::<1>("the block's shape")?;
        Self::new(call, &sides.to_vec()?, margins)
    }

    fn new(call: &Call, sides: &[i64], margins: &Tensor) -> Result<Self> {
        let x = call.input(0)?;
        ensure!(sides.len() < x.rank() && sides.iter().all(|&side| side > 0), "{x} cannot have blocks of {sides:?}");
        let mut margins = Margins::read(margins, sides.len())?;
        margins.0.insert(0, [0, 0]);
        Ok(Self { sides: shapes::from_sizes(sides)?, margins })
    }

    fn volume(&self) -> usize {
        self.sides.iter().fold(1, |volume, &side| volume.saturating_mul(side))
    }

    /// The shape of the space that a batch fills, margins included.
    fn space_of(&self, batch: &Tensor) -> Result<Shape> {
        let mut shape = batch.shape.clone();
        ensure!(
            shape[0].is_multiple_of(self.volume()),
            "the batch of {batch} does not fill blocks of {:?}",
            self.sides
        );
        shape[0] /= self.volume();
        iter::zip(&mut shape[1..], &self.sides).for_each(|(size, &side)| *size = size.saturating_mul(side));
        Ok(shape)
    }

    /// Views of the two arrangements in which the same index names the same element.
    fn aligned(&self, space: &Tensor, batch: &Tensor) -> Result<[Tensor; 2]> {
        let count = self.sides.len();
        let (blocks, rest) = batch.shape[1..].split_at(count);
        let pairs = iter::zip(blocks, &self.sides).flat_map(|(&blocks, &side)| [blocks, side]);
        let space =
            space.reshape(&[space.shape[0]].into_iter().chain(pairs).chain(rest.to_vec()).collect::<Shape>())?;
        let within: Axes = (1..=count).map(|axis| 2 * axis).collect();
        let space = space.permute(&[&within[..], &space.other_axes(&within)].concat())?;
        let batch = batch.reshape(&space.shape)?;
        Ok([space, batch])
    }
}

struct ToBatch(fn(&Call) -> Result<Blocks>);

impl Body for ToBatch {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        let blocks = self.0(call)?;
        let mut shape = blocks.margins.around(&x.shape);
        for (size, side) in iter::zip(&mut shape[1..], &blocks.sides) {
            ensure!(*size % side == 0, "blocks of side {side} do not tile an axis of {x} that is padded to {size}");
            *size /= side;
        }
        shape[0] = shape[0].saturating_mul(blocks.volume());
        Ok(smallvec![Layout::new(x.dtype, &shape)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let mut x = call.input(0)?.clone();
        let blocks = self.0(call)?;
        if !blocks.margins.are_zero() {
            let padded = Tensor::zeros(x.dtype, &blocks.margins.around(&x.shape))?;
            blocks.margins.middle(&padded, 0)?.assign(&x)?;
            x = padded;
        }
        let [space, batch] = blocks.aligned(&x, &outputs[0])?;
        batch.assign(&space)
    }
}

struct ToSpace(fn(&Call) -> Result<Blocks>);

impl Body for ToSpace {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        let blocks = self.0(call)?;
        let mut shape = blocks.space_of(x)?;
        for (size, [before, after]) in iter::zip(&mut shape, &blocks.margins.0) {
            ensure!(before + after <= *size, "cannot crop {before} and {after} from an axis of size {size}");
            *size -= before + after;
        }
        Ok(smallvec![Layout::new(x.dtype, &shape)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let x = call.input(0)?;
        let blocks = self.0(call)?;
        let output = &outputs[0];
        let is_whole = blocks.margins.are_zero();
        let whole = if is_whole { output.clone() } else { Tensor::empty(x.dtype, &blocks.space_of(x)?)? };
        let [space, batch] = blocks.aligned(&whole, x)?;
        space.assign(&batch)?;
        if is_whole { Ok(()) } else { output.assign(&blocks.margins.middle(&whole, 0)?) }
    }
}
