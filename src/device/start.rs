//! Start-up: finds the GPUs, and proves each one before Java sees it.

use std::cell::RefCell;
use std::ffi::CStr;

use once_cell::sync::OnceCell;
use parking_lot::{Mutex, ReentrantMutex};

use super::images::{self, Fit};
use super::queue::State;
use super::stream::Stream;
use super::{Address, Device, Grid, Kernel, faults};
use crate::cuda::driver::{
    ATTRIBUTE_CAPABILITY_MAJOR, ATTRIBUTE_CAPABILITY_MINOR, ATTRIBUTE_MULTIPROCESSORS, no_device, query,
};
use crate::cuda::search::{self, Machine};
use crate::cuda::{Driver, driver};
use crate::error::{Error, Result};
use crate::settings;

const OLDEST_CAPABILITY: u32 = 50;

static DEVICES: OnceCell<Result<Vec<&'static Device>>> = OnceCell::new();

/// The usable GPUs, of which there is at least one, or the reason why there is none.
pub fn all() -> Result<&'static [&'static Device]> {
    DEVICES.get_or_init(start).as_deref().map_err(Clone::clone)
}

/// Whether start-up has finished with more than one GPU.
pub(super) fn has_several() -> bool {
    matches!(DEVICES.get(), Some(Ok(devices)) if devices.len() > 1)
}

/// One line that names the devices and the routes in use.
pub fn summary() -> Result<String> {
    let devices: Vec<_> = all()?.iter().map(|device| format!("{} (sm_{})", device.name, device.capability)).collect();
    Ok(format!("nd4j-cuda-rs {} on {}", env!("CARGO_PKG_VERSION"), devices.join(", ")))
}

fn start() -> Result<Vec<&'static Device>> {
    let driver = driver()?;
    // SAFETY: the result is written to a live integer.
    let count = query(|count| unsafe { driver.cuDeviceGetCount(count) })?;
    let (mut devices, mut refusals) = (Vec::new(), Vec::new());
    for ordinal in 0..count {
        match open(driver, ordinal, devices.len()) {
            Ok(device) => devices.push(device),
            Err(error) => refusals.push(format!("GPU {ordinal} cannot be used: {error}")),
        }
    }
    if devices.is_empty() {
        return Err(if refusals.is_empty() { no_device() } else { Error::Unavailable(refusals.join("\n")) });
    }
    refusals.iter().for_each(|refusal| tracing::warn!("{refusal}"));
    let capabilities = devices.iter().map(|device| device.capability).collect();
    search::set_machine(Machine { driver_version: driver.version()?, capabilities });
    search::check_required()?;
    Ok(devices)
}

fn open(driver: &'static Driver, ordinal: i32, id: usize) -> Result<&'static Device> {
    let mut name = [0u8; 256];
    // SAFETY: the ordinal is in range, and results are written to live integers and to a buffer of the stated length.
    let (handle, total_memory) = unsafe {
        let handle = query(|handle| driver.cuDeviceGet(handle, ordinal))?;
        driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle)?;
        (handle, query(|bytes| driver.cuDeviceTotalMem(bytes, handle))?)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    // SAFETY: the result is written to a live integer.
    let attribute = |which| query(|value| unsafe { driver.cuDeviceGetAttribute(value, which, handle) });
    let capability = (attribute(ATTRIBUTE_CAPABILITY_MAJOR)? * 10 + attribute(ATTRIBUTE_CAPABILITY_MINOR)?) as u32;
    check_image(&name, capability)?;

    let stream = Stream::open(driver, handle)?;
    let device = Box::leak(Box::new(Device {
        id,
        name,
        capability,
        multiprocessors: attribute(ATTRIBUTE_MULTIPROCESSORS)? as usize,
        total_memory,
        stream,
        state: ReentrantMutex::new(RefCell::new(State::new(settings::get()?.cache))),
        receipts: Mutex::default(),
        faults: faults::Board::new(&stream)?,
    }));
    self_test(device).map_err(|error| error.within(format!("{} failed its self-test", device.name)))?;
    Ok(device)
}

fn check_image(name: &str, capability: u32) -> Result<()> {
    let card = format!("{name} has compute capability {}.{}", capability / 10, capability % 10);
    match images::fit(capability) {
        Some(Fit::Machine(_)) => Ok(()),
        Some(Fit::Ptx(_)) => {
            tracing::warn!(
                "{card}, which is newer than this library's machine code. The driver will compile each kernel module \
                 on first use, which can take minutes. It keeps the results in its cache (see CUDA_CACHE_PATH)."
            );
            Ok(())
        }
        None if capability < OLDEST_CAPABILITY => Err(Error::Unavailable(format!("{card}; 5.0 or later is needed."))),
        None => Err(Error::Unavailable(format!(
            "{card}, but this build has kernels for {:?} only. Use a release build, or build with ND4J_RS_ARCHS={capability}.",
            images::ARCHITECTURES
        ))),
    }
}

/// Resolves a device symbol, runs a kernel that reads it, and reads both back.
fn self_test(device: &'static Device) -> Result<()> {
    const KERNEL: Kernel<Address> = Kernel::new("self_test", "self_test");
    let queue = device.queue()?;
    let mut seed = [0; 4];
    device.download(queue.global("self_test", "self_test_seed")?, &mut seed)?;
    let expected: Vec<_> =
        (0..Grid::THREADS).flat_map(|lane| (u32::from_ne_bytes(seed) ^ lane).to_ne_bytes()).collect();

    let mut found = vec![0; expected.len()];
    let memory = queue.allocate(found.len())?;
    KERNEL.launch(&queue, Grid::of_blocks(1), &memory)?;
    device.download(memory, &mut found)?;
    queue.free(memory)?;
    if found == expected && seed != [0; 4] {
        Ok(())
    } else {
        Err(Error::Unavailable("a kernel gave wrong results".into()))
    }
}
