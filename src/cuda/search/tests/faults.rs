//! What is said about a library that would not load.

use std::fs;

use super::fixture::{Host, chosen};
use crate::cuda::search::Component::{Cublas, Cudnn, Cusolver};
use crate::cuda::search::choose::Search;
use crate::cuda::search::places::Surroundings;

#[test]
fn a_missing_dependency_is_named_and_not_borrowed_from_another_copy() {
    let host = Host::new();
    host.cublas("own", "12.9");
    fs::create_dir(host.path("other")).unwrap();
    fs::rename(host.path("own/libcublasLt.so.12"), host.path("other/libcublasLt.so.12")).unwrap();
    host.library("own/libcublasLt.so.11", &[]);
    assert_eq!(
        host.refusal(host.surroundings(&["own", "other"]), Cublas),
        "own/libcublas.so.12 needs libcublasLt.so.12, which is not beside it (own/libcublasLt.so.11 is another \
         version). Reinstall it, or set ND4J_RS_CUDA_PATH."
    );
}

#[test]
fn a_missing_part_of_cudnn_is_named() {
    let host = Host::new();
    host.cublas("own", "11.11");
    host.cudnn("own", 8, 11);
    fs::remove_file(host.path("own/libcudnn_cnn_infer.so.8")).unwrap();
    assert!(host.refusal(host.surroundings(&["own"]), Cudnn).contains("needs libcudnn_cnn_infer.so.8,"));
}

#[test]
fn a_dependency_for_another_processor_is_named() {
    const MACHINE_FIELD: usize = 18;
    const POWER_PC_64: u8 = 21;
    let host = Host::new();
    host.cublas("own", "12.9");
    let mut bytes = fs::read(host.path("own/libcublasLt.so.12")).unwrap();
    bytes[MACHINE_FIELD] = POWER_PC_64;
    host.write("own/libcublasLt.so.12", &bytes);
    let refusal = host.refusal(host.surroundings(&["own"]), Cublas);
    assert!(refusal.contains("needs own/libcublasLt.so.12, which is built for another processor"), "{refusal}");
}

#[test]
fn a_truncated_library_is_refused_and_the_next_is_taken() {
    let host = Host::new();
    let bytes = fs::read(host.library("own/libcublas.so.12", &[])).unwrap();
    for length in [0, 40, 100, bytes.len() / 2, bytes.len() - 1] {
        host.write("own/libcublas.so.12", &bytes[..length]);
        let refusal = host.refusal(host.surroundings(&["own"]), Cublas);
        assert!(refusal.starts_with("own/libcublas.so.12 is truncated or damaged"), "{length}: {refusal}");
    }
    let whole = host.cublas("system", "13.1");
    assert_eq!(chosen(&Search::run(host.surroundings(&["own"])), Cublas), Some(whole));
}

#[test]
fn a_dependency_shadowed_by_the_chosen_version_is_named() {
    let host = Host::new();
    host.cublas("own", "12.1");
    host.library("system/libcusolver.so.11", &[&host.cublas("system", "12.9")]);
    let refusal = host.refusal(host.surroundings(&["own"]), Cusolver);
    assert!(refusal.contains("needs system/libcublas.so.12, which is shadowed by own/libcublas.so.12"), "{refusal}");
}

#[test]
fn a_dependency_shadowed_by_one_in_the_process_is_named() {
    let host = Host::new();
    host.cublas("own", "12.9");
    let loaded = || vec!["/elsewhere/libcublasLt.so.12.1.3".into()];
    let refusal = host.refusal(Surroundings { loaded, ..host.surroundings(&["own"]) }, Cublas);
    assert!(refusal.contains("own/libcublasLt.so.12, which is shadowed by /elsewhere/libcublasLt.so.12.1.3"));
}
