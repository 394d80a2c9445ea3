//! The machine to pretend to be, from `ND4J_RS_EMULATOR_*`.

use std::env;
use std::num::NonZero;

use crate::status::{Result, Status};

pub struct Settings {
    /// One for each device, as 10 * major + minor.
    pub capabilities: Vec<u32>,
    pub driver_version: i32,
    pub multiprocessors: u16,
    pub memory: usize,
    /// What other programs hold of each device's memory.
    pub held_by_others: usize,
    /// Whether an allocation that does not fit goes to the host's memory, as on Windows.
    pub overcommits: bool,
    /// What a module, or a handle of one of NVIDIA's libraries, takes of a device's memory.
    pub code_bytes: usize,
    pub has_watchdog: bool,
    pub is_integrated: bool,
    pub has_virtual_memory: bool,
    /// Whether the GPU sees registered host memory at another address than the host does, as on Windows.
    pub aliases_host_memory: bool,
    pub peer_access: bool,
    /// Whether a launch's last block and last thread run first, and its asynchronous copies finish late.
    pub is_reversed: bool,
    failures: Vec<Failure>,
}

struct Failure {
    call: String,
    /// Calls to go, the failing one included.
    countdown: u64,
    status: Status,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let capabilities = read("CAPABILITY", "a list such as 5.0,9.0", |text| list(text, capability))?;
        let mut capabilities = capabilities.unwrap_or(vec![80]);
        if let Some(devices) = read("DEVICES", "a count", |text| text.parse::<u8>().ok())? {
            capabilities.resize(devices.into(), capabilities[capabilities.len() - 1]);
        }
        Ok(Self {
            capabilities,
            driver_version: read("DRIVER_VERSION", "a number such as 12090", |text| text.parse().ok())?
                .unwrap_or(12090),
            multiprocessors: read("MULTIPROCESSORS", "a count from 1", |text| text.parse().ok())?
                .map_or(4, NonZero::get),
            memory: read("MEMORY", "a number of bytes", |text| text.parse().ok())?.unwrap_or(8 << 30),
            held_by_others: read("HELD_BY_OTHERS", "a number of bytes", |text| text.parse().ok())?.unwrap_or(0),
            overcommits: read("OVERCOMMIT", "0 or 1", flag)?.unwrap_or(false),
            code_bytes: read("CODE_BYTES", "a number of bytes", |text| text.parse().ok())?.unwrap_or(0),
            has_watchdog: read("WATCHDOG", "0 or 1", flag)?.unwrap_or(false),
            is_integrated: read("INTEGRATED", "0 or 1", flag)?.unwrap_or(false),
            has_virtual_memory: read("VIRTUAL_MEMORY", "0 or 1", flag)?.unwrap_or(true),
            aliases_host_memory: read("HOST_ALIAS", "0 or 1", flag)?.unwrap_or(false),
            peer_access: read("PEER_ACCESS", "0 or 1", flag)?.unwrap_or(false),
            is_reversed: read("REVERSED", "0 or 1", flag)?.unwrap_or(false),
            failures: read("FAIL", "a list such as cuMemAlloc:3:2", |text| list(text, failure))?.unwrap_or_default(),
        })
    }

    /// Counts a call, and fails if it is one that was chosen to.
    pub fn inject_failure(&mut self, call: &str) -> Result {
        let mut result = Ok(());
        for failure in self.failures.iter_mut().filter(|failure| failure.call == call && failure.countdown > 0) {
            failure.countdown -= 1;
            if failure.countdown == 0 {
                result = Err(failure.status);
            }
        }
        result
    }
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let name = format!("ND4J_RS_EMULATOR_{name}");
    let Some(text) = env::var(&name).ok().filter(|text| !text.is_empty()) else { return Ok(None) };
    parse(&text).map(Some).ok_or_else(|| Status::INVALID_VALUE.because(format!("{name} is `{text}`, not {expected}")))
}

fn list<T>(text: &str, item: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(',').map(str::trim).map(item).collect()
}

fn flag(text: &str) -> Option<bool> {
    match text {
        "0" | "false" => Some(false),
        "1" | "true" => Some(true),
        _ => None,
    }
}

fn capability(text: &str) -> Option<u32> {
    let (major, minor) = text.split_once('.')?;
    Some(10 * u32::from(major.parse::<u8>().ok()?) + minor.parse().ok().filter(|&minor: &u32| minor < 10)?)
}

fn failure(text: &str) -> Option<Failure> {
    let [call, nth, code] = text.split(':').collect::<Vec<_>>().try_into().ok()?;
    Some(Failure {
        call: call.trim_end_matches("_v2").into(),
        countdown: nth.parse().ok().filter(|&nth| nth > 0)?,
        status: Status(code.parse().ok().filter(|&code| code != 0)?),
    })
}
