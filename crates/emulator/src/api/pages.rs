//! Virtual memory management. Unlike `cuMemFree`, none of these calls waits for queued work.

use super::{Out, call, put};
use crate::machine::Machine;
use crate::memory::{POISON, RegionKind};
use crate::pages::PAGE_BYTES;
use crate::status::{Result, Status, require};

const PINNED: i32 = 1;
const ON_DEVICE: i32 = 1;
const READ_WRITE: i32 = 3;

/// `CUmemLocation`.
#[repr(C)]
pub struct Location {
    pub kind: i32,
    pub device: i32,
}

/// The start of `CUmemAllocationProp`.
#[repr(C)]
pub struct Properties {
    pub kind: i32,
    pub handle_kinds: i32,
    pub location: Location,
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct AccessDescription {
    pub location: Location,
    pub flags: i32,
}

fn device_of(machine: &Machine, properties: Option<&Properties>) -> Result<usize> {
    let properties = properties.filter(|properties| properties.kind == PINNED && properties.location.kind == ON_DEVICE);
    machine.ordinal(properties.ok_or(Status::INVALID_VALUE)?.location.device)
}

fn require_pages(size: usize) -> Result {
    require(size > 0 && size.is_multiple_of(PAGE_BYTES), Status::INVALID_VALUE)
}

fn drop_reference(machine: &mut Machine, handle: usize) -> Result {
    let physical = machine.pages.release(handle)?;
    if physical.references == 0 {
        machine.devices[physical.device].bytes_used -= physical.size;
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetAllocationGranularity(size: Out<usize>, properties: Option<&Properties>, _kind: i32) -> i32 {
    call("cuMemGetAllocationGranularity", |machine| device_of(machine, properties).and_then(|_| put(size, PAGE_BYTES)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAddressReserve(start: Out<u64>, size: usize, _alignment: usize, _wish: u64, _flags: u64) -> i32 {
    call("cuMemAddressReserve", |machine| {
        require_pages(size)?;
        let address = machine.memory.reserve(size, RegionKind::Device(machine.current()?))?;
        machine.pages.reserve(address, size);
        put(start, address)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAddressFree(start: u64, size: usize) -> i32 {
    call("cuMemAddressFree", |machine| machine.pages.free(start, size).and_then(|()| machine.memory.release(start)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemCreate(handle: Out<usize>, size: usize, properties: Option<&Properties>, _flags: u64) -> i32 {
    call("cuMemCreate", |machine| {
        let (device, new) = (device_of(machine, properties)?, machine.new_handle());
        require_pages(size)?;
        machine.check_room(device, size)?;
        machine.devices[device].bytes_used += size;
        machine.pages.create(new, device, size);
        put(handle, new)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemRelease(handle: usize) -> i32 {
    call("cuMemRelease", |machine| drop_reference(machine, handle))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemMap(start: u64, size: usize, offset: usize, handle: usize, _flags: u64) -> i32 {
    call("cuMemMap", |machine| {
        require(offset == 0, Status::INVALID_VALUE)?;
        machine.pages.map(start, size, handle)?;
        // SAFETY: the range is in a reservation.
        unsafe { (start as *mut u8).write_bytes(POISON, size) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemSetAccess(start: u64, size: usize, access: Option<&AccessDescription>, count: usize) -> i32 {
    call("cuMemSetAccess", |machine| {
        let access = access.filter(|access| count == 1 && access.flags == READ_WRITE).ok_or(Status::INVALID_VALUE)?;
        let kind = RegionKind::Device(machine.ordinal(access.location.device)?);
        require(machine.memory.classify(start, size)? == Some(kind), Status::INVALID_VALUE)?;
        machine.pages.grant_access(start, size)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemUnmap(start: u64, size: usize) -> i32 {
    call("cuMemUnmap", |machine| machine.pages.unmap(start, size).and_then(|handle| drop_reference(machine, handle)))
}
