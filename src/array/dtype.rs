//! Element types.

use std::fmt;

use crate::abi::common::Type;
use crate::bail;
use crate::error::{Error, Result};

/// The discriminants are ND4J's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    Bool = 1,
    F16 = 3,
    F32 = 5,
    F64 = 6,
    I8 = 7,
    I16 = 8,
    I32 = 9,
    I64 = 10,
    U8 = 11,
    U16 = 12,
    U32 = 13,
    U64 = 14,
    BF16 = 17,
    /// A buffer of n strings holds n + 1 INT64 offsets and then their bytes.
    Utf8 = 50,
}

use DType::*;

impl DType {
    pub const ALL: [Self; 14] = [Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, BF16, Utf8];

    pub fn from_code(code: i32) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|dtype| *dtype as i32 == code);
        found.ok_or_else(|| Error::Unsupported(format!("the data type with code {code}")))
    }

    /// Bytes per element.
    pub const fn size(self) -> usize {
        match self {
            Bool | I8 | U8 | Utf8 => 1,
            F16 | BF16 | I16 | U16 => 2,
            F32 | I32 | U32 => 4,
            F64 | I64 | U64 => 8,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64) || self.is_unsigned()
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    /// The type in which kernels compute on this one: FLOAT, DOUBLE, INT64 or UINT64.
    pub const fn widened(self) -> Self {
        match self {
            F16 | BF16 | F32 => F32,
            F64 | U64 => self,
            _ => I64,
        }
    }

    /// The unsigned integer type of the same size.
    pub const fn bits(self) -> Self {
        match self.size() {
            1 => U8,
            2 => U16,
            4 => U32,
            _ => U64,
        }
    }

    /// This type if it is a floating-point one, else FLOAT.
    pub const fn floating(self) -> Self {
        if self.is_float() { self } else { F32 }
    }

    /// The type of an arithmetic result. By ND4J's rule that is the left type, unless only the right one is floating.
    pub const fn promote(self, right: Self) -> Self {
        if (right.is_float() && !self.is_float()) || matches!(self, Bool) { right } else { self }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Bool => "BOOL",
            F16 => "HALF",
            BF16 => "BFLOAT16",
            F32 => "FLOAT",
            F64 => "DOUBLE",
            I8 => "INT8",
            I16 => "INT16",
            I32 => "INT32",
            I64 => "INT64",
            U8 => "UINT8",
            U16 => "UINT16",
            U32 => "UINT32",
            U64 => "UINT64",
            Utf8 => "UTF8",
        })
    }
}

impl Type {
    pub fn of(dtype: DType) -> Result<Self> {
        Ok(match dtype {
            DType::Bool => Self::Bool,
            DType::F16 => Self::F16,
            DType::BF16 => Self::BF16,
            DType::F32 => Self::F32,
            DType::F64 => Self::F64,
            DType::I8 => Self::I8,
            DType::I16 => Self::I16,
            DType::I32 => Self::I32,
            DType::I64 => Self::I64,
            DType::U8 => Self::U8,
            DType::U16 => Self::U16,
            DType::U32 => Self::U32,
            DType::U64 => Self::U64,
            DType::Utf8 => bail!("an operand is of type UTF8, but numbers are needed"),
        })
    }
}
