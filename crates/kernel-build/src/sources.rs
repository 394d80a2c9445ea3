//! The text that a module is compiled from: its own, and that of every header it reaches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::cache::Key;
use crate::project::{Module, Project, read};

/// Which half of `kernels/platform/` a compiler sees.
#[derive(Clone, Copy)]
pub enum Side {
    Gpu,
    Host,
}

pub struct Sources<'a> {
    project: &'a Project,
    pub module: &'a Module,
    side: Side,
    key: Key,
    files: HashSet<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn scan(project: &'a Project, module: &'a Module, side: Side) -> Result<Self> {
        let (key, files) = fingerprint(&module.path, &project.include_roots(), side)?;
        Ok(Self { project, module, side, key, files })
    }

    pub fn includes(&self, header: &str) -> bool {
        self.files.iter().any(|file| file.ends_with(header))
    }

    /// The key of what `recipe` (a compiler and its options) makes of these sources.
    pub fn key(&self, recipe: &[&str]) -> Key {
        Key::of([self.module.name.as_str(), self.key.as_str()].iter().chain(recipe))
    }

    /// Compiles through the cache.
    pub fn compile(&self, recipe: &[&str], kind: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.project.cache.entry(&self.key(recipe), kind, |draft| {
            make(draft)?;
            // A file saved meanwhile would leave the new code in the cache under the old code's key.
            let unchanged = Self::scan(self.project, self.module, self.side)?.key == self.key;
            ensure!(unchanged, "the sources of {} changed while it was compiled: build again", self.module.name);
            Ok(())
        })
    }
}

/// Hashes contents and no paths, so that the result is the same in every checkout. Also lists the files.
fn fingerprint(source: &Path, include_roots: &[&Path], side: Side) -> Result<(Key, HashSet<PathBuf>)> {
    let other_side = match side {
        Side::Gpu => "platform/host/",
        Side::Host => "platform/gpu/",
    };
    let (mut pending, mut seen, mut texts) = (vec![source.to_path_buf()], HashSet::new(), Vec::new());
    while let Some(path) = pending.pop() {
        if !seen.insert(path.canonicalize()?) {
            continue;
        }
        let text = read(&path)?;
        for header in text.lines().filter_map(included).filter(|header| !header.starts_with(other_side)) {
            // A header that is nowhere is left for the compiler to report.
            let folders = path.parent().into_iter().chain(include_roots.iter().copied());
            pending.extend(folders.map(|folder| folder.join(header)).find(|candidate| candidate.is_file()));
        }
        texts.push(text);
    }
    Ok((Key::of(texts), seen))
}

pub(crate) fn included(line: &str) -> Option<&str> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    operand.split(['"', '<', '>']).nth(1)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn key_with(inner: &str, unrelated: &str) -> Result<Key> {
        let folder = tempfile::tempdir()?;
        let root = folder.path();
        fs::write(root.join("module.cu"), "#include \"outer.cuh\"")?;
        fs::write(root.join("outer.cuh"), "  # include \"inner.cuh\"\n#include \"outer.cuh\"")?;
        fs::write(root.join("inner.cuh"), inner)?;
        fs::write(root.join("unrelated.cuh"), unrelated)?;
        fingerprint(&root.join("module.cu"), &[root], Side::Gpu).map(|(key, _)| key)
    }

    #[test]
    fn only_the_text_that_a_module_reaches_counts() -> Result<()> {
        assert_eq!(key_with("a", "a")?, key_with("a", "b")?);
        assert_ne!(key_with("a", "a")?, key_with("b", "a")?);
        Ok(())
    }
}
