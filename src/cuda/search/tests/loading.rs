//! Extracting and loading. These tests share a process, so no two call into libraries of the same name.

use std::cell::RefCell;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::fixture::{Host, chosen, machine};
use crate::cuda::search::Component::{self, Cublas, Cudnn, Cusolver};
use crate::cuda::search::choose::Search;
use crate::cuda::search::open::open;
use crate::cuda::search::os;
use crate::cuda::search::places::{Surroundings, children};

fn probe(search: &Search, component: Component) -> Result<i32, String> {
    // SAFETY: the test libraries define `probe` with this signature.
    open(search, component, |library| unsafe {
        library.get::<unsafe extern "C" fn() -> i32>("probe").map(|probe| probe()).map_err(|_| "probe")
    })
}

#[test]
fn a_lone_cublas_that_imports_only_libc_loads() {
    let host = Host::new();
    let libc = os::loaded_libraries().into_iter().find(|path| path.to_string_lossy().contains("/libc.so")).unwrap();
    host.compile("own/libcublas.so.12", &[&libc], "int probe() { return 7; }");
    let system_folders = vec![libc.parent().unwrap().to_owned()];
    let machine = machine(12_090, &[50]);
    assert_eq!(
        probe(&Search::run(Surroundings { machine, system_folders, ..host.surroundings(&["own"]) }), Cublas),
        Ok(7)
    );
}

#[test]
fn cudnn_finds_its_parts_by_bare_name() {
    for major in [8, 9] {
        let host = Host::new();
        host.cublas("own", "13.1");
        host.cudnn("own", major, 13);
        assert_eq!(probe(&Search::run(host.surroundings(&["own"])), Cudnn), Ok(1));
    }
}

#[test]
fn a_cudnn_for_another_cuda_is_caught_on_loading() {
    let host = Host::new();
    host.cublas("own", "13.1");
    host.cudnn("system", 9, 12);
    let message = probe(&Search::run(host.surroundings(&["own"])), Cudnn).unwrap_err();
    assert!(message.ends_with("is built for CUDA 12, but the libraries in use are for CUDA 13."), "{message}");
}

