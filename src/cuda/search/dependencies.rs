//! Walks a library's imports, to give the files to load or to name the one that is at fault.

use std::path::{Path, PathBuf};

use super::component::{are_one_release, cudnn_parts, is_nvidia};
#[cfg(windows)]
use super::foreign_dlls::{Found, OPENED_BY_CUDNN_8, Places};
use super::library_file::{Installation, LibraryFile, Name, real_path};
use super::{Component, Reason, os};

pub struct Resolver<'a> {
    /// The installation of the library that is asked about.
    pub installation: &'a Installation,
    /// The files of components that were chosen before.
    pub chosen: &'a [LibraryFile],
    /// The libraries that are in the process.
    pub loaded: &'a [PathBuf],
    #[cfg(windows)]
    pub loader_folders: &'a [PathBuf],
    /// The major version of CUDA that the library is built for.
    pub cuda: u32,
    /// Whether to extract files from jars. If not, a file that is still packed is taken on trust.
    pub extract: bool,
}

#[derive(Default)]
struct Walk {
    visited: Vec<PathBuf>,
    order: Vec<LibraryFile>,
}

impl Resolver<'_> {
    /// The files to load for `root`, itself included, each after those that it imports.
    pub fn load_order(&self, root: &LibraryFile) -> Result<Vec<LibraryFile>, Reason> {
        let mut walk = Walk::default();
        self.visit(root, &mut walk)?;
        if root.name.stem == Component::Cudnn.key() {
            for file in self.opened_by_cudnn(root)? {
                self.visit_dependency(&file, &mut walk)?;
            }
        }
        Ok(walk.order)
    }

    fn visit(&self, file: &LibraryFile, walk: &mut Walk) -> Result<(), Reason> {
        let real = real_path(&file.path);
        if walk.visited.contains(&real) {
            return Ok(());
        }
        self.check_not_shadowed(file, &real)?;
        walk.visited.push(real);
        for name in &self.imports(file)? {
            let dependency = match os::parse_name(name).filter(|parsed| is_nvidia(&parsed.stem)) {
                Some(wanted) => Some(self.find_nvidia(file, &wanted).ok_or_else(|| self.missing(file, name))?),
                #[cfg(windows)]
                None => self.find_foreign(file, name, true)?,
                #[cfg(not(windows))]
                None => None,
            };
            if let Some(dependency) = dependency {
                self.visit_dependency(&dependency, walk)?;
            }
        }
        walk.order.push(file.clone());
        Ok(())
    }

    fn visit_dependency(&self, file: &LibraryFile, walk: &mut Walk) -> Result<(), Reason> {
        self.visit(file, walk).map_err(|cause| cause.in_dependency(&file.path))
    }

    /// An import binds to the first library of its name in the process, wherever that came from.
    fn check_not_shadowed(&self, file: &LibraryFile, real: &Path) -> Result<(), Reason> {
        let in_use = self.loaded.iter().chain(self.chosen.iter().map(|chosen| &chosen.path));
        let mut namesakes = in_use.filter(|path| Name::of(path).is_some_and(|name| name.answers_to(&file.name)));
        namesakes.find(|path| real_path(path) != real).map_or(Ok(()), |by| Err(Reason::Shadowed { by: by.clone() }))
    }

    fn imports(&self, file: &LibraryFile) -> Result<Vec<String>, Reason> {
        match file.pending() {
            Some(packed) if self.extract => packed.extract_to(&file.path)?,
            Some(_) => return Ok(self.presumed_imports(file)),
            None => {}
        }
        os::read_imports(&file.path)
    }

    /// Other components rely on the cuBLASLt of a chosen cuBLAS, so it must be known before anything is extracted.
    fn presumed_imports(&self, file: &LibraryFile) -> Vec<String> {
        let light = os::file_name("cublasLt", file.name.version.major());
        let has_light = self.installation.files.iter().any(|other| other.path == file.path.with_file_name(&light));
        let is_cublas = file.name.stem == Component::Cublas.key();
        Vec::from_iter((is_cublas && has_light).then_some(light))
    }

    fn find_nvidia(&self, importer: &LibraryFile, wanted: &Name) -> Option<LibraryFile> {
        let everywhere = self.installation.files.iter().chain(self.chosen);
        let beside = everywhere.filter(|file| file.folder() == importer.folder());
        let may_be_apart = !are_one_release(&importer.name.stem, &wanted.stem);
        let apart = self.chosen.iter().chain(&self.installation.files).filter(|_| may_be_apart);
        beside.chain(apart).find(|file| file.name.answers_to(wanted)).cloned()
    }

    /// `None` if Windows needs no help with it.
    #[cfg(windows)]
    fn find_foreign(&self, user: &LibraryFile, name: &str, is_import: bool) -> Result<Option<LibraryFile>, Reason> {
        let Self { installation, loaded, loader_folders, .. } = *self;
        match (Places { installation, loaded, loader_folders }).find(user, name, is_import)? {
            Found::Unaided => Ok(None),
            Found::At(file) => Ok(Some(file)),
            Found::Missing => Err(self.missing(user, name)),
        }
    }

    /// cuDNN opens these by bare name as it runs, and finds them only if they are already loaded.
    fn opened_by_cudnn(&self, cudnn: &LibraryFile) -> Result<Vec<LibraryFile>, Reason> {
        let major = cudnn.name.version.major();
        let find = |stem: &str, major| self.find_nvidia(cudnn, &os::parse_name(&os::file_name(stem, major))?);
        let require = |stem, major| find(stem, major).ok_or_else(|| self.missing(cudnn, &os::file_name(stem, major)));

        // Any cuBLASLt of its CUDA serves cuDNN, so one beside it need not clash with the chosen one.
        let is_light = |file: &&LibraryFile| file.name.stem == "cublasLt" && file.name.version.major() == self.cuda;
        let chosen_light = self.chosen.iter().find(is_light).cloned();
        let mut files = vec![chosen_light.map_or_else(|| require("cublasLt", self.cuda), Ok)?];
        for part in cudnn_parts(major) {
            files.push(require(part, major)?);
        }
        #[cfg(windows)]
        if major == 8 {
            files.extend(self.find_foreign(cudnn, OPENED_BY_CUDNN_8, false)?);
        }
        // Some engines are optional: those of later releases, and those that compile kernels with NVRTC.
        let nvrtc = find("nvrtc", self.cuda);
        for owner in [Some(cudnn), nvrtc.as_ref()].into_iter().flatten() {
            let beside = self.installation.files.iter().filter(|file| file.folder() == owner.folder());
            let parts = beside.filter(|file| are_one_release(&file.name.stem, &owner.name.stem));
            files.extend(parts.filter_map(|part| find(&part.name.stem, owner.name.version.major())));
        }
        Ok(files)
    }

    fn missing(&self, importer: &LibraryFile, name: &str) -> Reason {
        let stem = os::parse_name(name).map(|name| name.stem);
        let mut beside = self.installation.files.iter().filter(|file| file.folder() == importer.folder());
        let other_version = beside.find(|file| Some(&file.name.stem) == stem.as_ref()).map(|file| file.path.clone());
        Reason::MissingDependency { name: name.to_owned(), other_version }
    }
}
