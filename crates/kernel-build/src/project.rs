//! Where a build finds its inputs and puts its outputs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cache::Cache;
use crate::{abi, formulas};

/// One `.cu` file, which the driver loads as a unit.
pub struct Module {
    /// The path below `kernels/`, without the extension.
    pub name: String,
    pub path: PathBuf,
}

/// The repository, as one run of a build script sees it.
pub struct Project {
    pub(crate) kernels: PathBuf,
    pub(crate) structs: PathBuf,
    headers: PathBuf,
    pub(crate) out_dir: PathBuf,
    pub(crate) cache: Cache,
}

impl Project {
    /// Runs the steps of a build script, and prints a failure as plain text. `repository` is relative to the package.
    pub fn build(repository: &str, steps: impl FnOnce(&Self) -> Result<()>) -> ExitCode {
        let Err(error) = Self::open(Path::new(repository)).and_then(|project| steps(&project)) else {
            return ExitCode::SUCCESS;
        };
        eprintln!("{error:#}");
        ExitCode::FAILURE
    }

    /// Tells Cargo what to watch, and generates the headers of the argument structs and the formulas.
    fn open(repository: &Path) -> Result<Self> {
        let repository = repository.canonicalize()?;
        let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is unset: call this from a build script")?);
        let cache = repository.join(setting("ND4J_RS_BUILD_CACHE").as_deref().unwrap_or(".cache"));
        let (kernels, structs) = (repository.join("kernels"), repository.join("src/abi"));
        for input in [&kernels, &structs] {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        let headers = out_dir.join("include");
        abi::write_headers(&structs, &headers.join("abi"))?;
        let project = Self { kernels, structs, headers, out_dir, cache: Cache::new(cache) };
        fs::write(project.headers.join("abi/formulas.h"), formulas::Table::read(&project)?.header())?;
        Ok(project)
    }

    /// Every module under `kernels/`, in order of name.
    pub fn modules(&self) -> Result<Vec<Module>> {
        let module = |path: PathBuf| {
            let name = path.strip_prefix(&self.kernels)?.with_extension("").to_string_lossy().replace('\\', "/");
            Ok(Module { name, path })
        };
        files_under(&self.kernels, "cu")?.into_iter().map(module).collect()
    }

    /// Writes a file into Cargo's `OUT_DIR`.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.out_dir.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn include_roots(&self) -> [&Path; 2] {
        [&self.kernels, &self.headers]
    }
}

/// The value of an environment variable that the build depends on. Empty means unset.
pub(crate) fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The files with this extension at any depth, sorted. A missing folder has none.
pub(crate) fn files_under(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|found| found == extension) {
                files.push(path);
            } else {
                files.extend(files_under(&path, extension)?);
            }
        }
    }
    files.sort();
    Ok(files)
}
