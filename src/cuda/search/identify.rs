//! Tells a library's version, and the CUDA that it is built for, without loading it.

use std::path::Path;

use super::jars::Release;
use super::library_file::{LibraryFile, Name, real_path};
use super::places::children;
use super::{Candidate, Component, Origin, Version, os};

pub fn identify(component: Component, file: &LibraryFile, origin: Origin) -> Candidate {
    let real = real_path(&file.path);
    let release = real.ancestors().find_map(Release::of);
    let (pip_version, pip_cuda) = pip_package(component, file, &real).unzip();
    let cudnn = release.as_ref().map(|found| found.cudnn.clone()).or_else(|| os::installed_version(&real, "CUDNN"));
    let release_version = cudnn.filter(|_| component == Component::Cudnn);
    let link_version = Name::of(&real).map(|name| name.version);
    // Only the major version in a name is to be trusted: every runtime of CUDA 11 is called 11.0.
    let version = Version::new(file.name.version.major(), &[])
        .refined(release_version)
        .refined(link_version)
        .refined(pip_version);

    let cuda_major = || match component {
        Component::Runtime | Component::Cublas => Some(version.major()),
        Component::Cudnn => pip_cuda.flatten().or_else(|| {
            // cuDNN 8 imports cuBLAS from this part. cuDNN 9 imports nothing that tells.
            imported_cuda(&file.path.with_file_name(os::file_name("cudnn_ops_infer", version.major())))
        }),
        Component::Cusolver => imported_cuda(&file.path),
    };
    // People copy cuDNN into a toolkit's folder, so there only the toolkit's own libraries are of its release.
    let toolkit = || os::installed_version(&real, "CUDA").filter(|_| component != Component::Cudnn);
    let cuda = release.map(|release| release.cuda).or_else(toolkit).or_else(|| Some(Version::new(cuda_major()?, &[])));
    Candidate { path: file.path.clone(), version, cuda, origin }
}

/// pip's files carry only a major version. The rest is in a name such as `nvidia_cudnn_cu12-9.1.0.70.dist-info`.
fn pip_package(component: Component, file: &LibraryFile, real: &Path) -> Option<(Version, Option<u32>)> {
    let site_packages = real.ancestors().take(6).find(|folder| folder.ends_with("nvidia"))?.parent()?;
    children(site_packages, component.pip_package()).iter().rev().find_map(|record| {
        let (package, version) = record.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
        let cuda = match package.strip_prefix(component.pip_package())? {
            "" => None,
            suffix => Some(suffix.strip_prefix("_cu")?.parse().ok()?),
        };
        Some((Version::parse(version).filter(|version| version.major() == file.name.version.major())?, cuda))
    })
}

fn imported_cuda(library: &Path) -> Option<u32> {
    let imports = os::read_imports(library).ok()?;
    let mut names = imports.iter().filter_map(|name| os::parse_name(name));
    names.find(|name| name.stem.starts_with("cublas")).map(|name| name.version.major())
}
