//! Kernels by name and argument type, and the modules that hold them. A module loads on first use.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::{self, null_mut};

use rustc_hash::FxHashMap;

use super::{Address, Context, images};
use crate::cuda::driver::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use crate::cuda::driver::{CuFunction, CuModule, CuStream, query};
use crate::ensure;
use crate::error::{Error, Result};

/// A struct that kernels take by value. The build implements this from the compiled kernels' signatures.
///
/// # Safety
/// Each kernel that is listed must have one parameter, of this type's layout.
pub unsafe trait Arguments: Words + Sized + 'static {
    /// Their modules and names.
    const KERNELS: &[(&str, &str)];

    fn copied(&self) -> Self {
        // SAFETY: the driver copies it bit for bit too.
        unsafe { ptr::read(self) }
    }
}

/// Reaches every `u64` in a kernel's arguments, and so every address. The build implements this for `src/abi`.
pub trait Words {
    fn for_each_word(&mut self, _visit: &mut dyn FnMut(&mut u64)) {}
}

impl Words for u64 {
    fn for_each_word(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        visit(self);
    }
}

impl<T: Words, const N: usize> Words for [T; N] {
    fn for_each_word(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        self.iter_mut().for_each(|element| element.for_each_word(visit));
    }
}

macro_rules! without_words {
    ($($type:ty),*) => { $(impl Words for $type {})* };
}
without_words!(bool, u8, u16, u32, i8, i16, i32, i64, f32, f64);

mod signatures {
    use super::{Arguments, Words};

    include!(concat!(env!("OUT_DIR"), "/signatures.rs"));
}

pub struct Kernel<Args> {
    module: &'static str,
    name: &'static str,
    shared_bytes: u32,
    arguments: PhantomData<fn(&Args)>,
}

impl<Args> Clone for Kernel<Args> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Args> Copy for Kernel<Args> {}

impl<Args: Arguments> Kernel<Args> {
    /// `module` is the source's path under `kernels/`, without its extension. In a constant, a kernel that does not
    /// exist, or that takes other arguments, is an error of compilation.
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        let mut kernels = Args::KERNELS;
        while let [(known_module, known_name), others @ ..] = kernels {
            if is_same(known_name.as_bytes(), name.as_bytes()) && is_same(known_module.as_bytes(), module.as_bytes()) {
                return Self { module, name, shared_bytes: 0, arguments: PhantomData };
            }
            kernels = others;
        }
        panic!("no kernel of this module and name takes these arguments");
    }

    /// For a kernel that declares `SHARED_BY_LAUNCH` memory, and so runs from sm_80 on. In a constant, more than
    /// some of those GPUs have is an error of compilation.
    pub const fn with_shared(self, bytes: usize) -> Self {
        let is_for_hopper = is_listed(self.module, images::HOPPER_MODULES);
        let limit = if is_for_hopper { MAX_SHARED_ON_HOPPER } else { MAX_SHARED_FROM_AMPERE };
        assert!(bytes <= limit, "the kernel asks for more shared memory than its GPUs have");
        Self { shared_bytes: bytes as u32, ..self }
    }
}

/// What a block may have on sm_86, sm_89 and sm_120, which give the least.
const MAX_SHARED_FROM_AMPERE: usize = 99 << 10;
const MAX_SHARED_ON_HOPPER: usize = 227 << 10;

const fn is_listed(module: &str, modules: &[&str]) -> bool {
    matches!(modules, [first, rest @ ..] if is_same(first.as_bytes(), module.as_bytes()) || is_listed(module, rest))
}

/// `==` cannot be used in a constant.
const fn is_same(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([first, rest @ ..], [other_first, other_rest @ ..]) => *first == *other_first && is_same(rest, other_rest),
        _ => one.len() == other.len(),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: [usize; 3],
    pub threads: u32,
}

impl Grid {
    /// The block size of kernels whose threads are independent. `THREADS` in the kernels is the same.
    pub const THREADS: u32 = 256;
    pub const WARP: usize = 32;

    /// At least one thread for each of `items`.
    pub fn covering(items: usize) -> Self {
        Self::of_blocks(items.div_ceil(Self::THREADS as usize))
    }

    pub fn of_blocks(blocks: usize) -> Self {
        Self { blocks: [blocks, 1, 1], threads: Self::THREADS }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.contains(&0)
    }
}

/// An argument struct without its type. It has padding, and so is not all initialised.
pub type ArgumentBytes = [MaybeUninit<u64>];

pub fn argument_bytes<Args: Arguments>(arguments: &Args) -> &ArgumentBytes {
    const { assert!(align_of::<Args>() == align_of::<u64>(), "arguments are copied in words") };
    // SAFETY: the struct is a whole number of aligned words, and `MaybeUninit` may hold padding.
    unsafe { std::slice::from_raw_parts(ptr::from_ref(arguments).cast(), size_of::<Args>() / size_of::<u64>()) }
}

/// A loaded kernel on a grid: a launch but for its arguments.
#[derive(Clone, Copy)]
pub struct KernelCall {
    function: CuFunction,
    blocks: [u32; 3],
    threads: u32,
    pub shared_bytes: u32,
    visit_words: VisitWords,
}

type VisitWords = unsafe fn(&mut ArgumentBytes, &mut dyn FnMut(&mut u64));

