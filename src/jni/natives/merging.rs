//! The utilities whose arrays are bare addresses in any memory: on the host, on this device or on another.

use crate::array::{DType, Layout, Tensor, shape_info};
use crate::device::{self, Address, regions};
use crate::error::{Error, Result};
use crate::jni::arrays::{ShapePointer, addresses};
use crate::jni::declare::natives;
use crate::jni::pointer::{Longs, Pointer, Pointers, Unused};
use crate::ops::perform;
use crate::ops::utilities::average;
use crate::{ensure, invalid, queue};

type Table = Pointer<Pointers>;
type Skipped = Unused<Pointers>;

natives! { NATIVES:
    LastError {
        fn average(
            _: Skipped, on_host: Table, shape: ShapePointer, on_device: Table, _: Unused<Longs>, host_target: Pointer,
            target_shape: ShapePointer, device_target: Pointer, _: Unused<Longs>, count: i32, _length: i64,
            propagate: bool
        ) = {
            let arrays = Place::all_alike([on_host, on_device], count, &shape.layout()?)?;
            let mean = average::mean("average", arrays.iter().map(Place::load))?;
            let target = Place::either([host_target, device_target], &target_shape)?;
            target.iter().chain(arrays.iter().filter(|_| propagate)).try_for_each(|place| place.store("average", &mean))
        };
        fn accumulate(
            _: Skipped, on_host: Table, shape: ShapePointer, on_device: Table, _: Unused<Longs>, host_target: Pointer,
            target_shape: ShapePointer, device_target: Pointer, _: Unused<Longs>, count: i32, _length: i64
        ) = {
            let arrays = Place::all_alike([on_host, on_device], count, &shape.layout()?)?;
            let sum = average::sum("accumulate", arrays.iter().map(Place::load))?;
            let target = Place::either([host_target, device_target], &target_shape)?;
            let target = target.ok_or_else(|| invalid!("the target is null"))?;
            let before = target.load()?;
            target.store("accumulate", &perform("accumulate", || sum.reshape(&before.shape)?.add(&before))?)
        };
        fn specialConcat(
            _: Skipped, axis: i32, count: i32, arrays: Table, shapes: Table, target: Pointer, shape: ShapePointer,
            _: Skipped, _: Skipped
        ) = {
            let load = |(address, shape): (Address, Address)| {
                // SAFETY: ND4J passes a table of shape infos, and those are never freed.
                Place { address, layout: unsafe { shape_info::read(shape as *const i64) }? }.load()
            };
            // SAFETY: both tables have an entry for each array.
            let (arrays, shapes) = unsafe { (addresses(&arrays, count.into())?, addresses(&shapes, count.into())?) };
            let arrays = arrays.into_iter().zip(shapes).map(load);
            let target = Place { address: target.address, layout: shape.layout()? };
            let joined = average::concatenate("specialConcat", arrays, axis.into(), target.layout.clone())?;
            target.store("specialConcat", &joined)
        };
        fn convertTypes(_: Skipped, from: i32, source: Pointer, length: i64, to: i32, target: Pointer) =
            Place::vector(&target, to, length)?.store("convertTypes", &Place::vector(&source, from, length)?.load()?);
    }
}

/// An array as ND4J passed it to the running native, so its address holds all its elements.
struct Place {
    address: Address,
    layout: Layout,
}

impl Place {
    /// Java passes a table of either host or device addresses, and the first array's shape info.
    fn all_alike([on_host, on_device]: [Table; 2], count: i32, layout: &Layout) -> Result<Vec<Self>> {
        // SAFETY: the table has an entry for each array.
        let addresses = unsafe { addresses(if on_host.address == 0 { &on_device } else { &on_host }, count.into()) }?;
        Ok(addresses.into_iter().map(|address| Self { address, layout: layout.clone() }).collect())
    }

    /// Java passes at most one of the two addresses.
    fn either([on_host, on_device]: [Pointer; 2], shape: &ShapePointer) -> Result<Option<Self>> {
        let address = if on_host.address == 0 { on_device.address } else { on_host.address };
        (address != 0).then(|| Ok(Self { address, layout: shape.layout()? })).transpose()
    }

    /// `code` is the position of a type in Java's `DataTypeEx`.
    fn vector(start: &Pointer, code: i32, length: i64) -> Result<Self> {
        use DType::*;
        let dtype = (1..).zip([I8, U8, F16, I16, U16, F32, F64]).find(|&(known, _)| known == code);
        let (_, dtype) = dtype.ok_or_else(|| Error::Unsupported("converting FLOAT8 or THRESHOLD data".into()))?;
        let length = usize::try_from(length).map_err(|_| invalid!("cannot convert {length} elements"))?;
        Ok(Self { address: start.address, layout: Layout::new(dtype, &[length]) })
    }

    fn device(&self) -> Option<usize> {
        regions::find(self.address).map(|region| region.device)
    }

    /// What is not on this device moves as one block.
    fn block_bytes(&self) -> Result<usize> {
        ensure!(self.layout.is_dense(), "{} is not on this device, so it must be contiguous", self.layout);
        self.layout.checked_bytes()
    }

    fn load(&self) -> Result<Tensor> {
        if self.device().is_none_or(|id| id == device::current_id()) {
            // SAFETY: the address holds the elements.
            return unsafe { Tensor::from_address(self.address, self.layout.clone()) };
        }
        let (bytes, copy) = (self.block_bytes()?, Tensor::allocate(self.layout.clone())?);
        // SAFETY: both hold this many bytes.
        unsafe { queue::copy(copy.storage().device_address(), self.address, bytes) }?;
        Ok(copy)
    }

    fn store(&self, name: &'static str, values: &Tensor) -> Result<()> {
        let shaped = || values.reshape(&self.layout.shape);
        if self.device() == Some(device::current_id()) {
            return perform(name, || self.load()?.assign(&shaped()?));
        }
        let bytes = self.block_bytes()?;
        let copy = perform(name, || shaped()?.copy_as(self.layout.clone()))?;
        // SAFETY: both hold this many bytes.
        unsafe { queue::copy(self.address, copy.storage().device_address(), bytes) }
    }
}
