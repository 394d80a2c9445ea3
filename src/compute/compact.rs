//! Lists the elements of an array that are not zero, in c order.

use super::launch::Launch;
use super::scan::Scan;
use super::{Map, formula};
use crate::abi::common::Array;
use crate::abi::compact::{COMPACT_TILE, CompactArgs};
use crate::array::{DType, Layout, Order, Tensor};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

static COUNT: Kernel<CompactArgs> = Kernel::new("compact", "compact_count");
static COORDINATES: Kernel<CompactArgs> = Kernel::new("compact", "compact_coordinates");
static SIGNS: Kernel<CompactArgs> = Kernel::new("compact", "compact_signs");

/// Contiguous bytes, and for each tile of them, how many up to its end are not zero.
struct Marks {
    bytes: Tensor,
    ends: Tensor,
}

impl Marks {
    fn counted(bytes: Tensor) -> Result<Self> {
        let marks = Self { ends: Tensor::empty(DType::I64, &[bytes.len().div_ceil(COMPACT_TILE)])?, bytes };
        let launch = Launch::new()?;
        let (bytes, ends) = (launch.read(&marks.bytes)?, launch.overwrite(&marks.ends)?);
        marks.submit(&launch, &COUNT, CompactArgs { marks: bytes, ends, ..CompactArgs::default() })?;
        Scan::SUM.write(&marks.ends, 0, &marks.ends)?;
        Ok(marks)
    }

    /// Waits for the GPU.
    fn total(&self) -> Result<usize> {
        self.ends.len().checked_sub(1).map_or(Ok(0), |last| self.ends.select(0, last)?.item())
    }

    fn submit(&self, launch: &Launch, kernel: &Kernel<CompactArgs>, args: CompactArgs) -> Result<()> {
        let args = CompactArgs { length: self.bytes.len() as i64, ..args };
        launch.submit(kernel, Grid::covering(self.ends.len() * Grid::WARP), &args)
    }
}

/// NumPy's `argwhere`: a row of INT64 coordinates for each element that is not zero, in a matrix of this order. It
/// waits for their number.
pub fn coordinates(array: &Tensor, order: Order) -> Result<Tensor> {
    let is_marks = array.dtype == DType::Bool && array.is_contiguous(Order::C);
    let bytes = if is_marks { array.clone() } else { Tensor::empty(DType::Bool, &array.shape)? };
    if !is_marks {
        Map::new(formula::NotEqual).of(array).of(0).write(&bytes)?;
    }
    let marks = Marks::counted(bytes)?;
    let list = Tensor::allocate(Layout::ordered(DType::I64, &[marks.total()?, array.rank()], order))?;
    if list.is_empty() {
        return Ok(list);
    }
    let launch = Launch::new()?;
    let args = CompactArgs {
        marks: launch.read(&marks.bytes)?,
        ends: launch.read(&marks.ends)?,
        list: Array::writing(&list, &launch)?,
        stride: list.strides[0] as i64,
        axis_stride: list.strides[1] as i64,
        sizes: std::array::from_fn(|axis| array.shape.get(axis).map_or(1, |&size| size as u64)),
        rank: array.rank() as u32,
        ..CompactArgs::default()
    };
    marks.submit(&launch, &COORDINATES, args).map(|()| list.clone())
}

/// The same as a vector of positions in c order.
pub fn positions(array: &Tensor) -> Result<Tensor> {
    coordinates(&array.flatten()?, Order::C)?.squeeze(1)
}

/// Lists the positions of the signs that are not zero: counted from 1, each with its sign, and followed by zeros. Signs
/// for which `positions` has no room are cleared.
pub fn list_signs(signs: &Tensor, positions: &Tensor) -> Result<()> {
    let ([length], [capacity]) = (signs.dims("the signs")?, positions.dims("the positions")?);
    let fits = signs.dtype == DType::I8 && signs.is_contiguous(Order::C) && i32::try_from(length).is_ok();
    ensure!(fits, "the signs must be contiguous INT8, and fewer than 2^31, but are {signs}");
    let marks = Marks::counted(signs.clone())?;
    positions.fill(0)?;

    let launch = Launch::new()?;
    let args = CompactArgs {
        ends: launch.read(&marks.ends)?,
        marks: launch.update(signs)?,
        list: Array::updating(positions, &launch)?,
        stride: positions.strides[0] as i64,
        capacity: capacity as i64,
        ..CompactArgs::default()
    };
    marks.submit(&launch, &SIGNS, args)
}
