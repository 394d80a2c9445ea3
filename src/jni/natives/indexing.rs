//! Sorts and scatters of arrays that come as bare addresses.

use crate::array::Tensor;
use crate::array::tad::TadPack;
use crate::error::Result;
use crate::jni::address_lookup;
use crate::jni::arrays::ShapePointer;
use crate::jni::declare::natives;
use crate::jni::pointer::{Ints, Longs, Pointer, Pointers, Unused, Void};
use crate::ops::utilities::indexing::{self, SubArrays};

type Data = Pointer<Void>;
type Table = Pointer<Longs>;

natives! { NATIVES:
    LastError {
        fn sort(
            _: Unused<Pointers>, _: Unused<Void>, shape: ShapePointer, x: Data, _: Unused<Longs>, descending: bool
        ) =
            indexing::sort(&array_at(&x, &shape)?, &[], descending);
        fn sortTad(
            _: Unused<Pointers>, _: Unused<Void>, shape: ShapePointer, x: Data, _: Unused<Longs>, axes: List<Ints>,
            _: Unused<Longs>, _: Unused<Longs>, descending: bool
        ) = {
            let axes: Vec<i64> = axes.iter().map(|&axis| axis.into()).collect();
            indexing::sort(&array_at(&x, &shape)?, &axes, descending)
        };
        fn scatterUpdate(
            _: Unused<Pointers>, code: i32, _: i32,
            _: Unused<Void>, _: Unused<Longs>, _: Unused<Longs>, x: Data, x_shape: Table, x_offsets: Table,
            _: Unused<Void>, _: Unused<Longs>, _: Unused<Longs>, y: Data, y_shape: Table, y_offsets: Table,
            _: Unused<Void>, indices_shape: ShapePointer, indices: Data, _: Unused<Longs>
        ) = {
            let (x, y) = (sub_arrays(&x, &x_shape, &x_offsets)?, sub_arrays(&y, &y_shape, &y_offsets)?);
            indexing::scatter_update(code, &x, &array_at(&indices, &indices_shape)?, &y)
        };
    }
}

fn array_at(data: &Data, shape: &ShapePointer) -> Result<Tensor> {
    // SAFETY: ND4J passes an array's address with its shape info.
    unsafe { address_lookup::array_at(data.address, shape.layout()?) }
}

fn sub_arrays(data: &Data, shape_info: &Table, offsets: &Table) -> Result<SubArrays> {
    let pack = TadPack::with_tables(shape_info.address, offsets.address)?;
    // SAFETY: ND4J passes the device address of the array that the tables describe.
    SubArrays::of(&unsafe { address_lookup::array_at(data.address, pack.starts.clone()) }?, &pack)
}
