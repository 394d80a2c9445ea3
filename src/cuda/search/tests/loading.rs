//! Extracting and loading. These tests share a process, so no two call into libraries of the same name.

use std::fs;
use std::os::unix::fs::MetadataExt;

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
