//! Calls into NVRTC, which compiles a module, and nvFatbin, which packs the results.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

use crate::project::read;

type OpaqueHandle = *mut c_void;

/// The one warning that says nothing about our code. No option turns it off.
const OLD_GPU_NOTICE: &str = "Architectures prior to";

/// Calls a C function that returns a status, given each argument with its type.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $type:ty),*)) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> i32>(stringify!($name))?($($value),*)
    };
}

/// As `call`, and returns from the caller unless the status is success.
macro_rules! require {
    ($library:expr, $name:ident $arguments:tt) => {{
        let status = call!($library, $name $arguments);
        ensure!(status == 0, "{} failed with status {status}", stringify!($name));
    }};
}

/// One form of a module's code, for a compute capability.
#[derive(Clone, Copy)]
pub enum Form {
    Cubin(u32),
    /// With the instructions that no later GPU has, such as `wgmma` for sm_90a.
    SpecificCubin(u32),
    Ptx(u32),
}

impl Form {
    pub fn option(self) -> String {
        format!("-arch={}_{}", if matches!(self, Self::Ptx(_)) { "compute" } else { "sm" }, self.architecture())
    }

    fn architecture(self) -> String {
        match self {
            Self::Cubin(capability) | Self::Ptx(capability) => capability.to_string(),
            Self::SpecificCubin(capability) => format!("{capability}a"),
        }
    }
}

/// Compiles a file. A warning is an error, and the error's text is the compiler's log.
pub fn compile(nvrtc: &Library, path: &Path, form: Form, options: &[String]) -> Result<Vec<u8>> {
    let (source, name) = (CString::new(read(path)?)?, CString::new(path.to_string_lossy().as_ref())?);
    let options = c_strings(options.iter().chain([&form.option()]))?;
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let mut program = null_mut();
    // SAFETY: the signatures are those of nvrtc.h, the strings outlive the calls, and `program` is live until the end.
    unsafe {
        require!(nvrtc, nvrtcCreateProgram(
            &mut program => *mut OpaqueHandle, source.as_ptr() => *const c_char, name.as_ptr() => *const c_char,
            0 => i32, null() => *const c_void, null() => *const c_void
        ));
        let status = call!(nvrtc, nvrtcCompileProgram(
            program => OpaqueHandle, options.len() as i32 => i32, options.as_ptr() => *const *const c_char
        ));
        let log = output(nvrtc, program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog")?;
        let log = CStr::from_bytes_until_nul(&log)?.to_string_lossy();
        let code = match form {
            Form::Cubin(_) | Form::SpecificCubin(_) => output(nvrtc, program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN"),
            Form::Ptx(_) => output(nvrtc, program, "nvrtcGetPTXSize", "nvrtcGetPTX"),
        };
        require!(nvrtc, nvrtcDestroyProgram(&mut program => *mut OpaqueHandle));
        let log = log.lines().filter(|line| !line.contains(OLD_GPU_NOTICE)).collect::<Vec<_>>().join("\n");
        ensure!(status == 0 && !log.contains("warning"), "{} ({}):\n{log}", path.display(), form.option());
        code
    }
}

/// Packs the forms of one module into a fatbin, each labelled with the module's name.
pub fn pack(nvfatbin: &Library, module: &str, forms: &[(Form, Vec<u8>)], options: &[&str]) -> Result<Vec<u8>> {
    let (module, options) = (CString::new(module)?, c_strings(options)?);
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let mut fatbin = null_mut();
    // SAFETY: the signatures are those of nvFatbin.h, the data outlive the calls, and `fatbin` is live until the end.
    unsafe {
        require!(nvfatbin, nvFatbinCreate(
            &mut fatbin => *mut OpaqueHandle, options.as_ptr() => *const *const c_char, options.len() => usize
        ));
        for (form, code) in forms {
            let capability = CString::new(form.architecture())?;
            match form {
                Form::Cubin(_) | Form::SpecificCubin(_) => require!(nvfatbin, nvFatbinAddCubin(
                    fatbin => OpaqueHandle, code.as_ptr() => *const u8, code.len() => usize,
                    capability.as_ptr() => *const c_char, module.as_ptr() => *const c_char
                )),
                Form::Ptx(_) => require!(nvfatbin, nvFatbinAddPTX(
                    fatbin => OpaqueHandle, code.as_ptr() => *const u8, code.len() => usize,
                    capability.as_ptr() => *const c_char, module.as_ptr() => *const c_char,
                    c"".as_ptr() => *const c_char
                )),
            }
        }
        let image = output(nvfatbin, fatbin, "nvFatbinSize", "nvFatbinGet");
        require!(nvfatbin, nvFatbinDestroy(&mut fatbin => *mut OpaqueHandle));
        image
    }
}

/// Reads a result through a pair of functions: one gives its size, the other fills a buffer.
///
/// # Safety
/// The names must be such a pair, and `handle` a live object of theirs.
unsafe fn output(library: &Library, handle: OpaqueHandle, measure: &str, fill: &str) -> Result<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the caller vouches for the signatures, and the buffer has the size that the library asked for.
    unsafe {
        let status = library.get::<unsafe extern "C" fn(OpaqueHandle, *mut usize) -> i32>(measure)?(handle, &mut size);
        ensure!(status == 0, "{measure} failed with status {status}");
        let mut bytes = vec![0; size];
        let status =
            library.get::<unsafe extern "C" fn(OpaqueHandle, *mut u8) -> i32>(fill)?(handle, bytes.as_mut_ptr());
        ensure!(status == 0, "{fill} failed with status {status}");
        Ok(bytes)
    }
}

fn c_strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<CString>> {
    texts.into_iter().map(|text| Ok(CString::new(text.as_ref())?)).collect()
}
