//! The memory limits and counters of ND4J's `Environment`.

use super::devices::numbered;
use crate::device::budget::{ALL_DEVICES, Budget, HOST};
use crate::device::{self, Device};
use crate::error::Result;
use crate::invalid;
use crate::jni::declare::natives;
use crate::queue;

natives! { ENVIRONMENT:
    Exception {
        fn setDeviceLimit(id: i32, bytes: i64) = numbered(id).map(|device| device.budget.set_limit(bytes));
        fn getDeviceLimit(id: i32) -> i64 = Ok(numbered(id)?.budget.limit());
        fn getDeviceCounter(id: i32) -> i64 = numbered(id).and_then(|device| used(&device.budget, &[device]));
        fn setGroupLimit(code: i32, bytes: i64) = group(code).map(|budget| budget.set_limit(bytes));
        fn getGroupLimit(code: i32) -> i64 = Ok(group(code)?.limit());
        fn getGroupCounter(code: i32) -> i64 = used(group(code)?, device::all()?);
        fn setMaxPrimaryMemory(bytes: i64) = set_all([&HOST], bytes);
        fn setMaxSpecialyMemory(bytes: i64) = set_all([&ALL_DEVICES], bytes);
        fn setMaxDeviceMemory(bytes: i64) = set_all(device::all()?.iter().map(|device| &device.budget), bytes);
        fn maxPrimaryMemory() -> i64 = Ok(HOST.limit());
        fn maxSpecialMemory() -> i64 = Ok(ALL_DEVICES.limit());
    }
}

fn group(code: i32) -> Result<&'static Budget> {
    match code {
        0 => Ok(&HOST),
        10 => Ok(&ALL_DEVICES),
        _ => Err(invalid!("there is no memory group {code}: the host is 0, and the devices are 10")),
    }
}

fn set_all(budgets: impl IntoIterator<Item = &'static Budget>, bytes: i64) -> Result<()> {
    budgets.into_iter().for_each(|budget| budget.set_limit(bytes));
    Ok(())
}

/// Counts once `devices` have taken back what was released.
fn used(budget: &Budget, devices: &[&'static Device]) -> Result<i64> {
    devices.iter().try_for_each(|device| queue::scope(device, |queue| queue.usage()).map(drop))?;
    Ok(budget.used() as i64)
}
