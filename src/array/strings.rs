//! Arrays of strings. The buffer of n strings holds n + 1 INT64 offsets, and then the bytes that those point into.

use super::{DType, Layout, Tensor};
use crate::error::Result;
use crate::{ensure, invalid, queue};

const OFFSET_BYTES: usize = DType::I64.size();

impl Tensor {
    fn expect_strings(&self) -> Result<()> {
        ensure!(self.dtype == DType::Utf8, "expected strings, but got {self}");
        Ok(())
    }

    /// The strings in c order, as bytes, since Java does not always store valid UTF-8. Waits for the GPU, and lets
    /// other threads have it meanwhile.
    pub fn to_strings(&self) -> Result<Vec<Vec<u8>>> {
        self.expect_strings()?;
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let bounds = self.view(0, Layout::new(DType::I64, &[self.len() + 1]))?.to_vec::<usize>()?;
        let header = (bounds.len() * OFFSET_BYTES) as isize;
        let bytes = self.view(header, Layout::new(DType::U8, &[bounds[self.len()]]))?.to_vec::<u8>()?;
        let string = |number: usize| Some(bytes.get(*bounds.get(number)?..*bounds.get(number + 1)?)?.to_vec());
        let layout = self.layout();
        let strings = queue::current()?
            .unlocked(|| layout.offsets().map(|number| string(number as usize)).collect::<Option<_>>())?;
        strings.ok_or_else(|| invalid!("the offsets of the strings {self} point outside their buffer"))
    }

    /// Replaces the strings, which are given in c order. The buffer grows if it must.
    pub fn write_strings(&self, strings: &[impl AsRef<[u8]>]) -> Result<()> {
        self.expect_strings()?;
        ensure!(strings.len() == self.len() && self.is_dense(), "cannot write {} strings to {self}", strings.len());
        if self.is_empty() {
            return Ok(());
        }
        let memory = queue::current()?.unlocked(|| encode(self.layout(), strings))?;
        // Java reads strings from the host side, without asking for it to be made fresh.
        self.storage().replace_contents(&memory)
    }
}

/// The buffer of an array of this layout.
fn encode(layout: &Layout, strings: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut stored: Vec<_> = layout.offsets().zip(strings.iter().map(AsRef::as_ref)).collect();
    stored.sort_unstable_by_key(|&(number, _)| number);
    let (mut memory, mut end) = (vec![0; OFFSET_BYTES], 0);
    for (_, string) in &stored {
        end += string.len() as u64;
        memory.extend(end.to_le_bytes());
    }
    stored.iter().for_each(|(_, string)| memory.extend_from_slice(string));
    memory
}
