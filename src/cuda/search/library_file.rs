//! A library on disk or in a jar, and the installation that it belongs to.

use std::path::{Path, PathBuf};

use super::jar_entry::JarEntry;
use super::{Origin, Version, os};

/// Libraries that were installed together, and so may supply each other's dependencies.
pub struct Installation {
    pub origin: Origin,
    pub files: Vec<LibraryFile>,
}

#[derive(Clone)]
pub struct LibraryFile {
    pub path: PathBuf,
    pub name: Name,
    /// Set if the file is in a jar, in which case `path` may not exist yet.
    pub packed: Option<JarEntry>,
}

/// What a library's file name says.
#[derive(Clone, PartialEq, Eq)]
pub struct Name {
    pub stem: String,
    pub version: Version,
}

impl LibraryFile {
    /// `None` if the file is not named like a versioned library.
    pub fn at(path: PathBuf) -> Option<Self> {
        Some(Self { name: Name::of(&path)?, path, packed: None })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The jar entry, if it has yet to be extracted.
    pub fn pending(&self) -> Option<&JarEntry> {
        self.packed.as_ref().filter(|packed| !packed.is_extracted_to(&self.path))
    }
}

impl Name {
    pub fn of(path: &Path) -> Option<Self> {
        os::parse_name(path.file_name()?.to_str()?)
    }

    /// Whether this file answers to a name: `libcublas.so.12.9.1.4` does to `libcublas.so.12`.
    pub fn answers_to(&self, wanted: &Self) -> bool {
        self.stem == wanted.stem && self.version.parts().starts_with(wanted.version.parts())
    }
}

/// The path with links resolved, if it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