/// # Safety
/// The bytes must be those of an `Args`.
unsafe fn visit_words<Args: Arguments>(arguments: &mut ArgumentBytes, visit: &mut dyn FnMut(&mut u64)) {
    // SAFETY: passed on to the caller. Both are aligned as words are.
    unsafe { &mut *arguments.as_mut_ptr().cast::<Args>() }.for_each_word(visit);
}

impl KernelCall {
    /// As [`Words::for_each_word`].
    ///
    /// # Safety
    /// The arguments must be the kernel's.
    pub unsafe fn for_each_word(&self, arguments: &mut ArgumentBytes, visit: &mut dyn FnMut(&mut u64)) {
        // SAFETY: passed on to the caller.
        unsafe { (self.visit_words)(arguments, visit) }
    }

    /// The accesses follow the kernel's one parameter, behind a marker. A driver never looks that far, but the emulator
    /// does, and fails a kernel that writes elsewhere.
    ///
    /// # Safety
    /// The arguments must be the kernel's, and what they point to must stay valid until it has run.
    pub unsafe fn launch<Access>(
        &self,
        context: &Context,
        stream: CuStream,
        arguments: &ArgumentBytes,
        accesses: &[Access],
    ) -> Result<()> {
        const DECLARATION_MARKER: usize = 0x6e64_346a_7273;
        let Self { function, blocks: [x, y, z], threads, shared_bytes, .. } = *self;
        let words = [arguments.as_ptr() as usize, DECLARATION_MARKER, accesses.as_ptr() as usize, accesses.len()];
        let mut parameters = words.map(|word| word as *mut c_void);
        let parameters = parameters.as_mut_ptr();
        // SAFETY: passed on to the caller. The driver only reads the parameters, and does so before it returns.
        unsafe {
            context.driver.cuLaunchKernel(
                function,
                x,
                y,
                z,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                parameters,
                null_mut(),
            )
        }
    }
}

/// What one context has loaded.
#[derive(Default)]
pub struct Modules {
    modules: FxHashMap<&'static str, CuModule>,
    /// By where the names of their modules and their own lie, which is quicker to hash than the text.
    functions: FxHashMap<[usize; 4], CuFunction>,
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|error| Error::Internal(error.to_string()))
}

impl Modules {
    pub fn prepare<Args: Arguments>(
        &mut self,
        context: &Context,
        kernel: &Kernel<Args>,
        grid: Grid,
    ) -> Result<KernelCall> {
        let Grid { blocks: [x, y, z], threads } = grid;
        let fits = x <= i32::MAX as usize && y.max(z) <= u16::MAX.into();
        ensure!(fits, "the arrays are too large: {} would need {:?} blocks", kernel.name, grid.blocks);
        tracing::trace!(kernel = kernel.name, blocks = ?grid.blocks);
        let (function, blocks) = (self.function(context, kernel)?, grid.blocks.map(|count| count as u32));
        Ok(KernelCall {
            function,
            blocks,
            threads,
            shared_bytes: kernel.shared_bytes,
            visit_words: visit_words::<Args>,
        })
    }

    pub fn function<Args>(&mut self, context: &Context, kernel: &Kernel<Args>) -> Result<CuFunction> {
        let Kernel { module, name, shared_bytes, .. } = *kernel;
        let key = [module.as_ptr() as usize, module.len(), name.as_ptr() as usize, name.len()];
        if let Some(function) = self.functions.get(&key) {
            return Ok(*function);
        }
        let function = self.load_function(context, module, name, shared_bytes)?;
        self.functions.insert(key, function);
        Ok(function)
    }

    #[cold]
    fn load_function(
        &mut self,
        context: &Context,
        module: &'static str,
        name: &'static str,
        shared_bytes: u32,
    ) -> Result<CuFunction> {
        let (loaded, symbol, driver) = (self.module(context, module)?, c_name(name)?, context.driver);
        // SAFETY: the module is loaded, and the name is a C string.
        let function = query(|function| unsafe { driver.cuModuleGetFunction(function, loaded, symbol.as_ptr()) })
            .map_err(|error| error.within(format!("kernel {name}")))?;
        if shared_bytes > 0 {
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { driver.cuFuncSetAttribute(function, limit, shared_bytes as i32)? };
        }
        Ok(function)
    }

    /// The address of a module's global variable.
    pub(super) fn global(&mut self, context: &Context, module: &'static str, name: &str) -> Result<Address> {
        let (module, symbol) = (self.module(context, module)?, c_name(name)?);
        // SAFETY: the module is loaded, the name is a C string, and the results are written to live integers.
        query(|address| unsafe { context.driver.cuModuleGetGlobal(address, &mut 0, module, symbol.as_ptr()) })
    }

    fn module(&mut self, context: &Context, name: &'static str) -> Result<CuModule> {
        if let Some(module) = self.modules.get(name) {
            return Ok(*module);
        }
        let image = images::unpack(name, context.image)?;
        // SAFETY: the image is a whole fatbin, made by the build. The driver keeps a copy of its own.
        let module = query(|module| unsafe { context.driver.cuModuleLoadData(module, image.as_ptr().cast()) })
            .map_err(|error| error.within(format!("loading the kernels of {name}")))?;
        self.modules.insert(name, module);
        Ok(module)
    }
}
