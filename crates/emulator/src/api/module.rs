//! Modules, their symbols, and launches.

use std::ffi::{CStr, c_char, c_void};

use super::{Out, call, put};
use crate::declarations::Parameters;
use crate::fatbin;
use crate::kernels::{self, Index, Kernel};
use crate::machine::{Loaded, Machine};
use crate::memory::RegionKind;
use crate::status::{Result, Status, require};
use crate::stream::{Args, Work};

const MAX_GRID: Index = [i32::MAX as u32, 65535, 65535];
const MAX_BLOCK: Index = [1024, 1024, 64];
const MAX_BLOCK_THREADS: u32 = 1024;
const MAX_SHARED_BYTES: u32 = 48 << 10;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;

/// # Safety
/// `image` must point to a fatbin, or to at least 16 bytes that do not begin one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: Out<usize>, image: *const u8) -> i32 {
    call("cuModuleLoadData", |machine| {
        let (device, handle) = (machine.current()?, machine.new_handle());
        let (capability, driver_version) = (machine.devices[device].capability, machine.settings.driver_version);
        // SAFETY: passed on to the caller.
        let item = unsafe { fatbin::module_name(image, capability, driver_version) }?;
        machine.charge_for_code()?;
        machine.modules.insert(handle, Loaded { device, item });
        put(module, handle)
    })
}

/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(function: Out<usize>, module: usize, name: *const c_char) -> i32 {
    call("cuModuleGetFunction", |machine| {
        // SAFETY: passed on to the caller.
        let kernel = unsafe { look_up(machine, module, name, kernels::kernel) }?;
        let handle = machine.new_handle();
        machine.functions.insert(handle, kernel);
        put(function, handle)
    })
}

fn max_shared_bytes_on_request(capability: u32) -> u32 {
    match capability {
        80 | 87 => 163 << 10,
        90..120 => 227 << 10,
        _ => 99 << 10,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: usize, attribute: i32, value: u32) -> i32 {
    call("cuFuncSetAttribute", |machine| {
        require(machine.functions.contains_key(&function), Status::INVALID_HANDLE)?;
        let limit = max_shared_bytes_on_request(machine.devices[machine.current()?].capability);
        require(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= limit, Status::INVALID_VALUE)?;
        machine.shared_limits.insert(function, value);
        Ok(())
    })
}

/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    size: Out<usize>,
    module: usize,
    name: *const c_char,
) -> i32 {
    call("cuModuleGetGlobal", |machine| {
        // SAFETY: passed on to the caller.
        let global = unsafe { look_up(machine, module, name, kernels::global) }?.item;
        if machine.memory.starting_at(global.address).is_none() {
            machine.memory.adopt(global.address, global.size as usize, RegionKind::Global)?;
        }
        // Either result may be left out.
        put(address, global.address).or(put(size, global.size as usize))
    })
}

/// # Safety
/// `name` must be a C string, or null.
unsafe fn look_up<T>(
    machine: &Machine,
    module: usize,
    name: *const c_char,
    table: fn(&str, &CStr) -> Option<T>,
) -> Result<Loaded<T>> {
    let device = machine.current()?;
    let module = machine.modules.get(&module).filter(|module| module.device == device).ok_or(Status::INVALID_HANDLE)?;
    require(!name.is_null(), Status::INVALID_VALUE)?;
    // SAFETY: passed on to the caller.
    let item = table(&module.item, unsafe { CStr::from_ptr(name) }).ok_or(Status::NOT_FOUND)?;
    Ok(Loaded { device, item })
}

/// # Safety
/// The parameters must point to the kernel's argument struct, and the addresses in that must suit the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: usize,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: usize,
    parameters: Option<&Parameters>,
    extra: *const c_void,
) -> i32 {
    call("cuLaunchKernel", |machine| {
        let (device, stream) = (machine.current()?, machine.stream(stream)?);
        let &Loaded { device: owner, item: kernel } = machine.functions.get(&function).ok_or(Status::INVALID_HANDLE)?;
        require(owner == device && machine.streams[stream].device == device, Status::INVALID_HANDLE)?;
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        check_limits(kernel, grid, block)?;
        let max_shared = machine.shared_limits.get(&function).copied().unwrap_or(MAX_SHARED_BYTES);
        require(shared_bytes <= max_shared && extra.is_null(), Status::INVALID_VALUE)?;
        let parameters =
            parameters.filter(|parameters| !parameters.arguments.is_null()).ok_or(Status::INVALID_VALUE)?;
        // SAFETY: passed on to the caller.
        let (args, accesses) =
            unsafe { (Args::copy(parameters.arguments, kernel.args_size as usize), parameters.accesses()) };
        machine.enqueue(stream, Work::Launch { kernel, grid, block, args, accesses });
        Ok(())
    })
}

fn check_limits(kernel: &Kernel, grid: Index, block: Index) -> Result {
    let within = |sizes: Index, limits: Index| sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size));
    let max_threads = kernel.max_threads.min(MAX_BLOCK_THREADS);
    if within(grid, MAX_GRID) && within(block, MAX_BLOCK) && block.iter().product::<u32>() <= max_threads {
        return Ok(());
    }
    let name = kernel.symbol.name().to_string_lossy();
    let reason = format!("{name}, bounded to {max_threads} threads, cannot run as a grid {grid:?} of blocks {block:?}");
    Err(Status::INVALID_VALUE.because(reason))
}

/// Not the driver's: the cuBLAS stand-in calls this to make a handle, which takes memory and can be made to fail.
#[unsafe(no_mangle)]
pub extern "C" fn emulator_cublas_create() -> i32 {
    call("cublasCreate", Machine::charge_for_code)
}
