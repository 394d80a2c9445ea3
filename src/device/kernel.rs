//! Loads and launches kernels. A module loads on first use.

use std::ffi::CString;
use std::marker::PhantomData;

use rustc_hash::FxHashMap;

use super::launcher::{Function, Held};
use super::{Address, Queue, dry_run, images};
use crate::cuda::driver::{CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CuModule, query};
use crate::error::{Error, Result};
use crate::invalid;

/// A kernel that takes one `Args` by value.
pub struct Kernel<Args> {
    module: &'static str,
    name: &'static str,
    shared_bytes: u32,
    arguments: PhantomData<fn(&Args)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: [usize; 3],
    pub threads: u32,
}

impl Grid {
    /// The block size of kernels whose threads are independent. `THREADS` in the kernels is the same.
    pub const THREADS: u32 = 256;

    /// At least one thread for each of `items`.
    pub fn covering(items: usize) -> Self {
        Self::of_blocks(items.div_ceil(Self::THREADS as usize))
    }

    pub fn of_blocks(blocks: usize) -> Self {
        Self { blocks: [blocks, 1, 1], threads: Self::THREADS }
    }
}

impl<Args> Kernel<Args> {
    /// `module` is the source's path under `kernels/`, without its extension.
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        Self { module, name, shared_bytes: 0, arguments: PhantomData }
    }

    /// For a kernel that declares `SHARED_BY_LAUNCH` memory.
    pub const fn with_shared(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes as u32, ..self }
    }

    /// Queues the kernel. An empty grid launches nothing.
    pub fn launch(&self, queue: &Queue, grid: Grid, arguments: &Args) -> Result<()> {
        if grid.blocks.contains(&0) || dry_run::is_active() {
            return Ok(());
        }
        let [x, y, z] = grid.blocks;
        if x > i32::MAX as usize || y.max(z) > u16::MAX.into() {
            return Err(invalid!("the arrays are too large: {} would need {:?} blocks", self.name, grid.blocks));
        }
        let function = queue.function(self)?;
        tracing::trace!(kernel = self.name, blocks = ?grid.blocks, "launch");
        // SAFETY: the kernel's one parameter is generated from `Args`.
        unsafe { queue.device.stream.launcher.launch(function, grid, arguments)? };
        queue.flush_if_shared()
    }
}

impl<Args: Send + 'static> Kernel<Args> {
    /// Queues the kernel, on a small grid that is not empty, but keeps it from the driver until something follows it.
    pub fn hold(&self, queue: &Queue, grid: Grid, arguments: Box<Args>) -> Result<()> {
        let function = queue.function(self)?;
        tracing::trace!(kernel = self.name, "launch");
        // SAFETY: the kernel's one parameter is generated from `Args`.
        unsafe { queue.device.stream.launcher.hold(Held { function, grid, arguments })? };
        queue.flush_if_shared()
    }

    /// Returns false unless the last thing queued is a held launch with these `Args`, and else what `change` does.
    pub fn amend_held(&self, queue: &Queue, change: impl FnOnce(&mut Grid, &mut Args) -> bool) -> bool {
        let launcher = queue.device.stream.launcher;
        launcher.amend_held(|held| held.arguments.downcast_mut().is_some_and(|args| change(&mut held.grid, args)))
    }
}

#[derive(Default)]
pub(super) struct Loaded {
    modules: FxHashMap<&'static str, CuModule>,
    functions: FxHashMap<&'static str, Function>,
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|error| Error::Internal(error.to_string()))
}

impl Queue {
    fn function<Args>(&self, &Kernel { module, name, shared_bytes, .. }: &Kernel<Args>) -> Result<Function> {
        if let Some(function) = self.state().kernels.functions.get(name) {
            return Ok(*function);
        }
        let (module, symbol, driver) = (self.module(module)?, c_name(name)?, self.device.stream.driver);
        // SAFETY: the module is loaded, and the name is a C string.
        let handle = query(|function| unsafe { driver.cuModuleGetFunction(function, module, symbol.as_ptr()) })
            .map_err(|error| error.within(format!("kernel {name}")))?;
        if shared_bytes > 0 {
            // SAFETY: the function is loaded.
            unsafe {
                driver.cuFuncSetAttribute(
                    handle,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    shared_bytes as i32,
                )?
            };
        }
        let function = Function { handle, shared_bytes };
        self.state().kernels.functions.insert(name, function);
        Ok(function)
    }

    /// The address of a module's global variable.
    pub(super) fn global(&self, module: &'static str, name: &str) -> Result<Address> {
        let (module, symbol, driver) = (self.module(module)?, c_name(name)?, self.device.stream.driver);
        // SAFETY: the module is loaded, the name is a C string, and the results are written to live integers.
        query(|address| unsafe { driver.cuModuleGetGlobal(address, &mut 0, module, symbol.as_ptr()) })
    }

    fn module(&self, name: &'static str) -> Result<CuModule> {
        if let Some(module) = self.state().kernels.modules.get(name) {
            return Ok(*module);
        }
        let (image, driver) = (images::find(name)?, self.device.stream.driver);
        // SAFETY: the image is a whole fatbin, made by the build.
        let module = query(|module| unsafe { driver.cuModuleLoadData(module, image.as_ptr().cast()) })
            .map_err(|error| error.within(format!("loading the kernels of {name}")))?;
        self.state().kernels.modules.insert(name, module);
        Ok(module)
    }
}
