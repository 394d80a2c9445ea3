//! The utilities that take bare addresses.

use crate::array::tad::TadPack;
use crate::array::{DType, Tensor, shape_info};
use crate::device::{Address, regions};
use crate::ensure;
use crate::error::Result;
use crate::jni::arrays::{ShapePointer, addresses, vector_at};
use crate::jni::declare::natives;
use crate::jni::pointer::{Ints, Longs, Pointer, Pointers, Unused};
use crate::ops::utilities::rows::{self, Rows};

type Table = Pointer<Pointers>;
type Skipped = Unused<Pointers>;

natives! { NATIVES:
    LastError {
        fn pullRows(
            _: Skipped, x: Operand, z: Operand, count: i64, indices: Pointer<Longs>,
            x_shape: Pointer<Longs>, x_offsets: Pointer<Longs>, z_shape: Pointer<Longs>, z_offsets: Pointer<Longs>
        ) = {
            // SAFETY: ND4J passes this many indices.
            let indices = unsafe { vector_at(indices.address, DType::I64, count) }?;
            let source = rows_of(&x, x_shape.address, x_offsets.address)?;
            rows::pull(&source, &indices, &rows_of(&z, z_shape.address, z_offsets.address)?)
        };
        fn shuffle(
            _: Skipped, _: Skipped, _: Skipped, arrays: Table, shapes: Table, _: Skipped, _: Skipped, _: Skipped,
            _: Skipped, count: i32, partners: Pointer<Ints>, row_shapes: Table, row_offsets: Table
        ) = shuffle([arrays, shapes, row_shapes, row_offsets], count, &partners);
        fn tear(
            _: Skipped, x: Operand, targets: Table, target_shape: ShapePointer, x_shape: Pointer<Longs>,
            x_offsets: Pointer<Longs>
        ) = {
            let source = Rows::new(&x, &*TadPack::with_tables(x_shape.address, x_offsets.address)?)?;
            // SAFETY: there is a target of this shape for each sub-array.
            let targets: Result<Vec<_>> = unsafe {
                let targets = addresses(&targets, source.count() as i64)?;
                targets.into_iter().map(|address| Tensor::from_address(address, target_shape.layout()?)).collect()
            };
            rows::tear(&source, &targets?)
        };
        // Shapes and constants have no device side here, so only a range that starts in device memory can be judged.
        fn tryPointer(_: Unused, start: Pointer, bytes: i32) = {
            let room = regions::find(start.address).map_or(u64::MAX, |region| region.end - start.address);
            ensure!(bytes as u64 <= room, "cannot read {bytes} bytes of an allocation that has {room} left");
            Ok(())
        };
    }
}

/// A vector is taken element by element, although its one sub-array is all of it.
fn rows_of(array: &Tensor, shape_info: Address, offsets: Address) -> Result<Rows> {
    if array.rank() == 1 {
        Ok(Rows::elements(array))
    } else {
        Rows::new(array, &*TadPack::with_tables(shape_info, offsets)?)
    }
}

fn shuffle(tables: [Table; 4], count: i32, partners: &Pointer<Ints>) -> Result<()> {
    // SAFETY: each table has an entry for each array, and there is a partner for each sub-array.
    unsafe {
        let [arrays, shapes, row_shapes, row_offsets] = tables.map(|table| addresses(&table, count.into()));
        let (arrays, shapes, row_shapes, row_offsets) = (arrays?, shapes?, row_shapes?, row_offsets?);
        let rows = |index: usize| {
            let array = Tensor::from_address(arrays[index], shape_info::read(shapes[index] as *const i64)?)?;
            rows_of(&array, row_shapes[index], row_offsets[index])
        };
        let arrays = (0..arrays.len()).map(rows).collect::<Result<Vec<_>>>()?;
        let length = arrays.first().map_or(0, Rows::count);
        rows::shuffle(&arrays, &vector_at(partners.address, DType::I32, length as i64)?)
    }
}
