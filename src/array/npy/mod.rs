//! NumPy's npy and npz files, on the host.

mod dictionary;
mod header;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

pub use self::header::{Header, header_for};
use crate::error::{Error, Result};
use crate::invalid;

fn unreadable(error: impl std::fmt::Display) -> Error {
    invalid!("{error}")
}

/// Reads an npy file, and gives it back checked and in our byte order.
///
/// `length` is what the source really holds, if that is known. If not, memory grows only as the bytes arrive, so a
/// header's claim alone never allocates.
pub fn read(mut source: impl Read, length: Option<usize>) -> Result<Vec<u8>> {
    let header = Header::read(&mut source, length)?;
    let mut file = header_for(&header.layout)?;
    let start = file.len();
    if length.is_some() {
        file.try_reserve_exact(header.data_length()).map_err(unreadable)?;
    }
    header.expect_data(source.take(header.data_length() as u64).read_to_end(&mut file).map_err(unreadable)?)?;
    header.to_little_endian(&mut file[start..]);
    Ok(file)
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    with_file(path, |file| {
        let metadata = file.metadata().map_err(unreadable)?;
        read(file, metadata.is_file().then_some(metadata.len() as usize))
    })
}

/// [`read`]s each npy file in an npz archive, stored or compressed, and gives it with its array's name.
pub fn read_archive(path: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    with_file(path, |file| {
        let mut archive =
            ZipArchive::new(BufReader::new(file)).map_err(|error| invalid!("it is not a whole npz file: {error}"))?;
        let count = archive.len();
        let array = |index| {
            let mut entry = archive.by_index(index).map_err(unreadable)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            // Reading past the end checks the entry's checksum.
            let file = read(&mut entry, None).and_then(|file| entry.read(&mut [0]).map(|_| file).map_err(unreadable));
            Ok((name.strip_suffix(".npy").unwrap_or(&name).to_owned(), file.map_err(|error| error.within(&name))?))
        };
        (0..count).map(array).collect()
    })
}

fn with_file<T>(path: &Path, body: impl FnOnce(File) -> Result<T>) -> Result<T> {
    let result = File::open(path).map_err(unreadable).and_then(body);
    result.map_err(|error| error.within(format!("cannot load {}", path.display())))
}
