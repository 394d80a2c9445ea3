//! Compiles the project's kernels for the host, and the fatbins that the emulator's own tests load.

use std::process::ExitCode;
use std::{env, fs};

use kernel_build::{Module, Project, Targets, gpu, host};

fn main() -> ExitCode {
    Project::build("../..", |project| {
        println!("cargo::rerun-if-changed=kernels");
        let own =
            |name: &str| fs::canonicalize(format!("kernels/{name}.cu")).map(|path| Module { name: name.into(), path });
        let (checks, instrumented) = (own("checks")?, own("instrumented")?);
        let images = [
            ("sm_50_and_80.fatbin", &checks, Targets { machine_code: vec![50, 80], ptx: None }),
            ("sm_86_and_ptx_90.fatbin", &checks, Targets { machine_code: vec![86], ptx: Some(90) }),
            ("instrumented.fatbin", &instrumented, Targets { machine_code: vec![80], ptx: None }),
        ];
        for (file, module, targets) in images {
            project.write(file, gpu::fatbin(project, module, &targets)?)?;
        }
        let mut modules = project.modules()?;
        // A test that launches few kernels need not compile them all.
        println!("cargo::rerun-if-env-changed=ND4J_RS_EMULATED_MODULES");
        if let Ok(names) = env::var("ND4J_RS_EMULATED_MODULES") {
            modules.retain(|module| names.split(',').any(|name| name == module.name));
        }
        modules.extend([checks, instrumented]);
        let is_for_linux = env::var("CARGO_CFG_TARGET_OS")? == "linux";
        host::link(project, &modules, |module| match module.name.as_str() {
            "checks" => false,
            "instrumented" => is_for_linux,
            _ => is_for_linux && cfg!(feature = "memcheck"),
        })
    })
}
