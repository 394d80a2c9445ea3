//! Ops that extend an array at its edges.

use smallvec::smallvec;

use crate::array::{Layout, Shape, Tensor};
use crate::compute::launch::copy_if_overlapping;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, ops};
use crate::{bail, ensure};

ops! {
    "pad":        2 -> 1, ints 1 => Pad(pad);
    "mirror_pad": 2 -> 1, ints 1 => Pad(mirror_pad);
}

/// How many positions lie before and after the middle, along each axis.
pub(super) struct Margins(pub Vec<[usize; 2]>);

impl Margins {
    /// Reads a matrix with a row for each of `axes` axes.
    pub fn read(table: &Tensor, axes: usize) -> Result<Self> {
        table.expect_shape("the table of margins", &[axes, 2])?;
        let values = table.to_vec::<i64>()?;
        ensure!(values.iter().all(|&value| value >= 0), "the margins {values:?} cannot be negative");
        Ok(Self(values.chunks(2).map(|pair| [pair[0] as usize, pair[1] as usize]).collect()))
    }

    /// `shape` with the margins added. Axes beyond the table have none.
    pub fn around(&self, shape: &[usize]) -> Shape {
        let mut padded = Shape::from(shape);
        for (size, [before, after]) in padded.iter_mut().zip(&self.0) {
            *size = size.saturating_add(before + after);
        }
        padded
    }

    /// `padded` without the margins of its axes from `first` on.
    pub fn middle(&self, padded: &Tensor, first: usize) -> Result<Tensor> {
        self.0.iter().enumerate().skip(first).try_fold(padded.clone(), |part, (axis, &[before, after])| {
            ensure!(before + after <= part.shape[axis], "cannot cut {before} and {after} off axis {axis} of {padded}");
            part.narrow(axis, before, part.shape[axis] - before - after)
        })
    }

    pub fn are_zero(&self) -> bool {
        self.0.iter().all(|&pair| pair == [0, 0])
    }
}

#[derive(Clone, Copy)]
enum Mode {
    Constant,
    /// The mirror image leaves out this many positions at the edge: 1 for "reflect", and 0 for "symmetric".
    Mirror(usize),
}

const REFLECT: Mode = Mode::Mirror(1);
const SYMMETRIC: Mode = Mode::Mirror(0);

struct Pad(fn(&Call) -> Result<(Tensor, Margins, Mode)>);

fn pad(call: &Call) -> Result<(Tensor, Margins, Mode)> {
    let [x, table] = call.take()?;
    let mode = match call.int(0)? {
        0 => Mode::Constant,
        1 => REFLECT,
        2 => SYMMETRIC,
        other => bail!("the mode must be 0 (constant), 1 (reflect) or 2 (symmetric), but is {other}"),
    };
    Ok((x.clone(), Margins::read(table, x.rank())?, mode))
}

/// A scalar counts as a vector, and a vector's two margins may come in any shape.
fn mirror_pad(call: &Call) -> Result<(Tensor, Margins, Mode)> {
    let [x, table] = call.take()?;
    let (x, table) = if x.rank() <= 1 { (x.flatten()?, table.reshape(&[1, 2])?) } else { (x.clone(), table.clone()) };
    let margins = Margins::read(&table, x.rank())?;
    Ok((x, margins, if call.is_set(0)? { SYMMETRIC } else { REFLECT }))
}

impl Body for Pad {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let (x, margins, mode) = self.0(call)?;
        if let Mode::Mirror(skipped) = mode {
            for (axis, pair) in margins.0.iter().enumerate() {
                let most = x.shape[axis].saturating_sub(skipped);
                ensure!(pair[0].max(pair[1]) <= most, "axis {axis} of {x} can be mirrored by {most}, not by {pair:?}");
            }
        }
        Ok(smallvec![Layout::ordered(x.dtype, &margins.around(&x.shape), x.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (x, margins, mode) = self.0(call)?;
        let output = &outputs[0];
        let x = copy_if_overlapping(&x, output)?;
        let Mode::Mirror(skipped) = mode else {
            match call.optional(2) {
                Some(value) => output.assign(&value.flatten()?.select(0, 0)?)?,
                None => output.fill(call.float_or(0, 0.0))?,
            }
            return margins.middle(output, 0)?.assign(&x);
        };
        margins.middle(output, 0)?.assign(&x)?;
        // Each axis also mirrors the margins of those before it, which fills the corners.
        for (axis, &[before, after]) in margins.0.iter().enumerate() {
            let band = margins.middle(output, axis + 1)?;
            for (side, width) in [(band.flip(axis)?, after), (band, before)] {
                side.narrow(axis, 0, width)?.assign(&side.narrow(axis, width + skipped, width)?.flip(axis)?)?;
            }
        }
        Ok(())
    }
}
