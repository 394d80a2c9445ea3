//! Reads a fatbin's table of contents, to decide as the driver would whether it suits a device.

use std::slice;

use crate::status::{Result, Status, require};

const MAGIC: usize = 0xBA55_ED50;
const HEADER_BYTES: usize = 16;
const KIND_PTX: usize = 1;
const KIND_CUBIN: usize = 2;

/// A driver cannot compile PTX from a toolkit newer than itself.
const TOOLKIT_VERSION: i32 = 12090;

/// These run only their own machine code, and no other GPU runs theirs.
const JETSON: [u32; 5] = [53, 62, 72, 87, 101];

struct Entry<'a> {
    kind: usize,
    capability: u32,
    /// The build labels each entry with its module's name.
    label: &'a [u8],
}

/// The name of the module in the image, if the image has code for the device.
///
/// # Safety
/// `image` must point to 16 readable bytes, and to a whole fatbin if they begin one.
pub unsafe fn module_name(image: *const u8, device: u32, driver_version: i32) -> Result<String> {
    require(!image.is_null(), Status::INVALID_VALUE)?;
    // SAFETY: the caller vouches for the header.
    let header = unsafe { slice::from_raw_parts(image, HEADER_BYTES) };
    require(image.addr().is_multiple_of(8) && field(header, 0, 4) == Some(MAGIC), Status::INVALID_IMAGE)?;
    let size = field(header, 8, 8).ok_or(Status::INVALID_IMAGE)?;
    // SAFETY: the header begins a fatbin, and gives the size of the rest.
    let body = unsafe { slice::from_raw_parts(image.add(HEADER_BYTES), size) };
    let entries = entries(body).ok_or(Status::INVALID_IMAGE)?;

    let older = |kind| entries.iter().filter(move |entry| entry.kind == kind && entry.capability <= device);
    let runs = |built: u32| {
        let involves_jetson = JETSON.contains(&built) || JETSON.contains(&device);
        if involves_jetson { built == device } else { built / 10 == device / 10 }
    };
    let entry = match older(KIND_CUBIN).find(|entry| runs(entry.capability)) {
        Some(cubin) => cubin,
        None => {
            let ptx = older(KIND_PTX).next().ok_or(Status::NO_BINARY_FOR_GPU)?;
            require(driver_version >= TOOLKIT_VERSION, Status::UNSUPPORTED_PTX_VERSION)?;
            ptx
        }
    };
    Ok(String::from_utf8_lossy(entry.label).into_owned())
}

fn entries(mut body: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut entries = Vec::new();
    while !body.is_empty() {
        let (header_size, code_size) = (field(body, 4, 4).filter(|&size| size > 0)?, field(body, 8, 8)?);
        let label = body.get(field(body, 32, 4)?..)?.get(..field(body, 36, 4)?)?;
        entries.push(Entry { kind: field(body, 0, 2)?, capability: field(body, 28, 4)? as u32, label });
        body = body.get(header_size.checked_add(code_size)?..)?;
    }
    Some(entries)
}

/// A little-endian integer.
fn field(bytes: &[u8], offset: usize, width: usize) -> Option<usize> {
    Some(bytes.get(offset..offset + width)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
}
