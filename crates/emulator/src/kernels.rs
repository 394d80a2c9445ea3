//! The kernels and globals that were compiled for the host. `kernels/platform/host/runtime.h` is the other half.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

pub type Index = [u32; 3];

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Invocation {
    pub args: *const u8,
    pub grid: Index,
    pub block: Index,
    pub block_index: Index,
    pub thread_index: Index,
    pub is_reversed: bool,
}

#[repr(C)]
pub struct Symbol {
    module: *const c_char,
    name: *const c_char,
}

// SAFETY: the pointers are to string literals.
unsafe impl Sync for Symbol {}

impl Symbol {
    pub fn name(&self) -> &CStr {
        // SAFETY: it is a string literal.
        unsafe { CStr::from_ptr(self.name) }
    }

    fn is(&self, module: &str, name: &CStr) -> bool {
        // SAFETY: it is a string literal.
        self.name() == name && unsafe { CStr::from_ptr(self.module) }.to_bytes() == module.as_bytes()
    }
}

#[repr(C)]
pub struct Kernel {
    pub symbol: Symbol,
    pub run: unsafe extern "C" fn(*const Invocation),
    pub args_size: u32,
    pub max_threads: u32,
    pub cooperative: bool,
}

#[repr(C)]
pub struct Global {
    symbol: Symbol,
    pub address: u64,
    pub size: u32,
}

static KERNELS: Mutex<Vec<&Kernel>> = Mutex::new(Vec::new());
static GLOBALS: Mutex<Vec<&Global>> = Mutex::new(Vec::new());

pub fn kernel(module: &str, name: &CStr) -> Option<&'static Kernel> {
    KERNELS.lock().iter().copied().find(|kernel| kernel.symbol.is(module, name))
}

pub fn global(module: &str, name: &CStr) -> Option<&'static Global> {
    GLOBALS.lock().iter().copied().find(|global| global.symbol.is(module, name))
}

/// Of the device whose kernel is running. Only one runs at a time.
pub static CAPABILITY: AtomicU32 = AtomicU32::new(0);

#[unsafe(no_mangle)]
extern "C" fn emulator_capability() -> u32 {
    CAPABILITY.load(Relaxed)
}

// The static initialisers of each module call these two. They return a value so that there is something to initialise.

#[unsafe(no_mangle)]
extern "C" fn emulator_register_kernel(kernel: &'static Kernel) -> bool {
    KERNELS.lock().push(kernel);
    true
}

#[unsafe(no_mangle)]
extern "C" fn emulator_register_global(global: &'static Global) -> bool {
    GLOBALS.lock().push(global);
    true
}
