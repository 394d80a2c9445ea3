//! The arguments of BLAS and LAPACK routines: bare addresses with sizes, and numbered options.

use smallvec::smallvec;

use super::env::{Env, Object};
use super::marshal::{Described, FromJava};
use super::pointer::{Pointer, PointerClass};
use crate::array::{Element, Layout, Order, Scalar, Tensor};
use crate::compute::linalg::{Diagonal, Triangle};
use crate::device::{self, regions};
use crate::error::Result;
use crate::{ensure, invalid, queue};

/// Elements that the routine reads or, with `WRITTEN`, may also write. Other arguments say how many there are.
pub struct BlasPointer<K: PointerClass, const WRITTEN: bool = false>(Pointer<K>);
pub type Target<K> = BlasPointer<K, true>;

fn size(value: i32) -> Result<usize> {
    usize::try_from(value).map_err(|_| invalid!("a size cannot be negative, but is {value}"))
}

impl<K: PointerClass<Element: Element>, const WRITTEN: bool> BlasPointer<K, WRITTEN> {
    pub fn vector(&self, length: i32, step: i32) -> Result<Tensor> {
        ensure!(step > 0 || length <= 1, "a vector's stride must be positive, but is {step}: dup() the view first");
        self.view(Layout { strides: smallvec![step as isize], ..Layout::new(K::Element::DTYPE, &[size(length)?]) })
    }

    /// `leading` is the distance between columns.
    pub fn matrix(&self, rows: i32, columns: i32, leading: i32) -> Result<Tensor> {
        ensure!(leading >= rows, "a matrix of {rows} rows cannot have its columns {leading} elements apart");
        let dense = Layout::ordered(K::Element::DTYPE, &[size(rows)?, size(columns)?], Order::F);
        self.view(Layout { strides: smallvec![1, leading as isize], ..dense })
    }

    fn view(&self, layout: Layout) -> Result<Tensor> {
        let is_reachable = !WRITTEN || layout.is_empty() || regions::find(self.0.address).is_some();
        ensure!(is_reachable, "the output {layout} is not in device memory");
        // SAFETY: ND4J passes the sizes of the array at this address.
        unsafe { Tensor::from_address(self.0.address, layout) }
    }

    /// A single number on the host, such as alpha.
    pub fn get(&self) -> Result<f64> {
        // SAFETY: ND4J passes such numbers in host memory.
        Ok(unsafe { self.0.slice(1) }?[0].into().to())
    }
}

impl<K: PointerClass<Element: Element>> Target<K> {
    /// Writes a single result, to the host or the device.
    pub fn set(&self, value: impl Into<Scalar>) -> Result<()> {
        let bytes = Scalar::encode_all([value], K::Element::DTYPE);
        // SAFETY: ND4J passes room for one element.
        unsafe { queue::copy(self.0.address, bytes.as_ptr() as device::Address, bytes.len()) }
    }
}

impl<K: PointerClass, const WRITTEN: bool> Described for BlasPointer<K, WRITTEN> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<K: PointerClass, const WRITTEN: bool> FromJava for BlasPointer<K, WRITTEN> {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { Pointer::from_java(env, raw) }.map(Self)
    }
}

/// Which side of the other factor a special matrix is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transpose {
    No,
    Yes,
}

/// Which singular vectors `gesvd` is to give.
#[derive(Clone, Copy)]
pub enum Job {
    None,
    Some,
    All,
}

/// Declares how options are numbered.
macro_rules! options {
    ($($type:ty as $raw:ty, $descriptor:literal, $name:literal { $($code:pat => $value:ident),* })*) => {$(
        impl Described for $type {
            fn descriptor() -> String {
                $descriptor.to_owned()
            }
        }

        impl FromJava for $type {
            type Raw = $raw;

            unsafe fn from_java(_: Env, code: $raw) -> Result<Self> {
                match u8::try_from(i32::from(code)) {
                    $(Ok($code) => Ok(Self::$value),)*
                    _ => Err(invalid!("{code} is not a known {}", $name)),
                }
            }
        }
    )*};
}

options! {
    Side as i32, "I", "side" { 0 => Left, 1 => Right }
    Triangle as i32, "I", "fill mode" { 0 => Lower, 1 => Upper }
    Diagonal as i32, "I", "kind of diagonal" { 0 => Stored, 1 => Unit }
    // ND4J's `dsyrk` and `dsyr2k` pass the caller's letter on.
    Transpose as i32, "I", "transposition" { 0 | b'N' | b'n' => No, 1 | 2 | b'T' | b't' | b'C' | b'c' => Yes }
    Job as i8, "B", "job for singular vectors" { b'N' => None, b'S' => Some, b'A' => All }
}
