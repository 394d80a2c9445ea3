//! Start-up, error texts, devices and contexts.

use std::ffi::c_char;

use super::{Out, call, code, put};
use crate::machine::{CURRENT, Machine};
use crate::status::{Result, Status, require};

const NAME: &str = "CUDA emulator";

/// A context's handle is its device's ordinal plus this.
const FIRST_CONTEXT: usize = 0x100;

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> i32 {
    call("cuInit", |machine| {
        require(flags == 0, Status::INVALID_VALUE)?;
        require(!machine.devices.is_empty(), Status::NO_DEVICE)?;
        machine.initialised = true;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<i32>) -> i32 {
    call("cuDriverGetVersion", |machine| put(version, machine.settings.driver_version))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: i32, name: Out<*const c_char>) -> i32 {
    code(Status(status).describe().ok_or(Status::INVALID_VALUE).and_then(|[found, _]| put(name, found.as_ptr())))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(status: i32, text: Out<*const c_char>) -> i32 {
    code(Status(status).describe().ok_or(Status::INVALID_VALUE).and_then(|[_, found]| put(text, found.as_ptr())))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<i32>) -> i32 {
    call("cuDeviceGetCount", |machine| {
        require(machine.initialised, Status::NOT_INITIALIZED)?;
        put(count, machine.devices.len() as i32)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> i32 {
    call("cuDeviceGet", |machine| put(device, machine.ordinal(ordinal)? as i32))
}

/// # Safety
/// `name` must have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32) -> i32 {
    call("cuDeviceGetName", |machine| {
        machine.ordinal(device)?;
        require(!name.is_null() && capacity > 0, Status::INVALID_VALUE)?;
        let length = NAME.len().min(capacity as usize - 1);
        // SAFETY: the text and its terminator fit the capacity.
        unsafe {
            name.copy_from_nonoverlapping(NAME.as_ptr().cast(), length);
            name.add(length).write(0);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) -> i32 {
    call("cuDeviceGetAttribute", |machine| {
        let capability = machine.devices[machine.ordinal(device)?].capability as i32;
        let answer = match attribute {
            1..=3 => 1024,  // threads in a block, and along its x and y
            4 => 64,        // threads along z
            5 => i32::MAX,  // blocks along x
            6 | 7 => 65535, // blocks along y and z
            8 => 48 << 10,  // shared memory of a block
            10 => 32,       // warp size
            16 => machine.settings.multiprocessors.into(),
            17 => machine.settings.has_watchdog.into(),
            18 => machine.settings.is_integrated.into(),
            20 => 0,      // compute mode
            19 | 41 => 1, // maps host memory, unified addressing
            39 => 2048,   // threads on a multiprocessor
            33 => device, // PCI bus
            // Clocks, caches and other facts that are only ever reported.
            9 | 11..=15 | 31 | 32 | 34..=38 | 40 | 50 | 82..=84 | 95 | 106 => 0,
            75 => capability / 10,
            76 => capability % 10,
            102 => machine.settings.has_virtual_memory.into(),
            _ => return Err(Status::INVALID_VALUE.because(format!("device attribute {attribute} is not emulated"))),
        };
        put(value, answer)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) -> i32 {
    call("cuDeviceTotalMem", |machine| machine.ordinal(device).and_then(|_| put(bytes, machine.settings.memory)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceCanAccessPeer(answer: Out<i32>, device: i32, peer: i32) -> i32 {
    call("cuDeviceCanAccessPeer", |machine| {
        let distinct = machine.ordinal(device)? != machine.ordinal(peer)?;
        put(answer, (distinct && machine.settings.peer_access).into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxEnablePeerAccess(context: usize, flags: u32) -> i32 {
    call("cuCtxEnablePeerAccess", |machine| {
        let (device, peer) = (machine.current()?, device_of(machine, context)?);
        require(flags == 0, Status::INVALID_VALUE)?;
        require(device != peer && machine.settings.peer_access, Status::PEER_ACCESS_UNSUPPORTED)?;
        let peers = &mut machine.devices[device].peers;
        require(!peers.contains(&peer), Status::PEER_ACCESS_ALREADY_ENABLED)?;
        peers.push(peer);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Out<usize>, device: i32) -> i32 {
    call("cuDevicePrimaryCtxRetain", |machine| {
        let device = machine.ordinal(device)?;
        machine.devices[device].has_context = true;
        put(context, FIRST_CONTEXT + device)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: usize) -> i32 {
    call("cuCtxSetCurrent", |machine| {
        require(machine.initialised, Status::NOT_INITIALIZED)?;
        CURRENT.set(if context == 0 { None } else { Some(device_of(machine, context)?) });
        Ok(())
    })
}

pub(super) fn device_of(machine: &Machine, context: usize) -> Result<usize> {
    let device = context.wrapping_sub(FIRST_CONTEXT);
    machine.devices.get(device).filter(|found| found.has_context).map(|_| device).ok_or(Status::INVALID_CONTEXT)
}
