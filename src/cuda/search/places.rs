//! Where libraries are looked for, and in what order.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use super::component::is_nvidia;
use super::library_file::{Installation, LibraryFile, real_path};
use super::{Component, Machine, Origin, jars, os};

/// All that a search takes from the process and the machine.
#[derive(Clone)]
pub struct Surroundings {
    /// Without it, no library is held to be unfit for the driver or a GPU.
    pub machine: Option<Machine>,
    pub disabled: Vec<Component>,
    pub cuda_path: Vec<PathBuf>,
    pub class_path: Vec<PathBuf>,
    pub javacpp_cache: Option<PathBuf>,
    pub variables: HashMap<OsString, OsString>,
    pub system_folders: Vec<PathBuf>,
    pub toolkit_folders: Vec<PathBuf>,
    /// Lists the libraries in the process at the time of the call.
    pub loaded: fn() -> Vec<PathBuf>,
}

impl Surroundings {
    /// The installations in search order, and the redist jars that could not be read.
    pub fn installations(&self) -> (Vec<Installation>, Vec<(PathBuf, String)>) {
        let mut all = vec![list(Origin::Setting, self.chosen_folders())];

        let (in_jars, unreadable) = jars::installations(&self.class_path, self.javacpp_cache.as_deref());
        all.extend(in_jars);

        all.extend(self.paths("PYTHONPATH").iter().map(|site| list(Origin::Pip, pip_folders(site))));
        let conda = self.paths("CONDA_PREFIX");
        for prefix in self.paths("VIRTUAL_ENV").iter().chain(&conda).chain(&self.python_prefix()) {
            all.extend(os::site_packages(prefix).iter().map(|site| list(Origin::Pip, pip_folders(site))));
            if conda.contains(prefix) || prefix.join("conda-meta").is_dir() {
                all.push(list(Origin::Conda, subfolders(prefix, os::LIBRARY_FOLDERS)));
            }
        }

        for root in ["CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(|variable| self.paths(variable)) {
            all.push(list(Origin::Toolkit, subfolders(&root, os::LIBRARY_FOLDERS)));
        }
        all.push(list(Origin::System, [self.loader_folders(), self.toolkit_folders.clone()].concat()));
        all.push(list(Origin::Process, self.folders_in_use()));
        (all, unreadable)
    }

    /// Where the process has got any of NVIDIA's libraries from. No other copy of those can be loaded beside them.
    fn folders_in_use(&self) -> Vec<PathBuf> {
        let loaded = (self.loaded)().into_iter().filter_map(LibraryFile::at);
        loaded.filter(|file| is_nvidia(&file.name.stem)).map(|file| file.folder().to_owned()).collect()
    }

    /// The folders in which the system's loader finds a bare name.
    pub fn loader_folders(&self) -> Vec<PathBuf> {
        [self.paths(os::LOADER_PATH), self.system_folders.clone()].concat()
    }

    /// An entry of `ND4J_RS_CUDA_PATH` may be a folder of libraries, a toolkit, or pip's `nvidia` folder or its parent.
    fn chosen_folders(&self) -> Vec<PathBuf> {
        let is_named = |entry: &&PathBuf| entry.components().any(|part| part != path::Component::CurDir);
        let roots = self.cuda_path.iter().filter(is_named).filter_map(|entry| path::absolute(entry).ok());
        roots
            .flat_map(|root| {
                let site = root.parent().filter(|_| root.ends_with("nvidia")).unwrap_or(&root);
                [vec![root.clone()], subfolders(&root, os::LIBRARY_FOLDERS), pip_folders(site)].concat()
            })
            .collect()
    }

    /// Links are not followed: a virtual environment's interpreter is a link out of it.
    fn python_prefix(&self) -> Option<PathBuf> {
        let folder = self.paths("PATH").into_iter().find(|folder| folder.join(os::PYTHON).is_file())?;
        os::python_prefix(&folder).map(Path::to_owned)
    }

    /// Empty and relative entries are dropped, since they would lead to the working directory.
    fn paths(&self, variable: &str) -> Vec<PathBuf> {
        let list = self.variables.get(OsStr::new(variable));
        list.into_iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute()).collect()
    }
}

/// `nvidia/<component>/lib` up to CUDA 12, and `nvidia/cu13/lib` after.
fn pip_folders(site_packages: &Path) -> Vec<PathBuf> {
    let packages = children(&site_packages.join("nvidia"), "");
    packages.iter().flat_map(|package| subfolders(package, os::LIBRARY_FOLDERS)).collect()
}

fn list(origin: Origin, mut folders: Vec<PathBuf>) -> Installation {
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(real_path(folder)));
    let is_wanted = |name: &str| os::parse_name(name).is_some_and(|name| is_nvidia(&name.stem));
    let paths = folders.iter().flat_map(|folder| entries(folder, is_wanted));
    Installation { origin, files: paths.filter_map(LibraryFile::at).collect() }
}

/// The entries of a folder whose names start with `start`, sorted.
pub fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    entries(folder, |name| name.starts_with(start))
}

/// Those of the named folders that exist.
pub fn subfolders(parent: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| parent.join(name)).filter(|folder| folder.is_dir()).collect()
}

fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let wanted = names.filter(|name| name.to_str().is_some_and(&is_wanted));
    let mut paths: Vec<_> = wanted.map(|name| folder.join(name)).collect();
    paths.sort();
    paths
}
