//! Where libraries are found.

use std::path::PathBuf;

use super::fixture::{Host, chosen, machine};
use crate::cuda::search::Component::{Cublas, Cudnn, Cusolver};
use crate::cuda::search::choose::Search;
use crate::cuda::search::places::Surroundings;
use crate::cuda::search::{Origin, os};

#[test]
fn places_are_searched_in_the_documented_order() {
    let host = Host::new();
    let expected = [
        ("own", Origin::Setting),
        ("cache", Origin::RedistJar),
        ("extra/nvidia/cublas/lib", Origin::Pip),
        ("venv/lib/python3.11/site-packages/nvidia/cublas/lib", Origin::Pip),
        ("conda/lib", Origin::Conda),
        ("usr/local/lib/python3.12/dist-packages/nvidia/cublas/lib", Origin::Pip),
        ("home/lib64", Origin::Toolkit),
        ("path/lib64", Origin::Toolkit),
        ("loader", Origin::System),
        ("system", Origin::System),
    ];
    let files = expected.map(|(folder, _)| host.library(&format!("{folder}/libcublas.so.12"), &[]));
    host.write("usr/bin/python3", &[]);
    let variables = [
        ("PYTHONPATH", "extra"),
        ("VIRTUAL_ENV", "venv"),
        ("CONDA_PREFIX", "conda"),
        ("PATH", "usr/bin"),
        ("CUDA_HOME", "home"),
        ("CUDA_PATH", "path"),
        (os::LOADER_PATH, "loader"),
    ];
    let search = Search::run(Surroundings {
        class_path: vec![host.jar("cuda-12.3-8.9-1.5.10-redist.jar", &[&files[1]])],
        variables: variables.into_iter().map(|(name, folder)| (name.into(), host.path(folder).into())).collect(),
        ..host.surroundings(&["own"])
    });

    let finding = search.survey.finding(Cublas);
    let found: Vec<_> = finding.chosen.iter().chain(finding.rejected.iter().map(|(candidate, _)| candidate)).collect();
    assert_eq!(found.len(), expected.len());
    for (candidate, (folder, origin)) in found.into_iter().zip(expected) {
        assert!(candidate.path.starts_with(host.path(folder)) && candidate.origin == origin, "{candidate:?}");
    }
}

#[test]
fn pip_libraries_for_cuda_13_are_found_with_their_versions() {
    let host = Host::new();
    let site = "venv/lib/python3.12/site-packages";
    let cublas = host.cublas(&format!("{site}/nvidia/cu13/lib"), "13");
    host.library(&format!("{site}/nvidia/cu13/lib/libcusolver.so.12"), &[&cublas]);
    host.cudnn(&format!("{site}/nvidia/cudnn/lib"), 9, 13);
    for record in ["nvidia_cublas-13.1.0.3", "nvidia_cudnn_cu13-9.19.0.56", "nvidia_cudnn_frontend-9.99"] {
        host.write(&format!("{site}/{record}.dist-info/METADATA"), &[]);
    }
    host.write("venv/bin/python3", &[]);
    let variables = [("PATH".into(), host.path("venv/bin").into())].into();
    let search = Search::run(Surroundings { variables, machine: machine(13_000, &[90]), ..host.surroundings(&[]) });
    assert_eq!(search.survey.to_string(), "cuBLAS 13.1.0.3 (pip), cuDNN 9.19.0.56 (pip), cuSOLVER 12 (pip)");

    for named in [site, &format!("{site}/nvidia")] {
        let search = Search::run(host.surroundings(&[named]));
        assert!([Cublas, Cudnn, Cusolver].into_iter().all(|component| chosen(&search, component).is_some()));
    }
}

#[test]
fn the_working_directory_is_never_searched() {
    // Changing directory would disturb other tests, so this one runs again in a process of its own.
    const INSIDE: &str = "SEARCH_TEST_IN_PLANTED_FOLDER";
    let host = Host::new();
    if std::env::var_os(INSIDE).is_none() {
        for folder in [".", "lib", "nvidia/cublas/lib"] {
            host.library(&format!("{folder}/libcublas.so.12"), &[]);
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.arg("the_working_directory_is").env(INSIDE, "1").current_dir(host.path("")).output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        return assert!(text.contains("ok. 1 passed"), "{text}");
    }
    assert!(PathBuf::from("libcublas.so.12").exists());
    let names = ["PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "CUDA_HOME", "CUDA_PATH", os::LOADER_PATH];
    let surroundings = Surroundings {
        variables: names.into_iter().map(|name| (name.into(), ":.:lib".into())).collect(),
        cuda_path: vec!["".into(), ".".into()],
        ..host.surroundings(&[])
    };
    assert!(host.refusal(surroundings, Cublas).starts_with("it was not found"));
}

#[test]
fn a_disabled_library_is_not_looked_for() {
    let host = Host::new();
    host.cublas("own", "12.9");
    let surroundings = Surroundings { disabled: vec![Cublas], ..host.surroundings(&["own"]) };
    assert_eq!(host.refusal(surroundings, Cublas), "ND4J_RS_DISABLE names it.");
}
