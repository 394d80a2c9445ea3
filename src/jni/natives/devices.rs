//! The devices, and the last error.

use crate::device::{self, Device};
use crate::error::Result;
use crate::invalid;
use crate::jni::declare::natives;
use crate::jni::guard;
use crate::jni::marshal::Done;
use crate::jni::pointer::{Pointers, Unused};
use crate::queue;

natives! { NATIVES:
    Exception {
        fn initializeDevicesAndFunctions() = device::all().map(drop);
        fn initializeFunctions(_: Unused<Pointers>) = Ok(());
        fn buildInfo() -> String = device::summary();
        fn getAvailableDevices() -> i32 = Ok(device::all()?.len() as i32);
        fn getDevice() -> i32 = Ok(device::current_id() as i32);
        fn setDevice(id: i32) -> Done = device::set_current(numbered(id)?.id).map(|()| Done);
        fn getDeviceName(id: i32) -> String = Ok(numbered(id)?.name.clone());
        fn getDeviceMajor(id: i32) -> i32 = Ok(numbered(id)?.capability as i32 / 10);
        fn getDeviceMinor(id: i32) -> i32 = Ok(numbered(id)?.capability as i32 % 10);
        fn getDeviceTotalMemory(id: i32) -> i64 = Ok(numbered(id)?.total_memory as i64);
        fn getDeviceFreeMemory(id: i32) -> i64 = Ok(queue::available_memory(numbered(id)?)? as i64);
        fn getDeviceFreeMemoryDefault() -> i64 = Ok(queue::available_memory(device::current()?)? as i64);
        // If this were false, Java would try to move arrays between devices itself, by a method that always throws.
        fn isP2PAvailable() -> bool = Ok(true);
        fn enableP2P(_: bool) = Ok(());
        fn checkP2P() = Ok(());
        fn lastErrorCode() -> i32 = Ok(guard::last_error_code());
        fn lastErrorMessage() -> String = Ok(guard::take_last_error());
    }
}

pub fn numbered(id: i32) -> Result<&'static Device> {
    device::get(usize::try_from(id).map_err(|_| invalid!("there is no device {id}"))?)
}
