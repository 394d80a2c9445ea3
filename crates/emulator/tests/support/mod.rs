//! A thin, safe client of the emulator. The cuBLAS stand-in's tests include it too.
#![allow(dead_code, reason = "each test crate uses a part")]

use std::ffi::CStr;
use std::process::Command;
use std::{env, ptr, thread};

use cuda_emulator::*;

/// Runs the calling test again in a process of its own, since settings and faults last as long as the process.
/// The child must pass, and print `expected` on standard error.
pub fn isolated(settings: &[(&str, &str)], expected: &str, body: impl FnOnce()) {
    const MARK: &str = "EMULATOR_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env_clear().env(MARK, "1");
    child.envs(settings.iter().map(|(name, value)| (format!("ND4J_RS_EMULATOR_{name}"), value)));
    let output = child.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(stdout.contains("ok. 1 passed") && stderr.contains(expected), "{}\n{stdout}\n{stderr}", output.status);
}

/// Calls a function that gives its result through a pointer.
pub fn query<T: Default>(call: impl FnOnce(Option<&mut T>) -> i32) -> Result<T, i32> {
    let mut value = T::default();
    match call(Some(&mut value)) {
        0 => Ok(value),
        status => Err(status),
    }
}

pub struct Gpu {
    pub context: usize,
    pub stream: usize,
}

impl Gpu {
    /// Makes the device current, and creates a stream.
    pub fn open(device: i32) -> Self {
        assert_eq!(cuInit(0), 0);
        let context = query(|context| cuDevicePrimaryCtxRetain(context, device)).unwrap();
        assert_eq!(cuCtxSetCurrent(context), 0);
        Self { context, stream: query(|stream| cuStreamCreate(stream, 1)).unwrap() }
    }

    pub fn allocate(&self, bytes: usize) -> u64 {
        query(|address| cuMemAlloc_v2(address, bytes)).unwrap()
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> u64 {
        let address = self.allocate(size_of_val(values));
        // SAFETY: the source is a live slice of that size.
        assert_eq!(unsafe { cuMemcpyAsync(address, values.as_ptr() as u64, size_of_val(values), self.stream) }, 0);
        address
    }

    pub fn download<T: Copy + Default>(&self, address: u64, count: usize) -> Vec<T> {
        let mut values = vec![T::default(); count];
        let (target, size) = (values.as_mut_ptr() as u64, size_of_val(&*values));
        // SAFETY: the target is a live slice of that size, and tests download only numbers.
        assert_eq!(unsafe { cuMemcpyAsync(target, address, size, self.stream) }, 0);
        values
    }

    pub fn load(&self, image: &[u8]) -> Result<usize, i32> {
        let mut aligned = vec![0u64; image.len().div_ceil(8).max(2)];
        // SAFETY: the copy has room for the image, and for a header if the image is shorter.
        unsafe {
            ptr::copy(image.as_ptr(), aligned.as_mut_ptr().cast(), image.len());
            query(|module| cuModuleLoadData(module, aligned.as_ptr().cast()))
        }
    }

    pub fn function(&self, module: usize, name: &CStr) -> Result<usize, i32> {
        // SAFETY: the name is a C string.
        query(|function| unsafe { cuModuleGetFunction(function, module, name.as_ptr()) })
    }

    /// Launches one of the kernels in `kernels/checks.cu`, which all take an address and a count.
    pub fn launch(&self, function: usize, [x, y]: [u32; 2], threads: u32, args: [u64; 2]) -> i32 {
        self.launch_declaring(function, [x, y], threads, args, &[])
    }

    pub fn launch_declaring(
        &self,
        function: usize,
        [x, y]: [u32; 2],
        threads: u32,
        args: [u64; 2],
        accesses: &[Access],
    ) -> i32 {
        let arguments = args.as_ptr().cast();
        let args =
            Parameters { arguments, marker: DECLARATION_MARKER, accesses: accesses.as_ptr(), count: accesses.len() };
        // SAFETY: the arguments are the kernel's, and no test strays beyond a red zone.
        unsafe { cuLaunchKernel(function, x, y, 1, threads, 1, 1, 0, self.stream, Some(&args), ptr::null()) }
    }

    pub fn wait(&self) -> i32 {
        cuStreamSynchronize(self.stream)
    }
}
