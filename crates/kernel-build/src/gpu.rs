//! Fatbins: a module's machine code for each target, and its PTX, in the container that the driver loads.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::cache::Key;
use crate::nvidia::{self, Form};
use crate::sources::{Side, Sources};
use crate::wheels::{NVFATBIN, NVRTC};
use crate::{Module, Project, Targets, parallel};

/// `--no-cache` keeps NVRTC from starting the driver of the machine that builds.
const COMPILE_OPTIONS: [&str; 3] = ["-std=c++17", "--no-cache", "-default-device"];

const WGMMA_HEADER: &str = "platform/warpgroup.cuh";

/// The newer compression modes would need driver 550.
const PACK_OPTIONS: [&str; 1] = ["-compress-all"];

/// Compiles the modules, and returns Rust source that embeds their fatbins.
pub fn image_table(project: &Project, modules: &[Module], targets: &Targets) -> Result<String> {
    let mut rows = String::new();
    for (Module { name, .. }, fatbin) in modules.iter().zip(fatbins(project, modules, targets)?) {
        // A copy, so that emptying the cache cannot break a build that Cargo thinks is fresh.
        let file = format!("/{}.fatbin", name.replace('/', "."));
        project.write(&file[1..], fs::read(fatbin)?)?;
        writeln!(rows, "    ({name:?}, &Aligned(*include_bytes!(concat!(env!(\"OUT_DIR\"), {file:?}))).0),")?;
    }
    let Targets { machine_code, ptx } = targets;
    Ok(format!(
        "/// The compute capabilities that have machine code, as 10 * major + minor.\n\
         pub const ARCHITECTURES: &[u32] = &{machine_code:?};\n\
         /// The lowest compute capability for which the driver can compile the PTX, if there is any.\n\
         pub const PTX_ARCHITECTURE: Option<u32> = {ptx:?};\n\
         #[repr(C, align(16))]\n\
         struct Aligned<Bytes>(Bytes);\n\
         /// Each module's name and fatbin.\n\
         pub static IMAGES: &[(&str, &[u8])] = &[\n{rows}];\n"
    ))
}

/// Compiles the modules, and returns the paths of their fatbins in the cache.
pub fn fatbins(project: &Project, modules: &[Module], targets: &Targets) -> Result<Vec<PathBuf>> {
    let sources = modules.iter().map(|module| Sources::scan(project, module, Side::Gpu)).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<_> = sources
        .iter()
        .flat_map(|sources| forms(sources, targets).into_iter().map(move |form| (sources, form)))
        .collect();
    let compiled = parallel::map(&jobs, |&(sources, form)| compile(project, sources, form))?;
    let pack_one = |(sources, code): (&Sources, _)| pack(project, sources.module, &forms(sources, targets), code);
    sources.iter().zip(compiled.chunks(jobs.len() / sources.len().max(1))).map(pack_one).collect()
}

fn forms(sources: &Sources, targets: &Targets) -> Vec<Form> {
    let cubin = |&capability: &u32| match capability {
        90 if sources.includes(WGMMA_HEADER) => Form::SpecificCubin(capability),
        _ => Form::Cubin(capability),
    };
    targets.machine_code.iter().map(cubin).chain(targets.ptx.map(Form::Ptx)).collect()
}

pub(crate) fn compile_options(project: &Project) -> Vec<String> {
    let includes = project.include_roots().map(|root| format!("-I{}", root.display()));
    COMPILE_OPTIONS.map(String::from).into_iter().chain(includes).collect()
}

fn compile(project: &Project, sources: &Sources, form: Form) -> Result<PathBuf> {
    sources.compile(&[NVRTC.requirement, &COMPILE_OPTIONS.join(" "), &form.option()], "code", |draft| {
        let options = compile_options(project);
        let code = nvidia::compile(NVRTC.load(&project.cache)?, &sources.module.path, form, &options)?;
        Ok(fs::write(draft, code)?)
    })
}

fn pack(project: &Project, module: &Module, forms: &[Form], compiled: &[PathBuf]) -> Result<PathBuf> {
    // An entry's file name is its key.
    let inputs = compiled.iter().filter_map(|path| path.file_name()?.to_str());
    let key = Key::of(inputs.chain([NVFATBIN.requirement]).chain(PACK_OPTIONS));
    project.cache.entry(&key, "fatbin", |draft| {
        let code = forms.iter().zip(compiled).map(|(&form, path)| Ok((form, fs::read(path)?)));
        let code = code.collect::<Result<Vec<_>>>()?;
        Ok(fs::write(draft, nvidia::pack(NVFATBIN.load(&project.cache)?, &module.name, &code, &PACK_OPTIONS)?)?)
    })
}
