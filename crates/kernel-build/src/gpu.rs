//! A module's machine code for each target, and its PTX, in the container that the driver loads: the fatbin.
//!
//! The library embeds each form as a fatbin of its own, compressed by zstd, and unpacks only the one that it loads.
//! A fatbin's own compression would be LZ4, since its better modes need driver 550, and that makes a far larger jar.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cache::Key;
use crate::nvidia::{self, Form};
use crate::sources::{Side, Sources};
use crate::wheels::{NVFATBIN, NVRTC};
use crate::{Module, Project, Targets, limits, parallel};

/// `--no-cache` keeps NVRTC from starting the driver of the machine that builds.
const COMPILE_OPTIONS: [&str; 3] = ["-std=c++17", "--no-cache", "-default-device"];

const WGMMA_HEADER: &str = "platform/warpgroup.cuh";

/// Unpacking is as quick at every level.
const RELEASE_ZSTD_LEVEL: i32 = 19;
const DEBUG_ZSTD_LEVEL: i32 = 1;

/// One form of a module, in the cache.
struct Code {
    form: Form,
    path: PathBuf,
}

/// Compiles the modules, and returns Rust source that embeds their images.
pub fn image_table(project: &Project, modules: &[Module], targets: &Targets) -> Result<String> {
    let sources = modules.iter().map(|module| Sources::scan(project, module, Side::Gpu)).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<_> =
        sources.iter().flat_map(|sources| forms(sources, targets).map(move |form| (sources, form))).collect();
    let images =
        parallel::map(&jobs, |&(sources, form)| compress(project, sources.module, compile(project, sources, form)?))?;
    let mut rows = String::new();
    for ((Sources { module: Module { name, .. }, .. }, form), image) in jobs.iter().zip(images) {
        let (fit, suffix) = match form {
            Form::Cubin(capability) | Form::SpecificCubin(capability) => {
                (format!("Machine({capability})"), format!("sm_{capability}"))
            }
            Form::Ptx(capability) => (format!("Ptx({capability})"), format!("compute_{capability}")),
        };
        // A copy, so that emptying the cache cannot break a build that Cargo thinks is fresh.
        let file = format!("/{}.{suffix}.zst", name.replace('/', "."));
        project.write(&file[1..], fs::read(image)?)?;
        writeln!(rows, "    ({name:?}, Fit::{fit}, include_bytes!(concat!(env!(\"OUT_DIR\"), {file:?}))),")?;
    }
    let Targets { machine_code, ptx } = targets;
    let for_hopper: Vec<_> =
        sources.iter().filter(|own| own.includes(WGMMA_HEADER)).map(|own| &own.module.name).collect();
    Ok(format!(
        "/// The compute capabilities that have machine code, as 10 * major + minor.\n\
         pub const ARCHITECTURES: &[u32] = &{machine_code:?};\n\
         /// The lowest compute capability for which the driver can compile the PTX, if there is any.\n\
         pub const PTX_ARCHITECTURE: Option<u32> = {ptx:?};\n\
         /// The modules whose kernels use what sm_90 alone has.\n\
         pub(super) const HOPPER_MODULES: &[&str] = &{for_hopper:?};\n\
         /// Each form of each module, as a fatbin in a zstd frame.\n\
         static IMAGES: &[(&str, Fit, &[u8])] = &[\n{rows}];\n"
    ))
}

/// Compiles a module into one fatbin for all the targets.
pub fn fatbin(project: &Project, module: &Module, targets: &Targets) -> Result<Vec<u8>> {
    let sources = Sources::scan(project, module, Side::Gpu)?;
    let forms: Vec<_> = forms(&sources, targets).collect();
    pack(project, module, &parallel::map(&forms, |&form| compile(project, &sources, form))?)
}

fn forms(sources: &Sources, targets: &Targets) -> impl Iterator<Item = Form> {
    let cubin = |&capability: &u32| match capability {
        90 if sources.includes(WGMMA_HEADER) => Form::SpecificCubin(capability),
        _ => Form::Cubin(capability),
    };
    targets.machine_code.iter().map(cubin).chain(targets.ptx.map(Form::Ptx))
}

pub(crate) fn compile_options(project: &Project) -> Vec<String> {
    let includes = project.include_roots().map(|root| format!("-I{}", root.display()));
    COMPILE_OPTIONS.map(String::from).into_iter().chain(includes).collect()
}

fn compile(project: &Project, sources: &Sources, form: Form) -> Result<Code> {
    let path = sources.compile(&[NVRTC.requirement, &COMPILE_OPTIONS.join(" "), &form.option()], "code", |draft| {
        let options = compile_options(project);
        let code = nvidia::compile(NVRTC.load(&project.cache)?, &sources.module.path, form, &options)?;
        Ok(fs::write(draft, code)?)
    })?;
    if let Form::Cubin(capability) | Form::SpecificCubin(capability) = form {
        limits::check(&fs::read(&path)?, capability)
            .with_context(|| format!("{} does not fit sm_{capability}", sources.module.name))?;
    }
    Ok(Code { form, path })
}

fn pack_options() -> [&'static str; 2] {
    let is_for_windows = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "windows");
    ["-compress=false", if is_for_windows { "-host=windows" } else { "-host=linux" }]
}

fn pack(project: &Project, module: &Module, code: &[Code]) -> Result<Vec<u8>> {
    let forms = code.iter().map(|Code { form, path }| Ok((*form, fs::read(path)?))).collect::<Result<Vec<_>>>()?;
    nvidia::pack(NVFATBIN.load(&project.cache)?, &module.name, &forms, &pack_options())
}

/// Returns the path of the image in the cache.
fn compress(project: &Project, module: &Module, code: Code) -> Result<PathBuf> {
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let level = if is_release { RELEASE_ZSTD_LEVEL } else { DEBUG_ZSTD_LEVEL };
    // An entry's file name is its key.
    let input = code.path.file_name().unwrap_or_default().to_string_lossy();
    let key = Key::of([&input, NVFATBIN.requirement, &pack_options().join(" "), &level.to_string()]);
    project.cache.entry(&key, "zst", |draft| {
        Ok(fs::write(draft, zstd::bulk::compress(&pack(project, module, &[code])?, level)?)?)
    })
}
