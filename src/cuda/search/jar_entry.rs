//! A file in a jar, and its extraction.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use zip::ZipArchive;

use super::Reason;

#[derive(Clone)]
pub struct JarEntry {
    pub jar: PathBuf,
    pub index: usize,
    pub size: u64,
}

pub fn open(jar: &Path) -> io::Result<ZipArchive<BufReader<File>>> {
    Ok(ZipArchive::new(BufReader::new(File::open(jar)?))?)
}

impl JarEntry {
    pub fn is_extracted_to(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| metadata.len() == self.size)
    }

    /// Writes the entry under another name first, so that no other process can load half of it.
    pub fn extract_to(&self, path: &Path) -> Result<(), Reason> {
        tracing::info!("Extracting {} ({} MB)", path.display(), self.size / 1_000_000);
        // Containers that share a home folder can also share a process id.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let partial = path.with_file_name(format!("{}-{}.partial", std::process::id(), now.as_nanos()));
        self.write(&partial).and_then(|()| fs::rename(&partial, path)).map_err(|error| {
            fs::remove_file(&partial).ok();
            Reason::NotExtracted { jar: self.jar.clone(), cause: error.to_string() }
        })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        io::copy(&mut open(&self.jar)?.by_index(self.index)?, &mut File::create_new(path)?).map(drop)
    }
}
