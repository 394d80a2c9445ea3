//! What the primitives share when they launch: choosing a kernel by type, and passing tensors to it.

use std::borrow::Cow;

use crate::abi::common::{Array, AssertSlot, Type};
use crate::array::{DType, Scalar, Tensor};
use crate::device::{Address, Queue};
use crate::error::Result;
use crate::{bail, ensure};

/// One thing for each compute type: FLOAT, DOUBLE, INT64, UINT64.
pub struct PerType<T>(pub [T; 4]);

impl<T> PerType<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[match dtype.widened() {
            DType::F32 => 0,
            DType::F64 => 1,
            DType::U64 => 3,
            _ => 2,
        }]
    }
}

/// One thing for FLOAT and one for DOUBLE.
pub struct PerReal<T>(pub [T; 2]);

impl<T> PerReal<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[usize::from(real_type(dtype) == DType::F64)]
    }
}

/// One thing for each size of element: 1, 2, 4 and 8 bytes.
pub struct PerSize<T>(pub [T; 4]);

impl<T> PerSize<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[dtype.size().ilog2() as usize]
    }
}

/// Declares the kernels `name_f32` and `name_f64`, or the four of a `PerType` or a `PerSize`.
#[macro_export]
macro_rules! kernels {
    ($module:literal, $name:literal, PerReal) => { $crate::kernels!($module, $name, PerReal: "_f32" "_f64") };
    ($module:literal, $name:literal, PerType) => {
        $crate::kernels!($module, $name, PerType: "_f32" "_f64" "_i64" "_u64")
    };
    ($module:literal, $name:literal, PerSize) => { $crate::kernels!($module, $name, PerSize: "_1" "_2" "_4" "_8") };
    ($module:literal, $name:literal, $set:ident: $($suffix:literal)+) => {
        $crate::compute::launch::$set([$($crate::device::Kernel::new($module, concat!($name, $suffix))),+])
    };
}

/// The floating-point type in which to compute on `dtype`. Integers take DOUBLE, which holds more of them.
pub fn real_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype.widened() } else { DType::F64 }
}

/// The compute type that holds the values of both.
pub fn common_type(one: DType, other: DType) -> DType {
    let (one, other) = (one.widened(), other.widened());
    [DType::F64, DType::F32, DType::U64].into_iter().find(|&wide| one == wide || other == wide).unwrap_or(DType::I64)
}

impl Array {
    pub fn reading(tensor: &Tensor, queue: &Queue) -> Result<Self> {
        Self::at(tensor.reading(queue)?, tensor.dtype)
    }

    /// For a launch that writes every element. Take the inputs first.
    pub fn writing(tensor: &Tensor, queue: &Queue) -> Result<Self> {
        Self::at(tensor.writing(queue)?, tensor.dtype)
    }

    pub fn updating(tensor: &Tensor, queue: &Queue) -> Result<Self> {
        Self::at(tensor.updating(queue)?, tensor.dtype)
    }

    /// One value for every element, in the kernel's compute type.
    pub fn constant(value: Scalar, compute_type: DType) -> Self {
        Self { value: value.bits(compute_type), ..Self::default() }
    }

    fn at(address: Address, dtype: DType) -> Result<Self> {
        let dtype = match dtype {
            DType::Bool => Type::Bool,
            DType::F16 => Type::F16,
            DType::BF16 => Type::BF16,
            DType::F32 => Type::F32,
            DType::F64 => Type::F64,
            DType::I8 => Type::I8,
            DType::I16 => Type::I16,
            DType::I32 => Type::I32,
            DType::I64 => Type::I64,
            DType::U8 => Type::U8,
            DType::U16 => Type::U16,
            DType::U32 => Type::U32,
            DType::U64 => Type::U64,
            DType::Utf8 => bail!("an operand is of type UTF8, but numbers are needed"),
        };
        Ok(Self { address, value: 0, dtype })
    }
}

impl AssertSlot {
    /// Checks the next launch for a bad index, which `describe` words. Reading `output` then gives the error.
    pub fn attached_to(
        queue: &Queue,
        output: &Tensor,
        describe: impl Fn(i64) -> String + Send + Sync + 'static,
    ) -> Result<Self> {
        let assert = queue.device_assert(describe)?;
        let assert_slot = Self { slot: assert.slot, id: assert.id };
        output.storage().attach(assert);
        Ok(assert_slot)
    }
}

/// Values as a kernel's parameters, padded with zeros.
pub fn parameters<const N: usize>(values: &[Scalar], compute_type: DType) -> Result<[u64; N]> {
    ensure!(values.len() <= N, "got {} extra arguments, but at most {N} can be used", values.len());
    Ok(std::array::from_fn(|index| values.get(index).map_or(0, |value| value.bits(compute_type))))
}

/// `input`, or a copy of it if writing `output` could change it.
pub fn copy_if_overlapping<'a>(input: &'a Tensor, output: &Tensor) -> Result<Cow<'a, Tensor>> {
    Ok(if input.overlaps(output) { Cow::Owned(input.duplicate()?) } else { Cow::Borrowed(input) })
}

/// Like [`copy_if_overlapping`], for a kernel in which a thread reads an element before it writes the same one.
pub fn copy_if_partially_overlapping<'a>(input: &'a Tensor, output: &Tensor) -> Result<Cow<'a, Tensor>> {
    if input.is_same_view(output) { Ok(Cow::Borrowed(input)) } else { copy_if_overlapping(input, output) }
}
