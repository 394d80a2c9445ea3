//! Finds the DLLs that NVIDIA's libraries need and that are not NVIDIA's, such as zlib's.
//!
//! Windows does not say which import of a DLL it failed to find, and we keep it from looking on `PATH`. Linux needs
//! none of this: its loader finds such libraries by itself, and names one that is missing.

use std::path::{Path, PathBuf};

use super::library_file::{Installation, LibraryFile, Name};
use super::{Reason, os};

/// Most builds of cuDNN 8 open this as they run, and end the process without it.
pub const OPENED_BY_CUDNN_8: &str = "zlibwapi.dll";

pub enum Found {
    /// Windows needs no help with it.
    Unaided,
    /// It must be loaded before the library that needs it.
    At(LibraryFile),
    Missing,
}

pub struct Places<'a> {
    pub installation: &'a Installation,
    pub loaded: &'a [PathBuf],
    pub loader_folders: &'a [PathBuf],
}

impl Places<'_> {
    /// `is_import` tells a DLL in the import table from one that is opened by its bare name, which Windows does not
    /// look for in the library's own folder.
    pub fn find(&self, user: &LibraryFile, name: &str, is_import: bool) -> Result<Found, Reason> {
        // The driver is loaded before any of these libraries.
        if name == os::DRIVER || is_api_set(name) || self.is_loaded(name) {
            return Ok(Found::Unaided);
        }
        let nearest = [vec![user.folder().to_owned()], os::system_folders()].concat();
        let mut foreign = None;
        for folder in nearest.iter().chain(self.loader_folders) {
            let path = folder.join(name);
            // Like Windows, pass over a copy for another processor, and stop at a damaged one.
            match os::read_imports(&path) {
                Ok(_) if is_import && nearest.contains(folder) => return Ok(Found::Unaided),
                Ok(_) => return Ok(LibraryFile::at(path).map_or(Found::Unaided, Found::At)),
                Err(Reason::Unreadable(_)) => {}
                Err(cause @ Reason::WrongArchitecture { .. }) => foreign = foreign.or(Some(cause.in_dependency(&path))),
                Err(cause) => return Err(cause.in_dependency(&path)),
            }
        }
        match self.in_jar(&user.path.with_file_name(name)) {
            Some(file) => Ok(Found::At(file)),
            None => foreign.map_or(Ok(Found::Missing), Err),
        }
    }

    fn is_loaded(&self, name: &str) -> bool {
        let wanted = os::parse_name(name);
        let answers = |own: Name| wanted.as_ref().is_some_and(|wanted| own.answers_to(wanted));
        self.loaded.iter().any(|path| path.ends_with(name) || Name::of(path).is_some_and(answers))
    }

    fn in_jar(&self, path: &Path) -> Option<LibraryFile> {
        self.installation.files.iter().find(|file| file.path == path).cloned()
    }
}

/// Windows answers such an import without a file.
fn is_api_set(name: &str) -> bool {
    ["api-ms-", "ext-ms-"].iter().any(|start| name.to_ascii_lowercase().starts_with(start))
}
