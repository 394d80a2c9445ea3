//! NVIDIA's libraries in bytedeco's redist jars.
//!
//! Older releases have one jar, `cuda-11.6-8.3-1.5.7-linux-x86_64-redist.jar`. Newer ones have a jar for each library,
//! such as `cuda-redist-cublas-12.9-9.10-1.5.12-linux-x86_64.jar`.

use std::io;
use std::path::{self, Path, PathBuf};

use super::jar_entry::{JarEntry, open};
use super::library_file::{Installation, LibraryFile};
use super::{Origin, Version, os};

/// The versions in a redist jar's name.
#[derive(PartialEq, Eq)]
pub struct Release {
    pub cuda: Version,
    pub cudnn: Version,
}

impl Release {
    /// Reads the name of a jar, or of the folder that JavaCPP extracts it to. `None` if it is no redist jar.
    pub fn of(jar: &Path) -> Option<Self> {
        let name = jar.file_name()?.to_str()?.strip_prefix("cuda-")?.strip_suffix(".jar")?;
        let mut versions = name.split('-').filter_map(Version::parse);
        name.contains("redist").then_some(Self { cuda: versions.next()?, cudnn: versions.next()? })
    }
}

/// An installation for each release on the class path, and the jars that could not be read.
pub fn installations(class_path: &[PathBuf], cache: Option<&Path>) -> (Vec<Installation>, Vec<(PathBuf, String)>) {
    let (mut releases, mut unreadable) = (Vec::<(Release, Vec<LibraryFile>)>::new(), Vec::new());
    for jar in class_path {
        let Some(release) = Release::of(jar) else { continue };
        match (list(jar, cache), releases.iter_mut().find(|(known, _)| *known == release)) {
            (Ok(files), Some((_, known))) => known.extend(files),
            (Ok(files), None) => releases.push((release, files)),
            (Err(error), _) => unreadable.push((jar.clone(), error.to_string())),
        }
    }
    (releases.into_iter().map(|(_, files)| Installation { origin: Origin::RedistJar, files }).collect(), unreadable)
}

fn list(jar: &Path, cache: Option<&Path>) -> io::Result<Vec<LibraryFile>> {
    let cache = cache.ok_or_else(|| io::Error::other("there is no home folder; set org.bytedeco.javacpp.cachedir"))?;
    let target = path::absolute(cache)?.join(jar.file_name().unwrap_or_default());
    let archive = open(jar)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let Some(name) = entry.enclosed_name().filter(|name| is_for_this_platform(name)) else { continue };
        let packed = Some(JarEntry { jar: jar.to_owned(), index, size: entry.size() });
        files.extend(LibraryFile::at(target.join(name)).map(|file| LibraryFile { packed, ..file }));
    }
    Ok(files)
}

fn is_for_this_platform(entry: &Path) -> bool {
    entry.parent().and_then(Path::file_name).is_some_and(|folder| folder.to_string_lossy().starts_with(os::PLATFORM))
}
