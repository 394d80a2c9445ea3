//! The start of an npy file: a magic string, a version, and a dictionary that describes the array.

use std::io::Read;

use super::dictionary::Dictionary;
use super::unreadable;
use crate::array::{DType, Layout, Order};
use crate::error::Result;
use crate::{bail, ensure, invalid};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

/// NumPy's letter for a kind of element. With the size in bytes, it names the type.
fn kind(dtype: DType) -> Option<char> {
    match dtype {
        DType::BF16 | DType::Utf8 => None,
        DType::Bool => Some('b'),
        _ if dtype.is_float() => Some('f'),
        _ if dtype.is_unsigned() => Some('u'),
        _ => Some('i'),
    }
}

fn type_code(dtype: DType) -> Option<String> {
    kind(dtype).map(|kind| format!("{kind}{}", dtype.size()))
}

pub struct Header {
    pub layout: Layout,
    pub is_big_endian: bool,
    /// In bytes. The elements follow.
    pub length: usize,
}

impl Header {
    /// Reads no further than the header's end. If the file's length is known, checks that it holds every element.
    pub fn read(source: &mut impl Read, file_length: Option<usize>) -> Result<Self> {
        let mut length = 0;
        let mut next = |count: usize| {
            let mut bytes = Vec::new();
            length += source.take(count as u64).read_to_end(&mut bytes).map_err(unreadable)?;
            ensure!(bytes.len() == count, "the npy file is truncated: it ends inside its header, after {length} bytes");
            Ok(bytes)
        };
        ensure!(next(MAGIC.len())? == MAGIC, "this is not an npy file: it does not start with \\x93NUMPY");
        let size_field = match next(2)?[..] {
            [1, 0] => next(2)?,
            [2 | 3, 0] => next(4)?,
            ref version => bail!("the npy file has version {}.{}, but 1.0 to 3.0 are known", version[0], version[1]),
        };
        let text = next(size_field.iter().rfold(0, |size, &byte| size << 8 | usize::from(byte)))?;
        let Dictionary { descr, fortran_order, shape } = Dictionary::parse(&String::from_utf8_lossy(&text))?;

        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&descr);
        let dtype =
            DType::ALL.into_iter().find(|&dtype| type_code(dtype).as_deref() == Some(code)).ok_or_else(|| {
                invalid!("ND4J has no type for NumPy's '{descr}': it takes bool, integers, and float16 to float64")
            })?;
        let layout = Layout::ordered(dtype, &shape, if fortran_order { Order::F } else { Order::C });
        layout.checked_bytes()?;
        let header = Self { layout, is_big_endian: descr.starts_with('>'), length };
        file_length.map_or(Ok(()), |total| header.expect_data(total.saturating_sub(length)))?;
        Ok(header)
    }

    pub fn data_length(&self) -> usize {
        self.layout.len() * self.layout.dtype.size()
    }

    pub(super) fn expect_data(&self, bytes: usize) -> Result<()> {
        let (array, needed) = (&self.layout, self.data_length());
        ensure!(bytes >= needed, "the npy file is truncated: {array} needs {needed} bytes of data, but it has {bytes}");
        Ok(())
    }

    pub fn to_little_endian(&self, elements: &mut [u8]) {
        if self.is_big_endian {
            elements.chunks_mut(self.layout.dtype.size()).for_each(<[u8]>::reverse);
        }
    }
}

/// The header of a file whose data is an array's memory, as it is.
pub fn header_for(array: &Layout) -> Result<Vec<u8>> {
    let code = type_code(array.dtype).ok_or_else(|| invalid!("NumPy has no type for {array}: cast it first"))?;
    let byte_order = if array.dtype.size() == 1 { '|' } else { '<' };
    let fortran_order = match [Order::C, Order::F].map(|order| array.is_empty() || array.is_contiguous(order)) {
        [true, _] => "False",
        [_, true] => "True",
        _ => bail!("an npy file cannot hold a view {array} with strides {:?}: dup() it first", array.strides),
    };
    let sizes: Vec<_> = array.shape.iter().map(usize::to_string).collect();
    let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{byte_order}{code}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}");

    let start = MAGIC.len() + 4;
    let size = (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let padded = format!("{text:0$}\n", size - 1);
    Ok([MAGIC, &[1, 0], &(size as u16).to_le_bytes(), padded.as_bytes()].concat())
}
