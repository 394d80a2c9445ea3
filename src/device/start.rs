//! Start-up: finds the GPUs, and proves each one before Java sees it.

use std::ffi::CStr;

use once_cell::sync::OnceCell;

use super::budget::Budget;
use super::images::{self, Fit};
use super::pressure::Pacer;
use super::virtual_memory::VirtualMemory;
use super::{Context, Device, TENSOR_CORES_FROM, self_test};
use crate::cuda::driver::{CUdevice_attribute::*, no_device, query, with_cure};
use crate::cuda::search::{self, Machine};
use crate::cuda::{Driver, driver};
use crate::error::{Error, Result};

/// A GPU that the driver lists, usable or not.
pub struct Card {
    /// The driver's number for it.
    pub ordinal: i32,
    pub model: Option<Model>,
    pub image: Option<Fit>,
    /// The device, once it has passed the self-test.
    pub device: Result<&'static Device>,
}

#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub capability: u32,
    pub total_memory: usize,
    pub has_watchdog: bool,
    is_integrated: bool,
    multiprocessors: usize,
    handle: i32,
}

static DEVICES: OnceCell<Result<Vec<&'static Device>>> = OnceCell::new();

/// The usable GPUs, of which there is at least one, or the reason why there is none.
pub fn all() -> Result<&'static [&'static Device]> {
    DEVICES.get_or_init(start).as_deref().map_err(Clone::clone)
}

/// Whether start-up has finished with more than one GPU.
pub fn has_several() -> bool {
    matches!(DEVICES.get(), Some(Ok(devices)) if devices.len() > 1)
}

/// One line that names the devices and the routes in use.
pub fn summary() -> Result<String> {
    let devices: Vec<_> = all()?.iter().map(|device| format!("{} (sm_{})", device.name, device.capability)).collect();
    Ok(format!("nd4j-cuda-rs {} on {}", env!("CARGO_PKG_VERSION"), devices.join(", ")))
}

/// Every GPU that the driver lists, or the reason why there is no driver.
pub fn cards() -> Result<&'static [Card]> {
    static CARDS: OnceCell<Result<Vec<Card>>> = OnceCell::new();
    CARDS.get_or_init(try_each_card).as_deref().map_err(Clone::clone)
}

fn start() -> Result<Vec<&'static Device>> {
    let cards = cards()?;
    let devices: Vec<_> = cards.iter().filter_map(|card| card.device.clone().ok()).collect();
    let refusals: Vec<_> = cards.iter().filter_map(Card::refusal).collect();
    if devices.is_empty() {
        return Err(if refusals.is_empty() { no_device() } else { Error::Unavailable(refusals.join("\n")) });
    }
    refusals.iter().for_each(|refusal| tracing::warn!("{refusal}"));
    let capabilities = devices.iter().map(|device| device.capability).collect();
    search::set_machine(Machine { driver_version: driver()?.version()?, capabilities });
    search::check_required()?;
    Ok(devices)
}

fn try_each_card() -> Result<Vec<Card>> {
    let driver = driver()?;
    // SAFETY: the result is written to a live integer.
    let count = query(|count| unsafe { driver.cuDeviceGetCount(count) })?;
    let (version, mut cards) = (driver.version()?, Vec::<Card>::new());
    for ordinal in 0..count {
        let id = cards.iter().filter(|card| card.device.is_ok()).count();
        let model = Model::read(driver, ordinal);
        let image = model.clone().and_then(|model| images::BUILD.fit(model.capability, version));
        let device = model.clone().and_then(|model| {
            let image = image.clone()?;
            if let Fit::Ptx(_) = image {
                announce_compilation(&model);
            }
            open(driver, model, image, id).map_err(with_cure)
        });
        cards.push(Card { ordinal, model: model.ok(), image: image.ok(), device });
    }
    Ok(cards)
}

impl Card {
    fn refusal(&self) -> Option<String> {
        let name = self.model.as_ref().map(|model| format!(" ({})", model.name)).unwrap_or_default();
        self.device.as_ref().err().map(|error| format!("GPU {}{name} cannot be used: {error}", self.ordinal))
    }
}

impl Model {
    fn read(driver: &Driver, ordinal: i32) -> Result<Self> {
        let mut name = [0u8; 256];
        // SAFETY: the ordinal is in range, and results go to live integers and to a buffer of the stated length.
        let (handle, total_memory) = unsafe {
            let handle = query(|handle| driver.cuDeviceGet(handle, ordinal))?;
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle)?;
            (handle, query(|bytes| driver.cuDeviceTotalMem(bytes, handle))?)
        };
        // SAFETY: the result is written to a live integer.
        let attribute = |which| query(|value| unsafe { driver.cuDeviceGetAttribute(value, which, handle) });
        Ok(Self {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            capability: (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32,
            total_memory,
            has_watchdog: attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            is_integrated: attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            handle,
        })
    }
}

fn announce_compilation(Model { name, capability, .. }: &Model) {
    tracing::warn!(
        "This library has no machine code for {name} (compute capability {}). The driver will compile each kernel \
         module on first use, which can take minutes. It keeps the results in its cache (see CUDA_CACHE_PATH).",
        images::dotted(*capability)
    );
}

fn open(driver: &'static Driver, model: Model, image: Fit, id: usize) -> Result<&'static Device> {
    let Model { name, capability, total_memory, is_integrated, multiprocessors, handle, .. } = model;
    let context = Context::open(driver, handle, image)?;
    let stream = context.new_stream()?;
    let has_tensor_cores = capability >= TENSOR_CORES_FROM;
    let has_warpgroup_products =
        self_test::run(&context, stream, has_tensor_cores).map_err(|error| error.within("the self-test failed"))?;
    if has_tensor_cores && !has_warpgroup_products {
        tracing::warn!("{name} gave wrong products in the self-test of its tensor cores. Slower kernels will be used.");
    }
    Ok(Box::leak(Box::new(Device {
        id,
        handle,
        name,
        capability,
        multiprocessors,
        total_memory,
        is_integrated,
        has_warpgroup_products,
        pacer: Pacer::new(),
        budget: Budget::new("this device's memory"),
        context,
        virtual_memory: VirtualMemory::of(driver, handle),
        stream,
        first_fault: Default::default(),
    })))
}
