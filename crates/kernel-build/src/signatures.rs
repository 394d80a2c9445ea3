//! Which argument struct each kernel takes, as the compiler sees it. Rust then refuses to name a kernel with another.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};

use crate::nvidia::{self, Form};
use crate::project::read;
use crate::sources::{Side, Sources};
use crate::wheels::NVRTC;
use crate::{Module, Project, abi, gpu, parallel};

const SEPARATOR: &str = "__takes__";

/// Macros make most kernels' names, so only the compiler knows them. Under this preamble each kernel becomes an empty
/// one whose name also has its argument's type, and the real body a template that is never compiled.
const PREAMBLE: &str = r#"
#include "platform.cuh"
#undef KERNEL
#undef COOPERATIVE_KERNEL
#define SIGNATURE(name, Args) \
    extern "C" __global__ void name##__takes__##Args() {} \
    template <class Unused> __device__ void name(const Args& args)
#define KERNEL(name, Args, ...) SIGNATURE(name, Args)
#define COOPERATIVE_KERNEL(name, Args, ...) SIGNATURE(name, Args)
"#;

/// Rust source that implements `Arguments` for each struct that a kernel takes, and `Words` for its parts.
pub fn table(project: &Project, modules: &[Module]) -> Result<String> {
    let listings = parallel::map(modules, |module| list(project, module))?;
    let mut kernels = BTreeMap::<_, Vec<_>>::new();
    for (module, listing) in modules.iter().zip(&listings) {
        for (name, arguments) in signatures(listing) {
            kernels.entry(arguments).or_default().push((&module.name, name));
        }
    }
    let mut rust = abi::word_visitors(&project.structs)?;
    let files = abi::files_of_types(&project.structs)?;
    for (arguments, kernels) in kernels {
        let file =
            files.get(arguments).with_context(|| format!("a kernel takes {arguments}, which is not in src/abi"))?;
        writeln!(rust, "// SAFETY: the compiler listed these.")?;
        writeln!(rust, "unsafe impl Arguments for crate::abi::{file}::{arguments} {{")?;
        writeln!(rust, "    const KERNELS: &[(&str, &str)] = &{kernels:?};\n}}")?;
    }
    Ok(rust)
}

/// The module's PTX under the preamble.
fn list(project: &Project, module: &Module) -> Result<String> {
    let recipe = [NVRTC.requirement, PREAMBLE];
    read(&Sources::scan(project, module, Side::Gpu)?.compile(&recipe, "listing", |draft| {
        let source = draft.with_extension("cu");
        fs::write(&source, format!("{PREAMBLE}#include \"{}.cu\"\n", module.name))?;
        let mut options = gpu::compile_options(project);
        options.push("--disable-warnings".into());
        Ok(fs::write(draft, nvidia::compile(NVRTC.load(&project.cache)?, &source, Form::Ptx(80), &options)?)?)
    })?)
}

fn signatures(ptx: &str) -> impl Iterator<Item = (&str, &str)> {
    ptx.split(".entry ").skip(1).filter_map(|entry| entry.split('(').next()?.split_once(SEPARATOR))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_entry_gives_a_kernel_and_its_argument() {
        let ptx = "// .globl a__takes__A\n.visible .entry a__takes__A()\n{\n}\n.visible .entry b_f32__takes__B()\n";
        assert_eq!(super::signatures(ptx).collect::<Vec<_>>(), [("a", "A"), ("b_f32", "B")]);
    }
}
