//! A machine in a temporary folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::cuda::search::choose::Search;
use crate::cuda::search::component::cudnn_parts;
use crate::cuda::search::places::Surroundings;
use crate::cuda::search::{Component, Machine, os};

pub struct Host(TempDir);

impl Host {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("séarch ").tempdir().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    pub fn write(&self, relative: &str, bytes: &[u8]) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn library(&self, relative: &str, imports: &[&PathBuf]) -> PathBuf {
        self.compile(relative, imports, "")
    }

    /// Builds a library that imports `imports` by bare name, with no hint of where they are.
    pub fn compile(&self, relative: &str, imports: &[&PathBuf], code: &str) -> PathBuf {
        let path = self.write(relative, &[]);
        let source = self.write("source.cpp", format!("extern \"C\" {{ {code} }}").as_bytes());
        let status = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
            .args(["-shared", "-fPIC", "-nostdlib", "-Wl,--no-as-needed", "-o"])
            .args([&path, &source])
            .arg(format!("-Wl,-soname,{}", path.file_name().unwrap().display()))
            .args(imports)
            .status();
        assert!(status.expect("a C++ compiler is needed").success());
        path
    }

    /// Installs cuBLAS and cuBLASLt as a toolkit does: the imported name is a link to the full version.
    pub fn cublas(&self, folder: &str, version: &str) -> PathBuf {
        let major = version.split('.').next().unwrap();
        let light = self.library(&format!("{folder}/libcublasLt.so.{major}"), &[]);
        let cublas = self.library(&format!("{folder}/libcublas.so.{major}"), &[&light]);
        if version != major {
            let full = cublas.with_file_name(format!("libcublas.so.{version}"));
            fs::rename(&cublas, &full).unwrap();
            std::os::unix::fs::symlink(full, &cublas).unwrap();
        }
        cublas
    }

    /// Installs a cuDNN whose `probe` tells whether it can open a part by bare name.
    pub fn cudnn(&self, folder: &str, major: u32, cuda: u32) -> PathBuf {
        for part in cudnn_parts(major) {
            self.library(&format!("{folder}/lib{part}.so.{major}"), &[]);
        }
        let part = os::file_name(cudnn_parts(major)[2], major);
        let code = format!(
            "void* dlopen(const char*, int);
             unsigned long cudnnGetCudartVersion() {{ return {cuda}000; }}
             int probe() {{ return dlopen(\"{part}\", 1) != nullptr; }}"
        );
        self.compile(&format!("{folder}/libcudnn.so.{major}"), &[], &code)
    }

    pub fn jar(&self, name: &str, libraries: &[&PathBuf]) -> PathBuf {
        let mut jar = ZipWriter::new(File::create(self.path(name)).unwrap());
        for library in libraries {
            let entry = format!("org/bytedeco/cuda/{}/{}", os::PLATFORM, library.file_name().unwrap().display());
            jar.start_file(entry, SimpleFileOptions::default()).unwrap();
            jar.write_all(&fs::read(library).unwrap()).unwrap();
        }
        jar.finish().unwrap();
        self.path(name)
    }

    /// An sm_80 GPU under a CUDA 13 driver, with these folders in `ND4J_RS_CUDA_PATH` and nothing else to find.
    pub fn surroundings(&self, cuda_path: &[&str]) -> Surroundings {
        Surroundings {
            machine: machine(13_000, &[80]),
            disabled: Vec::new(),
            cuda_path: cuda_path.iter().map(|folder| self.path(folder)).collect(),
            class_path: Vec::new(),
            javacpp_cache: Some(self.path("cache")),
            variables: Default::default(),
            system_folders: vec![self.path("system")],
            toolkit_folders: Vec::new(),
            loaded: Vec::new,
        }
    }

    /// Why a search finds no usable copy, with paths given from this host's root.
    pub fn refusal(&self, surroundings: Surroundings, component: Component) -> String {
        let search = Search::run(surroundings);
        let finding = search.survey.finding(component);
        assert!(finding.chosen.is_none(), "{finding:?}");
        self.shorten(&finding.why_absent())
    }

    pub fn shorten(&self, message: &str) -> String {
        message.replace(self.path("").to_str().unwrap(), "")
    }
}

pub fn machine(driver_version: i32, capabilities: &[u32]) -> Option<Machine> {
    Some(Machine { driver_version, capabilities: capabilities.to_vec() })
}

pub fn chosen(search: &Search, component: Component) -> Option<PathBuf> {
    search.survey.finding(component).chosen.as_ref().map(|candidate| candidate.path.clone())
}
