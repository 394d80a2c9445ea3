//! Shape infos, TADs and constants. They live on the host, so each one's "device" address is its host address again.

use std::sync::Arc;

use crate::array::shape_info::{self, EMPTY, ShapeInfo};
use crate::array::tad::TadPack;
use crate::array::{DType, Order, Scalar, Table, constants, normalize_axes};
use crate::error::Result;
use crate::invalid;
use crate::jni::arrays::ShapePointer;
use crate::jni::declare::natives;
use crate::jni::handle::{Handle, java_owned};
use crate::jni::marshal::Char;
use crate::jni::pointer::{Doubles, Ints, Longs, Pointer, Unused, pointer_classes};

pointer_classes! {
    OpaqueShape = "org/nd4j/nativeblas/OpaqueConstantShapeBuffer", ();
    OpaqueConstant = "org/nd4j/nativeblas/OpaqueConstantDataBuffer", ();
    OpaqueTadPack = "org/nd4j/nativeblas/OpaqueTadPack", ();
}
java_owned!(Arc<TadPack> as OpaqueTadPack, "TAD pack");

type Tads = Handle<Arc<TadPack>>;

// The handle of a shape info or a constant is the address of its data.
natives! { NATIVES:
    LastError {
        fn shapeBuffer(
            rank: i32, shape: Pointer<Longs>, strides: Pointer<Longs>, dtype: i32, order: Char, step: i64,
            is_empty: bool
        ) -> Pointer<OpaqueShape> =
            intern_shape(rank, [shape, strides], dtype, order, step, if is_empty { EMPTY } else { 0 });
        fn shapeBufferEx(
            rank: i32, shape: Pointer<Longs>, strides: Pointer<Longs>, dtype: i32, order: Char, step: i64, extras: i64
        ) -> Pointer<OpaqueShape> =
            intern_shape(rank, [shape, strides], dtype, order, step, extras);
        fn constantBufferDouble(dtype: i32, values: List<Doubles>) -> Pointer<OpaqueConstant> = constant(dtype, values);
        fn constantBufferLong(dtype: i32, values: List<Longs>) -> Pointer<OpaqueConstant> = constant(dtype, values);
        fn tadOnlyShapeInfo(array: ShapePointer, axes: List<Ints>) -> Tads = tads(&array, axes);
    }
    Exception {
        fn getConstantShapeBufferPrimary(shape: Pointer<OpaqueShape>) -> Pointer = Ok(Pointer::at(shape.address));
        fn getConstantShapeBufferSpecial(shape: Pointer<OpaqueShape>) -> Pointer = Ok(Pointer::at(shape.address));
        fn getConstantDataBufferPrimary(data: Pointer<OpaqueConstant>) -> Pointer = Ok(Pointer::at(data.address));
        fn getConstantDataBufferSpecial(data: Pointer<OpaqueConstant>) -> Pointer = Ok(Pointer::at(data.address));
        fn getConstantDataBufferLength(data: Pointer<OpaqueConstant>) -> i64 =
            constants::find(data.address).map(|data| data.len as i64)
                .ok_or_else(|| invalid!("there is no such constant"));
        fn getPrimaryShapeInfo(pack: Tads) -> Pointer<Longs> = pack.get(|pack| Pointer::at(pack.shape_info.address()));
        fn getSpecialShapeInfo(pack: Tads) -> Pointer<Longs> = pack.get(|pack| Pointer::at(pack.shape_info.address()));
        fn getPrimaryOffsets(pack: Tads) -> Pointer<Longs> = pack.get(|pack| Pointer::at(pack.address()));
        fn getSpecialOffsets(pack: Tads) -> Pointer<Longs> = pack.get(|pack| Pointer::at(pack.address()));
        fn getNumberOfTads(pack: Tads) -> i64 = pack.get(|pack| pack.starts.len() as i64);
        fn getShapeInfoLength(pack: Tads) -> i32 = pack.get(|pack| pack.shape_info.words().len() as i32);
    }
    Log {
        fn deleteConstantShapeBuffer(_: Unused<OpaqueShape>) = Ok(());
        // The data buffer that Java wraps around a constant releases it.
        fn deleteConstantDataBuffer(_: Unused<OpaqueConstant>) = Ok(());
        fn deleteTadPack(pack: Tads) = pack.delete();
    }
}

// 1.0.0-beta7 hands a shape info around as a constant.
natives! { BETA7:
    LastError {
        fn shapeBuffer(
            rank: i32, shape: Pointer<Longs>, strides: Pointer<Longs>, dtype: i32, order: Char, step: i64,
            is_empty: bool
        ) -> Pointer<OpaqueConstant> =
            intern_shape(rank, [shape, strides], dtype, order, step, if is_empty { EMPTY } else { 0 })
                .map(|shape| Pointer::at(shape.address));
    }
    Log {
        fn deleteShapeBuffer(_: Unused<OpaqueConstant>) = Ok(());
    }
}

fn intern_shape(
    rank: i32,
    [shape, strides]: [Pointer<Longs>; 2],
    dtype: i32,
    order: Char,
    step: i64,
    extras: i64,
) -> Result<Pointer<OpaqueShape>> {
    // SAFETY: ND4J passes a size and a stride for each axis.
    let (shape, strides) = unsafe { (shape.slice(rank.into())?, strides.slice(rank.into())?) };
    let layout =
        shape_info::from_parts(DType::from_code(dtype)?, shape, strides, Order::from_code(order.into()), extras)?;
    Ok(Pointer::at(ShapeInfo::with(&layout, step, extras)?.intern()?.address()))
}

fn constant<T: Copy + Into<Scalar>>(dtype: i32, values: &[T]) -> Result<Pointer<OpaqueConstant>> {
    let values: Vec<_> = values.iter().map(|&value| value.into()).collect();
    Ok(Pointer::at(constants::claim(&values, DType::from_code(dtype)?)))
}

fn tads(array: &ShapePointer, axes: &[i32]) -> Result<Tads> {
    let (array, axes): (_, Vec<i64>) = (array.layout()?, axes.iter().map(|&axis| axis.into()).collect());
    TadPack::of(&array, &normalize_axes(&axes, array.rank())?).map(Tads::new)
}