thread_local! {
    /// What something else in the process has loaded.
    static LOADED: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

/// Chooses the cuDNN in `own`, whose probe gives 1. Then another is loaded, whose probe gives 2.
fn probe_after_another_cudnn_loads(host: &Host, folder: &str) -> Result<i32, String> {
    let code =
        |probe| format!("unsigned long cudnnGetCudartVersion() {{ return 13000; }} int probe() {{ return {probe}; }}");
    host.cublas("own", "13.1");
    host.cudnn("own", 9, 13);
    let own = host.compile("own/libcudnn.so.9", &[], &code(1));
    let other = host.compile(&format!("{folder}/libcudnn.so.9"), &[], &code(2));
    let search = Search::run(Surroundings { loaded: || LOADED.with_borrow(Vec::clone), ..host.surroundings(&["own"]) });
    assert_eq!(chosen(&search, Cudnn), Some(own));
    LOADED.set(vec![other]);
    let outcome = probe(&search, Cudnn);
    LOADED.take();
    outcome
}

#[test]
fn a_fit_copy_that_was_loaded_after_the_survey_is_used() {
    for folder in ["system", "not searched"] {
        let host = Host::new();
        host.cublas(folder, "13.0");
        host.cudnn(folder, 9, 13);
        assert_eq!(probe_after_another_cudnn_loads(&host, folder), Ok(2), "{folder}");
    }
}

#[test]
fn an_unfit_one_is_named_with_the_copy_that_it_shadows() {
    let host = Host::new();
    let message = host.shorten(&probe_after_another_cudnn_loads(&host, "system").unwrap_err());
    assert!(message.starts_with("own/libcudnn.so.9 is shadowed by system/libcudnn.so.9"), "{message}");
    assert!(message.contains("system/libcudnn.so.9 needs libcudnn_graph.so.9"), "{message}");
}

#[test]
fn a_missing_system_library_is_named() {
    let host = Host::new();
    host.library("own/libcublas.so.12", &[&host.library("gone/libneeded.so.1", &[])]);
    let message = probe(&Search::run(host.surroundings(&["own"])), Cublas).unwrap_err();
    assert!(message.contains("libcublas.so.12 does not load: libneeded.so.1: cannot open"), "{message}");
}

#[test]
fn missing_functions_are_named() {
    let host = Host::new();
    host.library("lacks/libcublas.so.12", &[]);
    host.compile("calls/libcublas.so.12", &[], "int absent(); int probe() { return absent(); }");
    let message = |folder| host.shorten(&probe(&Search::run(host.surroundings(&[folder])), Cublas).unwrap_err());
    assert_eq!(message("lacks"), "lacks/libcublas.so.12 lacks the function probe.");
    assert!(message("calls").ends_with("undefined symbol: absent."));
}

#[test]
fn only_what_is_needed_leaves_a_single_jar_and_only_once() {
    let host = Host::new();
    let light = host.compile("build/libcublasLt.so.11", &[], "int light() { return 11; }");
    let cublas = host.compile("build/libcublas.so.11", &[&light], "int light(); int probe() { return light(); }");
    let solver = host.library("build/libcusolver.so.11", &[&cublas]);
    let name = format!("cuda-11.6-8.3-1.5.7-{}-redist.jar", os::PLATFORM);
    let class_path = vec![host.jar(&name, &[&cublas, &light, &solver])];
    let search = Search::run(Surroundings { class_path, ..host.surroundings(&[]) });
    assert!(chosen(&search, Cusolver).is_some() && !host.path("cache").exists());

    // A file that another process left half written.
    let folder = format!("cache/{name}/org/bytedeco/cuda/{}", os::PLATFORM);
    let extracted = host.write(&format!("{folder}/libcublas.so.11"), b"\x7fELF");
    assert_eq!(probe(&search, Cublas), Ok(11));
    assert_eq!(children(&host.path(&folder), "").len(), 2);

    let inode = || fs::metadata(&extracted).unwrap().ino();
    let before = inode();
    assert_eq!(probe(&search, Cublas), Ok(11));
    assert_eq!(inode(), before);
}

#[test]
fn split_jars_supply_each_other() {
    let host = Host::new();
    let sparse = host.compile("build/libcusparse.so.12", &[], "int sparse() { return 12; }");
    let solver = host.compile("build/libcusolver.so.11", &[&sparse], "int sparse(); int probe() { return sparse(); }");
    let jar =
        |part, library| host.jar(&format!("cuda-redist-{part}-12.9-9.10-1.5.12-{}.jar", os::PLATFORM), &[library]);
    let class_path = vec![jar("cusolver", &solver), jar("cusparse", &sparse)];
    assert_eq!(probe(&Search::run(Surroundings { class_path, ..host.surroundings(&[]) }), Cusolver), Ok(12));
}

#[test]
fn an_unwritable_cache_and_a_damaged_jar_are_named() {
    let host = Host::new();
    let jar = host.jar("cuda-11.6-8.3-1.5.7-redist.jar", &[&host.library("build/libcublas.so.11", &[])]);
    let message = || {
        let search = Search::run(Surroundings { class_path: vec![jar.clone()], ..host.surroundings(&[]) });
        host.shorten(&probe(&search, Cublas).unwrap_err())
    };
    // A file in the folder's place stops root too, which permissions would not.
    host.write("cache", &[]);
    assert!(message().contains("cannot be extracted from cuda-11.6-8.3-1.5.7-redist.jar: Not a directory"));
    fs::write(&jar, "PK").unwrap();
    assert!(message().contains("cuda-11.6-8.3-1.5.7-redist.jar cannot be read"));
}
