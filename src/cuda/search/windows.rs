//! All that is specific to Windows: file names, folders, reading imports, and loading.

use std::ffi::OsString;
use std::fs::File;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libloading::Library;
use libloading::os::windows::{self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR};
use object::pe::{self, ImageDosHeader, ImageImportDescriptor, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, SectionTable};
use object::{FileKind, LittleEndian as LE, ReadCache, ReadRef};
use windows_sys::Win32::System::LibraryLoader::GetModuleFileNameW;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::library_file::Name;
use super::places::{children, subfolders};
use super::{Reason, Version};

/// JavaCPP's name for this platform.
pub const PLATFORM: &str = "windows-x86_64";
/// The variable that lists folders of libraries.
pub const LOADER_PATH: &str = "PATH";
pub const DRIVER: &str = "nvcuda.dll";
pub const PYTHON: &str = "python.exe";
/// Where a toolkit, a pip package or a conda environment keeps its libraries. CUDA 13 went one level down.
pub const LIBRARY_FOLDERS: &[&str] = &["bin", r"bin\x64", r"bin\x86_64", r"Library\bin", r"Library\bin\x64"];

const MAX_PATH: usize = 32_768;

/// Splits a name such as `cublas64_12.dll`, `cudart64_110.dll` or `nvJitLink_120_0.dll`. Any other DLL has version 0.
pub fn parse_name(file_name: &str) -> Option<Name> {
    let lower = file_name.to_ascii_lowercase();
    let base = lower.strip_suffix(".dll")?;
    let versioned = || {
        let (stem, digits) = base.strip_suffix("_0").unwrap_or(base).rsplit_once('_')?;
        let version = match digits.parse().ok()? {
            major @ ..100 => Version::new(major, &[]),
            both => Version::new(both / 10, &[both % 10]),
        };
        let stem = stem.strip_suffix("64").unwrap_or(stem);
        // Windows ignores case, and the rest of the search spells stems as NVIDIA does.
        let spelled = ["cublasLt", "nvJitLink"].into_iter().find(|known| known.eq_ignore_ascii_case(stem));
        Some(Name { stem: spelled.unwrap_or(stem).to_owned(), version })
    };
    versioned().or_else(|| Some(Name { stem: base.to_owned(), version: Version::new(0, &[]) }))
}

pub fn file_name(stem: &str, major: u32) -> String {
    format!("{stem}64_{major}.dll")
}

/// The version in the name of an installer's folder, such as `CUDA\v12.8` or `CUDNN\v9.7`.
pub fn installed_version(path: &Path, product: &str) -> Option<Version> {
    let is_product = |folder: &Path| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(product));
    let folder = path.ancestors().find(|folder| folder.parent().is_some_and(is_product))?;
    Version::parse(folder.file_name()?.to_str()?.strip_prefix('v')?)
}

/// The prefix of the Python whose interpreter is in `folder`.
pub fn python_prefix(folder: &Path) -> Option<&Path> {
    if folder.ends_with("Scripts") { folder.parent() } else { Some(folder) }
}

pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    subfolders(prefix, &[r"Lib\site-packages"])
}

/// The library folders of toolkits and of cuDNN in their installers' default places.
pub fn toolkit_folders() -> Vec<PathBuf> {
    let programs = PathBuf::from(std::env::var_os("ProgramFiles").unwrap_or(r"C:\Program Files".into()));
    let releases = |product| children(&programs.join(product), "v").into_iter().rev();
    let toolkits = releases(r"NVIDIA GPU Computing Toolkit\CUDA").flat_map(|root| subfolders(&root, LIBRARY_FOLDERS));
    // cuDNN 9 has a folder for each CUDA, such as `bin\12.9`.
    let builds = releases(r"NVIDIA\CUDNN").flat_map(|root| children(&root.join("bin"), "1").into_iter().rev());
    toolkits.chain(builds.flat_map(|build| [build.join("x64"), build])).collect()
}

/// The folders that `open` searches unasked: the program's, and the system's.
pub fn system_folders() -> Vec<PathBuf> {
    let program = std::env::current_exe().ok().and_then(|program| program.parent().map(Path::to_owned));
    // SAFETY: the buffer has the stated length.
    program.into_iter().chain(read_path(|buffer, length| unsafe { GetSystemDirectoryW(buffer, length) })).collect()
}

