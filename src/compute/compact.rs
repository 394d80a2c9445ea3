//! Turns a vector that is mostly zeros into a list.

use super::launch::Launch;
use super::scan::Scan;
use super::{Map, formula};
use crate::abi::common::Array;
use crate::abi::compact::CompactArgs;
use crate::array::{DType, Order, Tensor};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

static COMPACT: Kernel<CompactArgs> = Kernel::new("compact", "compact_signs");

/// Lists the positions of the signs that are not zero: counted from 1, each with its sign, and followed by zeros. Signs
/// for which `positions` has no room are cleared.
pub fn list_signs(signs: &Tensor, positions: &Tensor) -> Result<()> {
    let ([length], [capacity]) = (signs.dims("the signs")?, positions.dims("the positions")?);
    let fits = signs.dtype == DType::I8 && signs.is_contiguous(Order::C) && i32::try_from(length).is_ok();
    ensure!(fits, "the signs must be contiguous INT8, and fewer than 2^31, but are {signs}");
    let ranks = Map::new(formula::Abs).of(signs).run_as(DType::I32)?;
    Scan::SUM.write(&ranks, 0, &ranks)?;
    positions.fill(0)?;

    let launch = Launch::new()?;
    let args = CompactArgs {
        ranks: launch.read(&ranks)?,
        signs: launch.update(signs)?,
        positions: Array::updating(positions, &launch)?,
        stride: positions.strides[0] as i64,
        length: length as u32,
        capacity: capacity.min(length) as u32,
    };
    launch.submit(&COMPACT, Grid::covering(length), &args)
}
