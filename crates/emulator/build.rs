//! Compiles the project's kernels for the host, and the fatbins that the emulator's own tests load.

use std::process::ExitCode;
use std::{env, fs};

use kernel_build::{Module, Project, Targets, gpu, host};

fn main() -> ExitCode {
    Project::build("../..", |project| {
        println!("cargo::rerun-if-changed=kernels");
        let checks = Module { name: "checks".into(), path: fs::canonicalize("kernels/checks.cu")? };
        let images = [
            ("sm_50_and_80.fatbin", Targets { machine_code: vec![50, 80], ptx: None }),
            ("sm_86_and_ptx_90.fatbin", Targets { machine_code: vec![86], ptx: Some(90) }),
        ];
        for (file, targets) in images {
            project.write(file, gpu::fatbin(project, &checks, &targets)?)?;
        }
        let mut modules = project.modules()?;
        // A test that launches few kernels need not compile them all.
        println!("cargo::rerun-if-env-changed=ND4J_RS_EMULATED_MODULES");
        if let Ok(names) = env::var("ND4J_RS_EMULATED_MODULES") {
            modules.retain(|module| names.split(',').any(|name| name == module.name));
        }
        modules.push(checks);
        host::link(project, &modules)
    })
}
