//! NVTX: named ranges for Nsight and other profilers.
//!
//! NVTX is a C header and no library. A tool that starts a program names a library of its own in a variable, and the
//! program lets that fill tables of functions. This is the program's side of that exchange, for version 3.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{self, null};
use std::sync::LazyLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Acquire;

use libloading::Library;

const VARIABLE: &str = "NVTX_INJECTION64_PATH";
const VERSION: u32 = 3;

/// The groups of functions are numbered from 1, and ours are all in the first.
const MODULES: usize = 6;
/// More than any group has.
const SLOTS: usize = 32;

const RANGE_START: usize = 5;
const RANGE_END: usize = 7;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

/// What the tool fills in, and may change at any time.
static FUNCTIONS: [[Slot; SLOTS]; MODULES] = [const { [const { Slot::new(ptr::null_mut()) }; SLOTS] }; MODULES];

static IS_ATTACHED: LazyLock<bool> = LazyLock::new(|| {
    let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else { return false };
    let attach = || {
        type Initialize = unsafe extern "system" fn(extern "system" fn(u32) -> *const c_void) -> i32;
        // SAFETY: whoever set the variable vouches for the library, which stays loaded. The signature is NVTX's.
        unsafe {
            let library = Box::leak(Box::new(Library::new(&path)?));
            Ok(library.get::<Initialize>("InitializeInjectionNvtx2")?(export_table) != 0)
        }
    };
    attach().unwrap_or_else(|error: libloading::Error| {
        tracing::warn!("There will be no NVTX ranges: {VARIABLE} names {}, but {error}", path.display());
        false
    })
});

#[repr(C)]
struct Callbacks {
    bytes: usize,
    function_table: extern "system" fn(u32, Option<&mut *const usize>, Option<&mut u32>) -> i32,
}

#[repr(C)]
struct VersionInfo {
    bytes: usize,
    version: u32,
    reserved: u32,
    set_tools_version: extern "system" fn(u32),
}

extern "system" fn export_table(id: u32) -> *const c_void {
    extern "system" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { bytes: size_of::<Callbacks>(), function_table };
    static VERSION_INFO: VersionInfo =
        VersionInfo { bytes: size_of::<VersionInfo>(), version: VERSION, reserved: 0, set_tools_version: ignore };
    match id {
        1 => ptr::from_ref(&CALLBACKS).cast(),
        3 => ptr::from_ref(&VERSION_INFO).cast(),
        _ => null(),
    }
}

/// Gives the addresses of a group's slots, as a list that ends in a null.
extern "system" fn function_table(module: u32, table: Option<&mut *const usize>, length: Option<&mut u32>) -> i32 {
    static ADDRESSES: LazyLock<[[usize; SLOTS + 1]; MODULES]> = LazyLock::new(|| {
        let address = |slot: Option<&Slot>| slot.map_or(0, |slot| slot.as_ptr() as usize);
        FUNCTIONS.each_ref().map(|slots| std::array::from_fn(|index| address(slots.get(index))))
    });
    let Some(addresses) = ADDRESSES.get((module as usize).wrapping_sub(1)) else { return 0 };
    if let Some(table) = table {
        *table = addresses.as_ptr();
    }
    if let Some(length) = length {
        *length = SLOTS as u32;
    }
    1
}

/// # Safety
/// `F` must be the type of that function.
unsafe fn function<F>(slot: usize) -> Option<F> {
    let address = if is_attached() { FUNCTIONS[0][slot].load(Acquire) } else { return None };
    // SAFETY: passed on to the caller.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

#[inline]
pub fn is_attached() -> bool {
    *IS_ATTACHED
}

fn c_text(name: &str) -> CString {
    CString::new(name.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// A range that may end on any thread, and in any order. It ends when it is dropped.
pub struct Range(u64);

impl Range {
    /// `None` if no tool is listening.
    pub fn start(name: &str) -> Option<Self> {
        // SAFETY: the signature is NVTX's, and the tool copies the text.
        unsafe {
            let start = function::<unsafe extern "system" fn(*const c_char) -> u64>(RANGE_START)?;
            Some(Self(start(c_text(name).as_ptr())))
        }
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: the signature is NVTX's, and the number is the tool's own.
        unsafe { function::<unsafe extern "system" fn(u64)>(RANGE_END).map(|end| end(self.0)) };
    }
}

/// Runs `body` in a range of this thread's, to which a tool can ascribe the launches that the thread makes.
pub fn nested<T>(name: &str, body: impl FnOnce() -> T) -> T {
    struct Pop;
    impl Drop for Pop {
        fn drop(&mut self) {
            // SAFETY: the signature is NVTX's.
            unsafe { function::<unsafe extern "system" fn() -> i32>(RANGE_POP).map(|pop| pop()) };
        }
    }
    // SAFETY: the signature is NVTX's, and the tool copies the text.
    let _pop = unsafe {
        function::<unsafe extern "system" fn(*const c_char) -> i32>(RANGE_PUSH).map(|push| {
            push(c_text(name).as_ptr());
            Pop
        })
    };
    body()
}
