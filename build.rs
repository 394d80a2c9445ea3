//! Compiles the kernels, and writes the Rust tables that name them.

use std::process::ExitCode;

use kernel_build::{Project, Targets, formulas, gpu, signatures};

fn main() -> ExitCode {
    Project::build(".", |project| {
        let modules = project.modules()?;
        let formulas = formulas::Table::read(project)?;
        project.write("octet_formulas.rs", formulas.octet_codes(project)?)?;
        project.write("formulas.rs", formulas.rust)?;
        project.write("signatures.rs", signatures::table(project, &modules)?)?;
        project.write("images.rs", gpu::image_table(project, &modules, &Targets::from_environment()?)?)
    })
}
