//! Loads and launches kernels. A module loads on first use.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::{from_ref, null_mut};

use rustc_hash::FxHashMap;

use super::counters::Counter;
use super::{Address, Queue, dry_run, images};
use crate::cuda::driver::{Handle, query};
use crate::error::{Error, Result};
use crate::invalid;

/// A kernel that takes one `Args` by value.
pub struct Kernel<Args> {
    module: &'static str,
    name: &'static str,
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
        Self { module, name, arguments: PhantomData }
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
        let function = queue.function(self.module, self.name)?;
        let stream = &queue.device.stream;
        let mut parameter = from_ref(arguments).cast_mut().cast::<c_void>();
        tracing::trace!(kernel = self.name, blocks = ?grid.blocks, "launch");
        Counter::Launches.add();
        let (x, y, z, threads) = (x as u32, y as u32, z as u32, grid.threads);
        // SAFETY: the kernel's one parameter is generated from `Args`, and the driver copies it before it returns.
        unsafe {
            stream.driver.cuLaunchKernel(function, x, y, z, threads, 1, 1, 0, stream.handle, &mut parameter, null_mut())
        }
    }
}

#[derive(Default)]
pub(super) struct Loaded {
    modules: FxHashMap<&'static str, Handle>,
    functions: FxHashMap<&'static str, Handle>,
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|error| Error::Internal(error.to_string()))
}

impl Queue {
    fn function(&self, module: &'static str, name: &'static str) -> Result<Handle> {
        if let Some(function) = self.state().kernels.functions.get(name) {
            return Ok(*function);
        }
        let (module, symbol, driver) = (self.module(module)?, c_name(name)?, self.device.stream.driver);
        // SAFETY: the module is loaded, and the name is a C string.
        let function = query(|function| unsafe { driver.cuModuleGetFunction(function, module, symbol.as_ptr()) })
            .map_err(|error| error.within(format!("kernel {name}")))?;
        self.state().kernels.functions.insert(name, function);
        Ok(function)
    }

    /// The address of a module's global variable.
    pub(super) fn global(&self, module: &'static str, name: &str) -> Result<Address> {
        let (module, symbol, driver) = (self.module(module)?, c_name(name)?, self.device.stream.driver);
        // SAFETY: the module is loaded, the name is a C string, and the results are written to live integers.
        query(|address| unsafe { driver.cuModuleGetGlobal(address, &mut 0, module, symbol.as_ptr()) })
    }

    fn module(&self, name: &'static str) -> Result<Handle> {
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
