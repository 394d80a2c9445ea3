//! All that is specific to Linux: file names, folders, reading imports, and loading.

use std::env::consts::ARCH;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use libloading::Library;
use libloading::os::unix;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, ReadRef};

use super::library_file::Name;
use super::places::{children, subfolders};
use super::{Reason, Version};

const IS_ARM: bool = cfg!(target_arch = "aarch64");

/// JavaCPP's name for this platform.
pub const PLATFORM: &str = if IS_ARM { "linux-arm64" } else { "linux-x86_64" };
/// The variable that lists folders for the system's loader.
pub const LOADER_PATH: &str = "LD_LIBRARY_PATH";
pub const DRIVER: &str = "libcuda.so.1";
pub const PYTHON: &str = "python3";
/// Where a toolkit, a conda environment or a pip package keeps its libraries.
pub const LIBRARY_FOLDERS: &[&str] = &["lib64", "lib"];

/// Splits a name such as `libcublas.so.12`.
pub fn parse_name(file_name: &str) -> Option<Name> {
    let (stem, version) = file_name.strip_prefix("lib")?.split_once(".so.")?;
    Some(Name { stem: stem.to_owned(), version: Version::parse(version)? })
}

pub fn file_name(stem: &str, major: u32) -> String {
    format!("lib{stem}.so.{major}")
}

/// The version in the name of an installer's folder. Here the targets of links tell more.
pub fn installed_version(_path: &Path, _product: &str) -> Option<Version> {
    None
}

/// The prefix of the Python whose interpreter is in `folder`.
pub fn python_prefix(folder: &Path) -> Option<&Path> {
    folder.parent()
}

pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let pythons = ["lib", "lib64", "local/lib"].into_iter().flat_map(|lib| children(&prefix.join(lib), "python3"));
    pythons.flat_map(|python| subfolders(&python, &["site-packages", "dist-packages"])).collect()
}

/// The library folders of toolkits in the installer's default place.
pub fn toolkit_folders() -> Vec<PathBuf> {
    let mut versioned = children(Path::new("/usr/local"), "cuda-");
    versioned.reverse();
    let roots = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from).into_iter().chain(versioned);
    roots.flat_map(|root| subfolders(&root, LIBRARY_FOLDERS)).collect()
}

/// The folders that the system's loader searches unasked.
pub fn system_folders() -> Vec<PathBuf> {
    let configuration = children(Path::new("/etc/ld.so.conf.d"), "").into_iter().chain(["/etc/ld.so.conf".into()]);
    let texts: Vec<_> = configuration.filter_map(|file| fs::read_to_string(file).ok()).collect();
    let configured = texts.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| line.starts_with('/'));
    let multiarch = format!("/usr/lib/{ARCH}-linux-gnu");
    configured.chain([&multiarch, "/usr/lib64", "/lib64", "/usr/lib", "/lib"]).map(PathBuf::from).collect()
}

/// The libraries that this process has mapped.
pub fn loaded_libraries() -> Vec<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let files = maps.lines().filter_map(|line| line.find('/').map(|start| &line[start..]));
    let mut libraries: Vec<_> = files.filter(|file| file.contains(".so")).map(PathBuf::from).collect();
    libraries.dedup();
    libraries
}

/// Checks that a file is a whole library for this processor, and reads what it imports.
pub fn read_imports(path: &Path) -> Result<Vec<String>, Reason> {
    let data = &ReadCache::new(File::open(path).map_err(|error| Reason::Unreadable(error.to_string()))?);
    if FileKind::parse(data)? == FileKind::Elf32 {
        return Err(Reason::WrongArchitecture { found: "a 32-bit processor".into() });
    }
    let header = FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    let found = match header.e_machine(endian) {
        elf::EM_X86_64 => "x86_64",
        elf::EM_AARCH64 => "aarch64",
        _ => "another processor",
    };
    if found != ARCH {
        return Err(Reason::WrongArchitecture { found: found.into() });
    }

    // The loader maps a short file without complaint, and the first touch of a missing page kills the process.
    let ranges = header.program_headers(endian, data)?.iter().map(|segment| segment.file_range(endian));
    let expected = ranges.map(|(start, size)| start.saturating_add(size)).max().unwrap_or_default();
    let length = data.len().unwrap_or_default();
    if length < expected {
        return Err(Reason::Damaged(format!("it has {length} of at least {expected} bytes")));
    }

    let table = header.sections(endian, data)?.dynamic_table(endian, data)?;
    let needed = table.iter().filter(|entry| entry.tag == elf::DT_NEEDED);
    needed.map(|entry| Ok(String::from_utf8_lossy(table.string(entry)?).into_owned())).collect()
}

/// Loads a library. Later imports and `dlopen` calls that give its bare name get this copy.
///
/// # Safety
/// This runs the library's initialisers.
pub unsafe fn open(path: &Path) -> Result<Library, libloading::Error> {
    // With lazy binding, a function that a dependency lacks would end the process at its first call.
    // SAFETY: passed on to the caller.
    unsafe { unix::Library::open(Some(path), unix::RTLD_NOW | unix::RTLD_LOCAL) }.map(Library::from)
}

/// Loads the driver from wherever the system's loader finds it, since containers and WSL each have their own place.
///
/// # Safety
/// This runs the driver's initialisers.
pub unsafe fn open_driver() -> Result<Library, libloading::Error> {
    // SAFETY: passed on to the caller.
    unsafe { Library::new(DRIVER) }
}
