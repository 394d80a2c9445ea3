//! A folder of build products, named by the hash of their inputs. Concurrent builds may share it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// A hash of everything that a product depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            // The length keeps ["ab", "c"] apart from ["a", "bc"].
            hash.update((part.as_ref().len() as u64).to_le_bytes());
            hash.update(part.as_ref());
        }
        Self(format!("{:.32x}", hash.finalize()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The path of a product. If it is missing, `make` first creates it, as a file or folder, at the path it is given.
    pub fn entry(&self, key: &Key, kind: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.folder.join("kernel-build");
        let path = folder.join(format!("{}.{kind}", key.0));
        if path.exists() {
            return Ok(path);
        }
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        // The lock only saves two builds from doing the same work. It is the rename that keeps entries whole.
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        if !path.exists() {
            let scratch = tempfile::tempdir_in(&folder)?;
            let draft = scratch.path().join(kind);
            make(&draft)?;
            fs::rename(draft, &path)?;
        }
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn a_product_is_made_once_and_a_failure_leaves_nothing() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (cache, key) = (Cache::new(folder.path().into()), Key::of(["source"]));
        let fail_halfway = |draft: &Path| {
            fs::write(draft, "half")?;
            bail!("the compiler failed")
        };
        assert!(cache.entry(&key, "o", fail_halfway).is_err());
        cache.entry(&key, "o", |draft| Ok(fs::write(draft, "whole")?))?;
        assert_eq!(fs::read(cache.entry(&key, "o", fail_halfway)?)?, b"whole");
        Ok(())
    }
}
