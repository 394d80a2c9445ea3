//! Which libraries suit the machine and each other.

use super::fixture::{Host, chosen, machine};
use crate::cuda::search::Component::{Cublas, Cudnn, Cusolver, Runtime};
use crate::cuda::search::Reason;
use crate::cuda::search::choose::Search;
use crate::cuda::search::places::Surroundings;

#[test]
fn two_cuda_versions_are_never_mixed() {
    let host = Host::new();
    let (new, old) = (host.cublas("new", "12.9"), host.cublas("old", "11.11"));
    host.library("old/libcusolver.so.11", &[&old]);
    let search = Search::run(host.surroundings(&["new", "old"]));
    assert_eq!((chosen(&search, Cublas), chosen(&search, Cusolver)), (Some(new), None));
    assert_eq!(search.survey.finding(Cusolver).rejected[0].1, Reason::OtherCuda { found: 11, chosen: 12 });

    let search = Search::run(host.surroundings(&["old", "new"]));
    assert_eq!(chosen(&search, Cublas), Some(old));
    assert!(chosen(&search, Cusolver).is_some());
}

#[test]
fn a_stray_runtime_does_not_fix_the_version() {
    let host = Host::new();
    host.library("own/libcudart.so.11.0", &[]);
    let cublas = host.cublas("system", "12.9");
    let search = Search::run(host.surroundings(&["own"]));
    assert_eq!((chosen(&search, Runtime), chosen(&search, Cublas)), (None, Some(cublas)));
}

#[test]
fn the_newest_version_that_the_driver_runs_is_taken_from_a_folder() {
    let host = Host::new();
    let (old, new) = (host.cublas("own", "12.9"), host.cublas("own", "13.1"));
    assert_eq!(chosen(&Search::run(host.surroundings(&["own"])), Cublas), Some(new));

    let search = Search::run(Surroundings { machine: machine(12_040, &[80]), ..host.surroundings(&["own"]) });
    assert_eq!(chosen(&search, Cublas), Some(old));
    let reason = search.survey.finding(Cublas).rejected[0].1.to_string();
    assert_eq!(reason, "needs a driver for CUDA 13, but this one supports 12.4. Update the driver");
}

#[test]
fn every_gpu_needs_machine_code() {
    let cases: [(&str, &[u32], &str); 6] = [
        ("11.9.2", &[90], "is too old for sm_90, whose machine code came with cuBLAS 11.11"),
        ("12.4.5", &[86, 120], "is too old for sm_120, whose machine code came with cuBLAS 12.8"),
        ("12", &[100], "may be older than cuBLAS 12.8, which sm_100 needs"),
        ("13.1", &[70], "no longer supports sm_70. Install a version before CUDA 13"),
        ("13.1", &[130], "is too old for sm_130"),
        ("10.2", &[70], "is not of a supported version (11 to 13)"),
    ];
    for (version, capabilities, expected) in cases {
        let host = Host::new();
        host.cublas("system", version);
        let surroundings = Surroundings { machine: machine(13_000, capabilities), ..host.surroundings(&[]) };
        let refusal = host.refusal(surroundings, Cublas);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_named_folder_gets_the_benefit_of_the_doubt() {
    let host = Host::new();
    let cublas = host.cublas("own", "12");
    let search = Search::run(Surroundings { machine: machine(13_000, &[120]), ..host.surroundings(&["own"]) });
    assert_eq!(chosen(&search, Cublas), Some(cublas));
}

#[test]
fn an_old_redist_jar_gives_way_on_a_new_gpu() {
    let host = Host::new();
    let jar = host.jar("cuda-11.6-8.3-1.5.7-redist.jar", &[&host.library("build/libcublas.so.11", &[])]);
    let cublas = host.cublas("system", "12.8.4");
    let machine = machine(13_000, &[120]);
    let search = Search::run(Surroundings { class_path: vec![jar], machine, ..host.surroundings(&[]) });
    assert_eq!(chosen(&search, Cublas), Some(cublas));
    let expected = Reason::TooOldForGpu { capability: 120, needs: "CUDA 12.8".into() };
    assert_eq!(search.survey.finding(Cublas).rejected[0].1, expected);
}

#[test]
fn a_jetson_takes_its_own_libraries_before_packaged_ones() {
    let host = Host::new();
    let jar = host.jar("cuda-12.9-9.10-1.5.12-redist.jar", &[&host.library("build/libcublas.so.12", &[])]);
    let jetpack = host.cublas("system", "12.6");
    let choice = |capability| {
        let (class_path, machine) = (vec![jar.clone()], machine(12_060, &[capability]));
        chosen(&Search::run(Surroundings { class_path, machine, ..host.surroundings(&[]) }), Cublas).unwrap()
    };
    assert_eq!(choice(87), jetpack);
    assert_ne!(choice(86), jetpack);
}

#[test]
fn cudnn_uses_the_chosen_cublas_and_needs_one() {
    let host = Host::new();
    let cudnn = host.cudnn("system", 9, 12);
    assert!(host.refusal(host.surroundings(&[]), Cudnn).contains("needs cuBLAS"));
    host.cublas("own", "12.9");
    assert_eq!(chosen(&Search::run(host.surroundings(&["own"])), Cudnn), Some(cudnn));
}
