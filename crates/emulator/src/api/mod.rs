//! The driver's entry points. Handles are integers, and a pointer for a result is an optional reference.

mod device;
mod graph;
mod memory;
mod module;
mod pages;
mod stream;

use std::sync::LazyLock;

pub use device::*;
pub use graph::*;
pub use memory::*;
pub use module::*;
pub use pages::*;
use parking_lot::Mutex;
pub use stream::*;

use crate::machine::Machine;
use crate::settings::Settings;
use crate::status::{Result, Status};

type Out<'a, T> = Option<&'a mut T>;

/// Every call holds the one lock throughout, so work runs on whichever thread waits for it.
fn call(name: &str, body: impl FnOnce(&mut Machine) -> Result) -> i32 {
    static MACHINE: LazyLock<Result<Mutex<Machine>>> =
        LazyLock::new(|| Settings::from_environment().map(Machine::new).map(Mutex::new));
    code(MACHINE.as_ref().map_err(|&status| status).and_then(|machine| {
        let mut machine = machine.lock();
        machine.settings.inject_failure(name)?;
        body(&mut machine)
    }))
}

fn code(result: Result) -> i32 {
    result.map_or_else(|status| status.0, |()| 0)
}

fn put<T>(out: Out<T>, value: T) -> Result {
    *out.ok_or(Status::INVALID_VALUE)? = value;
    Ok(())
}
