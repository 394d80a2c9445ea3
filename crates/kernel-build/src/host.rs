//! The same modules compiled by the host's C++ compiler, for the emulator.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::project::setting;
use crate::sources::{Side, Sources};
use crate::{Module, Project, parallel};

const OPTIONS: &[&str] = &[
    "-std=c++17",
    "-O3",
    "-fPIC",
    "-Werror",
    "-Werror=return-type",
    "-Wno-psabi",
    // Kernels reinterpret memory and let integers wrap, and a GPU has no errno.
    "-fno-strict-aliasing",
    "-fwrapv",
    "-fno-math-errno",
    // A misaligned access faults on a GPU. The emulator supplies the handler.
    "-fsanitize=alignment",
    "-fno-sanitize-recover=alignment",
    // Without these the objects would need the C++ runtime library.
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
];

/// These have every load and store reported to the emulator.
const INSTRUMENTING: &[&str] = &["-DEMULATOR_MEMCHECK", "-fsanitize=thread"];

/// Compiles the modules and has Cargo link them. Each registers its kernels with the emulator as the library loads.
pub fn link(project: &Project, modules: &[Module], is_instrumented: impl Fn(&Module) -> bool + Sync) -> Result<()> {
    let compiler = Compiler::find()?;
    let objects = parallel::map(modules, |module| compiler.compile(project, module, is_instrumented(module)))?;
    let archive = project.out_dir.join("libkernels.a");
    if archive.exists() {
        fs::remove_file(&archive)?;
    }
    run(Command::new(tool("AR", "ar")).arg("crs").arg(archive).args(objects))?;
    println!("cargo::rustc-link-search=native={}", project.out_dir.display());
    println!("cargo::rustc-link-lib=static:+whole-archive=kernels");
    Ok(())
}

struct Compiler {
    program: String,
    options: Vec<&'static str>,
    /// The predefined macros, which tell one compiler, version and instruction set from another.
    identity: String,
}

impl Compiler {
    fn find() -> Result<Self> {
        let program = tool("CXX", "c++");
        let mut options = OPTIONS.to_vec();
        // Fused multiply-adds round as a GPU does. A fixed set, unlike -march=native, lets the result be copied about.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && !is_cross_build() {
            options.extend(["-mavx2", "-mfma"]);
        }
        if is_cross_build() {
            // A cross build only has to show that the library starts and trains, so it should compile quickly.
            options.push("-O1");
        }
        let identity = run(Command::new(&program).args(&options).args(["-dM", "-E", "-xc++", "/dev/null"]))
            .context("the emulator needs a C++ compiler: install g++, or name one in CXX")?;
        Ok(Self { program, options, identity })
    }

    fn compile(&self, project: &Project, module: &Module, is_instrumented: bool) -> Result<PathBuf> {
        let options = [&self.options[..], if is_instrumented { INSTRUMENTING } else { &[] }].concat();
        // The unnamed namespace lets modules reuse names, as they can on a GPU, although they share one library.
        let wrapper = format!(
            "#define MODULE_NAME {:?}\n#include \"platform/host/runtime.h\"\nnamespace {{\n#include MODULE_PATH\n}}\n",
            module.name
        );
        let recipe = [self.identity.as_str(), &options.join(" "), &wrapper];
        Sources::scan(project, module, Side::Host)?.compile(&recipe, "o", |draft| {
            let source = draft.with_extension("cpp");
            fs::write(&source, &wrapper)?;
            let mut command = Command::new(&self.program);
            command.args(&options).arg(format!("-DMODULE_PATH={:?}", module.path));
            command.args(project.include_roots().map(|root| format!("-I{}", root.display())));
            run(command.arg("-c").arg(source).arg("-o").arg(draft))
                .map(drop)
                .with_context(|| format!("cannot compile {} for the emulator", module.name))
        })
    }
}

fn is_cross_build() -> bool {
    env::var("TARGET") != env::var("HOST")
}

/// A tool for the target, from a variable such as `CXX_x86_64_pc_windows_gnu`, or else `CXX`.
fn tool(variable: &str, default: &str) -> String {
    let target = env::var("TARGET").unwrap_or_default().replace('-', "_");
    setting(&format!("{variable}_{target}")).or_else(|| setting(variable)).unwrap_or_else(|| default.into())
}

/// Runs a program and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
