//! Single values on the host.

use half::{bf16, f16};

use super::DType;

/// A value of any numeric type. 64-bit integers never pass through floating point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Real(f64),
    Signed(i64),
    Unsigned(u64),
}

/// A Rust type that can stand for the elements of an array.
pub trait Element: Copy + Into<Scalar> {
    const DTYPE: DType;
    fn from_scalar(value: Scalar) -> Self;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident as $variant:ident),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value as _)
            }
        }

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            fn from_scalar(value: Scalar) -> Self {
                match value {
                    Scalar::Real(value) => value as _,
                    Scalar::Signed(value) => value as _,
                    Scalar::Unsigned(value) => value as _,
                }
            }
        }
    )*};
}

elements!(
    f32: F32 as Real, f64: F64 as Real, i32: I32 as Signed, i64: I64 as Signed, u8: U8 as Signed, u32: U32 as Signed,
    u64: U64 as Unsigned, usize: I64 as Signed
);

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Self::Signed(value.into())
    }
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;

    fn from_scalar(value: Scalar) -> Self {
        value.to::<f64>() != 0.0
    }
}

impl Scalar {
    pub fn to<T: Element>(self) -> T {
        T::from_scalar(self)
    }

    /// Reads one element from the start of `bytes`.
    #[inline]
    pub fn decode(dtype: DType, bytes: &[u8]) -> Self {
        fn word<const SIZE: usize>(bytes: &[u8]) -> u64 {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(&bytes[..SIZE]);
            u64::from_le_bytes(word)
        }
        // A copy of a fixed length is one load.
        let bits = match dtype.size() {
            1 => word::<1>(bytes),
            2 => word::<2>(bytes),
            4 => word::<4>(bytes),
            _ => word::<8>(bytes),
        };
        match dtype {
            DType::F16 => Self::Real(f16::from_bits(bits as u16).into()),
            DType::BF16 => Self::Real(bf16::from_bits(bits as u16).into()),
            DType::F32 => Self::Real(f32::from_bits(bits as u32).into()),
            DType::F64 => Self::Real(f64::from_bits(bits)),
            DType::I8 => Self::Signed((bits as i8).into()),
            DType::I16 => Self::Signed((bits as i16).into()),
            DType::I32 => Self::Signed((bits as i32).into()),
            DType::U64 => Self::Unsigned(bits),
            DType::Bool => (bits != 0).into(),
            DType::I64 | DType::U8 | DType::U16 | DType::U32 | DType::Utf8 => Self::Signed(bits as i64),
        }
    }

    /// This value as an element of `dtype`, in the low bytes of a word. Narrower integers wrap.
    #[inline]
    pub fn bits(self, dtype: DType) -> u64 {
        match dtype {
            DType::F16 => f16::from_f64(self.to()).to_bits().into(),
            DType::BF16 => bf16::from_f64(self.to()).to_bits().into(),
            DType::F32 => self.to::<f32>().to_bits().into(),
            DType::F64 => self.to::<f64>().to_bits(),
            DType::Bool => self.to::<bool>().into(),
            DType::U64 if self.to::<f64>() >= 0.0 => self.to(),
            _ => self.to::<i64>() as u64,
        }
    }

    pub fn encode_all(values: impl IntoIterator<Item = impl Into<Self>>, dtype: DType) -> Vec<u8> {
        let values = values.into_iter();
        let mut bytes = Vec::with_capacity(values.size_hint().0 * dtype.size() + size_of::<u64>());
        for value in values {
            let end = bytes.len() + dtype.size();
            bytes.extend_from_slice(&value.into().bits(dtype).to_le_bytes());
            bytes.truncate(end);
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_integers_survive_exactly() {
        let odd = (1i64 << 53) + 1;
        assert_eq!(Scalar::decode(DType::I64, &Scalar::encode_all([odd], DType::I64)), Scalar::Signed(odd));
        assert_eq!(Scalar::decode(DType::U64, &Scalar::encode_all([u64::MAX], DType::U64)).to::<u64>(), u64::MAX);
    }

    #[test]
    fn narrow_types_have_their_standard_bits() {
        assert_eq!(Scalar::encode_all([1.0], DType::F16), [0x00, 0x3c]);
        assert_eq!(Scalar::encode_all([-2.0], DType::BF16), [0x00, 0xc0]);
        assert_eq!(Scalar::decode(DType::I8, &[0xff]), Scalar::Signed(-1));
    }
}
