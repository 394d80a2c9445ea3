//! Allocation, pinning, copies and fills.

use std::{ptr, slice};

use super::device::device_of;
use super::{Out, call, put};
use crate::memory::{ALIAS_BIT, RegionKind};
use crate::status::{Status, require};
use crate::stream::Work;

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> i32 {
    call("cuMemGetInfo", |machine| {
        put(free, machine.free_memory(machine.current()?))?;
        put(total, machine.settings.memory)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> i32 {
    call("cuMemAlloc", |machine| {
        let (device, address) = (machine.current()?, address.ok_or(Status::INVALID_VALUE)?);
        machine.check_room(device, size)?;
        *address = machine.memory.allocate(size, RegionKind::Device(device))?;
        machine.devices[device].bytes_used += size;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> i32 {
    release("cuMemFree", address, |kind| matches!(kind, RegionKind::Device(_)), Status::INVALID_VALUE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostAlloc(address: Out<u64>, size: usize, _flags: u32) -> i32 {
    call("cuMemHostAlloc", |machine| {
        machine.current()?;
        let address = address.ok_or(Status::INVALID_VALUE)?;
        *address = machine.memory.allocate(size, RegionKind::Pinned)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(address: u64) -> i32 {
    release("cuMemFreeHost", address, |kind| kind == RegionKind::Pinned, Status::INVALID_VALUE)
}

/// # Safety
/// The range must stay allocated until it is unregistered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemHostRegister_v2(address: u64, size: usize, _flags: u32) -> i32 {
    call("cuMemHostRegister", |machine| {
        machine.current()?;
        machine.memory.adopt(address, size, RegionKind::Registered)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostUnregister(address: u64) -> i32 {
    release("cuMemHostUnregister", address, |kind| kind == RegionKind::Registered, Status::HOST_MEMORY_NOT_REGISTERED)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostGetDevicePointer_v2(alias: Out<u64>, address: u64, flags: u32) -> i32 {
    call("cuMemHostGetDevicePointer", |machine| {
        machine.current()?;
        require(flags == 0, Status::INVALID_VALUE)?;
        match machine.memory.classify(address, 1)? {
            Some(RegionKind::Registered) if machine.settings.aliases_host_memory => put(alias, address | ALIAS_BIT),
            Some(RegionKind::Registered | RegionKind::Pinned) => put(alias, address),
            _ => Err(Status::INVALID_VALUE),
        }
    })
}

fn release(name: &str, address: u64, is_expected: fn(RegionKind) -> bool, otherwise: Status) -> i32 {
    call(name, |machine| {
        machine.current()?;
        let region = machine.memory.starting_at(address).filter(|region| is_expected(region.kind));
        machine.release(region.ok_or(otherwise)?)
    })
}

/// # Safety
/// An address that the emulator does not know must be the start of `size` bytes of host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyAsync(target: u64, source: u64, size: usize, stream: usize) -> i32 {
    call("cuMemcpyAsync", |machine| {
        let stream = machine.stream(stream)?;
        if size == 0 {
            return Ok(());
        }
        let [target, source] = [target, source].map(|address| machine.memory.resolve(address));
        let kinds = (machine.memory.classify(target, size)?, machine.memory.classify(source, size)?);
        if kinds.0.is_none() || kinds.1.is_none() {
            machine.streams[stream].require_uncaptured("a copy of pageable memory")?;
        }
        machine.count_copy(kinds, size);
        match kinds {
            (Some(_), Some(_)) => machine.enqueue(stream, Work::Copy { target, source, size }),
            (Some(_), None) => {
                // SAFETY: the caller vouches for pageable memory.
                let bytes = unsafe { slice::from_raw_parts(source as *const u8, size) }.into();
                machine.enqueue(stream, Work::Upload { target, bytes });
            }
            (None, _) => {
                machine.wait(machine.ticket(stream))?;
                machine.pages.check(source, size).map_err(|fault| fault.status.because(fault.reason))?;
                // SAFETY: the caller vouches for pageable memory, and any other source was checked.
                unsafe { ptr::copy(source as *const u8, target as *mut u8, size) };
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyPeerAsync(
    target: u64,
    into: usize,
    source: u64,
    out_of: usize,
    size: usize,
    stream: usize,
) -> i32 {
    call("cuMemcpyPeerAsync", |machine| {
        let stream = machine.stream(stream)?;
        let owner = |context| device_of(machine, context).map(|device| Some(RegionKind::Device(device)));
        let ends = (machine.memory.classify(target, size)?, machine.memory.classify(source, size)?);
        require(ends == (owner(into)?, owner(out_of)?), Status::INVALID_VALUE)?;
        machine.count_copy(ends, size);
        machine.enqueue(stream, Work::Copy { target, source, size });
        Ok(())
    })
}

/// No driver has this. It tells a test how many bytes all copies so far have taken through the host's memory.
#[unsafe(no_mangle)]
pub extern "C" fn emulatorGetHostTraffic(bytes: Out<usize>) -> i32 {
    call("emulatorGetHostTraffic", |machine| put(bytes, machine.host_traffic))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(target: u64, value: u8, size: usize, stream: usize) -> i32 {
    call("cuMemsetD8Async", |machine| {
        let (stream, target) = (machine.stream(stream)?, machine.memory.resolve(target));
        if size > 0 {
            machine.memory.classify(target, size)?.ok_or(Status::INVALID_VALUE)?;
            machine.enqueue(stream, Work::Fill { target, value, size });
        }
        Ok(())
    })
}