/// The libraries that this process has loaded.
pub fn loaded_libraries() -> Vec<PathBuf> {
    let (mut modules, mut bytes) = (vec![null_mut(); 4096], 0);
    // SAFETY: the buffer has the stated size, and `bytes` is a live integer.
    unsafe {
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size_of_val(&*modules) as u32, &mut bytes)
    };
    modules.truncate(bytes as usize / size_of::<usize>());
    // SAFETY: the buffer has the stated length, and a module that has gone only makes the call fail.
    let path_of = |module| read_path(|buffer, length| unsafe { GetModuleFileNameW(module, buffer, length) });
    modules.into_iter().filter_map(path_of).collect()
}

/// `fill` takes a buffer and its length, and returns the length of the path that it wrote.
fn read_path(fill: impl FnOnce(*mut u16, u32) -> u32) -> Option<PathBuf> {
    let mut buffer = vec![0; MAX_PATH];
    let length = fill(buffer.as_mut_ptr(), MAX_PATH as u32) as usize;
    buffer.get(..length).filter(|path| !path.is_empty()).map(|path| OsString::from_wide(path).into())
}

/// Checks that a file is a whole library for this processor, and reads what it imports.
pub fn read_imports(path: &Path) -> Result<Vec<String>, Reason> {
    let data = &ReadCache::new(File::open(path).map_err(|error| Reason::Unreadable(error.to_string()))?);
    if FileKind::parse(data)? == FileKind::Pe32 {
        return Err(Reason::WrongArchitecture { found: "a 32-bit processor".into() });
    }
    let mut offset = ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, directories) = ImageNtHeaders64::parse(data, &mut offset)?;
    if headers.file_header().machine.get(LE) != pe::IMAGE_FILE_MACHINE_AMD64 {
        return Err(Reason::WrongArchitecture { found: "another processor".into() });
    }

    let sections = headers.sections(data, offset)?;
    let (length, expected) = (data.len().unwrap_or_default(), sections.max_section_file_offset());
    if length < expected {
        return Err(Reason::Damaged(format!("it has {length} of at least {expected} bytes")));
    }
    let names = match directories.get(pe::IMAGE_DIRECTORY_ENTRY_IMPORT) {
        Some(table) => imported_names(data, &sections, table.virtual_address.get(LE)),
        None => Some(Vec::new()),
    };
    names.ok_or_else(|| Reason::Damaged("its imports cannot be read".into()))
}

/// `object`'s own reader of this table would read a whole section, which can be hundreds of megabytes.
fn imported_names(data: &ReadCache<File>, sections: &SectionTable, table: u32) -> Option<Vec<String>> {
    let locate = |address| sections.pe_file_range_at(address).map(|(start, size)| (u64::from(start), u64::from(size)));
    let (mut offset, mut names) = (locate(table)?.0, Vec::new());
    loop {
        let import = data.read::<ImageImportDescriptor>(&mut offset).ok()?;
        if import.is_null() {
            return Some(names);
        }
        let (start, size) = locate(import.name.get(LE))?;
        names.push(String::from_utf8_lossy(data.read_bytes_at_until(start..start + size, 0).ok()?).into_owned());
    }
}

/// Loads a library. Its imports come from the process, its own folder or the system, and never from `PATH`.
///
/// # Safety
/// This runs the library's initialisers.
pub unsafe fn open(path: &Path) -> Result<Library, libloading::Error> {
    // These flags take only a full path with backslashes, and the names of a jar's entries have slashes.
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let flags = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    // SAFETY: passed on to the caller.
    unsafe { windows::Library::load_with_flags(&path, flags) }.map(Library::from)
}

/// Loads the driver from the system's folder alone.
///
/// # Safety
/// This runs the driver's initialisers.
pub unsafe fn open_driver() -> Result<Library, libloading::Error> {
    // SAFETY: passed on to the caller.
    unsafe { windows::Library::load_with_flags(DRIVER, windows::LOAD_LIBRARY_SEARCH_SYSTEM32) }.map(Library::from)
}
