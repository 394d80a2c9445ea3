//! NumPy's files. Every pointer to an array here is to the bytes of a whole npy file, in host memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::slice;

use parking_lot::Mutex;

use crate::array::Table;
use crate::array::npy::{self, Header};
use crate::array::shape_info::ShapeInfo;
use crate::device::Address;
use crate::error::Result;
use crate::jni::arrays::ShapePointer;
use crate::jni::column_major::Target;
use crate::jni::declare::natives;
use crate::jni::handle::{Handle, java_owned};
use crate::jni::marshal::Char;
use crate::jni::pointer::{Longs, Pointer, Unused, Void, pointer_classes};
use crate::jni::span::Span;
use crate::{ensure, invalid};

pointer_classes! {
    Bytes = "org/bytedeco/javacpp/BytePointer", u8;
}

/// The arrays of an npz file, by name.
pub struct Archive(Vec<(String, Vec<u8>)>);
java_owned!(Archive as Void, "npz archive");

/// The files that Java has been given and has not released.
static OPEN_FILES: Mutex<BTreeMap<Address, Vec<u8>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The last result that Java copies at once and never releases.
    static FLEETING: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

natives! { NATIVES:
    Exception {
        fn numpyFromFile(path: Span<Bytes>) -> Pointer = npy::read_file(&path_of(path)?).map(lend);
        fn loadNpyFromHeader(file: Span) -> Pointer = {
            let length = file.length;
            npy::read(file, length).map(lend)
        };
        fn numpyFromNd4j(data: Pointer, shape: ShapePointer<Void>, _element_size: i64) -> Pointer = {
            let layout = shape.layout()?;
            // SAFETY: ND4J passes the array's host side, and a layout that has a header has no gaps.
            let file = [&npy::header_for(&layout)?, unsafe { data.slice(layout.checked_bytes()? as i64) }?].concat();
            Ok(lend(file))
        };
        fn numpyHeaderForNd4j(
            _: Unused, shape: ShapePointer<Void>, _element_size: i64, length: Target<Longs>
        ) -> Pointer = {
            let terminated = [npy::header_for(&shape.layout()?)?, vec![0]].concat();
            length.set(terminated.len()).map(|()| fleeting(terminated))
        };

        fn dataPointForNumpy(file: Span) -> Pointer = elements(file);
        fn dataPointForNumpyHeader(file: Span) -> Pointer = elements(file);
        fn dataPointForNumpyStruct(file: Span) -> Pointer = elements(file);
        fn getNpyArrayData(file: Span) -> Pointer = elements(file);
        fn shapeBufferForNumpy(file: Span) -> Pointer = shape_info(file).map(Pointer::at);
        fn shapeBufferForNumpyHeader(file: Span) -> Pointer = shape_info(file).map(Pointer::at);
        fn getNpyArrayShape(file: Span) -> Pointer<Longs> = Ok(Pointer::at(shape_info(file)? + size_of::<i64>() as u64));
        fn getNpyArrayRank(file: Span) -> i32 = Ok(header(file)?.layout.rank() as i32);
        fn getNpyArrayOrder(file: Span) -> Char = Ok(header(file)?.layout.order.code() as Char);
        fn dataTypeFromNpyHeader(file: Span) -> i32 = Ok(header(file)?.layout.dtype as i32);
        fn elementSizeForNpyArray(file: Span) -> i32 = element_size(file);
        fn elementSizeForNpyArrayHeader(file: Span) -> i32 = element_size(file);
        fn getNpyArrayElemSize(file: Span) -> i32 = element_size(file);
        fn lengthForShapeBufferPointer(shape: ShapePointer<Void>) -> i32 =
            Ok(ShapeInfo::of(&shape.layout()?)?.words().len() as i32);
        fn pointerForAddress(address: i64) -> Pointer = Ok(Pointer::at(address as Address));

        fn mapFromNpzFile(path: Span<Bytes>) -> Handle<Archive> =
            npy::read_archive(&path_of(path)?).map(|arrays| Handle::new(Archive(arrays)));
        fn getNumNpyArraysInMap(archive: Handle<Archive>) -> i32 = archive.get(|archive| archive.0.len() as i32);
        fn getNpyArrayNameFromMap(archive: Handle<Archive>, index: i32, _: Unused<Bytes>) -> String =
            name_in(archive, index);
        // As 1.0.0-beta7 declares it.
        fn getNpyArrayNameFromMap(archive: Handle<Archive>, index: i32) -> String = name_in(archive, index);
        fn getNpyArrayFromMap(archive: Handle<Archive>, index: i32) -> Pointer =
            archive.with(|archive| Ok(Pointer::at(archive.entry(index)?.1.as_ptr() as Address)));
    }
    Log {
        fn releaseNumpy(file: Pointer) = release(&file);
        fn deleteNPArrayStruct(file: Pointer) = release(&file);
        fn deleteNPArrayMap(archive: Handle<Archive>) = archive.delete();
    }
}

// ND4J's own native for this has other parameters in each version.
natives! { NPY_FILES:
    Exception {
        fn nameInArchive(archive: Handle<Archive>, index: i32) -> String = name_in(archive, index);
    }
}

impl Archive {
    fn entry(&self, index: i32) -> Result<&(String, Vec<u8>)> {
        self.0.get(index as usize).ok_or_else(|| invalid!("there is no array {index} among {}", self.0.len()))
    }
}

fn name_in(archive: Handle<Archive>, index: i32) -> Result<String> {
    archive.with(|archive| Ok(archive.entry(index)?.0.clone()))
}

/// ND4J passes a path in UTF-8 with a limit, and JavaCPP's own strings have one too.
fn path_of(path: Span<Bytes>) -> Result<PathBuf> {
    ensure!(path.length.is_some(), "the pointer to the path has no limit");
    let text = std::io::read_to_string(path).map_err(|error| invalid!("cannot read the path: {error}"))?;
    Ok(text.trim_end_matches('\0').into())
}

fn lend(file: Vec<u8>) -> Pointer {
    let address = file.as_ptr() as Address;
    OPEN_FILES.lock().insert(address, file);
    Pointer::at(address)
}

/// Ignores a file that belongs to Java or to an archive.
fn release(file: &Pointer) -> Result<()> {
    OPEN_FILES.lock().remove(&file.address);
    Ok(())
}

fn fleeting(bytes: Vec<u8>) -> Pointer {
    let address = bytes.as_ptr() as Address;
    FLEETING.set(bytes);
    Pointer::at(address)
}

fn header(mut file: Span) -> Result<Header> {
    let length = file.length;
    Header::read(&mut file, length)
}

fn element_size(file: Span) -> Result<i32> {
    Ok(header(file)?.layout.dtype.size() as i32)
}

fn shape_info(file: Span) -> Result<Address> {
    Ok(ShapeInfo::of(&header(file)?.layout)?.intern()?.address())
}

/// In our byte order. The caller's memory is not ours to change, so big-endian elements are copied.
fn elements(file: Span) -> Result<Pointer> {
    let (address, header) = (file.address, header(file)?);
    let start = address + header.length as Address;
    if !header.is_big_endian || header.layout.is_empty() {
        return Ok(Pointer::at(start));
    }
    // SAFETY: the header has been checked against the span's length, or the caller vouches for it.
    let mut copy = unsafe { slice::from_raw_parts(start as *const u8, header.data_length()) }.to_vec();
    header.to_little_endian(&mut copy);
    Ok(fleeting(copy))
}
