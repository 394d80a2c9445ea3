//! C++ headers for the kernels' argument structs, written from the Rust definitions so that the two cannot drift.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cbindgen::{Builder, Config, Language};

use crate::project::{files_under, read};

/// Writes `<name>.h` for each `<name>.rs`. One header per file keeps an edit from recompiling unrelated modules.
pub fn write_headers(structs: &Path, headers: &Path) -> Result<()> {
    if headers.exists() {
        fs::remove_dir_all(headers)?;
    }
    fs::create_dir_all(headers)?;
    let files = files_under(structs, "rs")?;
    let names: Vec<String> = files.iter().map(|path| stem(path)).collect();
    for (path, name) in files.iter().zip(&names).filter(|(_, name)| *name != "mod") {
        let source = read(path)?;
        let is_used = |other: &&String| *other == "common" || source.contains(&format!("use super::{other}::"));
        let siblings: BTreeSet<_> = names.iter().filter(|other| *other != name).filter(is_used).collect();
        let mut config = config();
        config.includes.extend(siblings.iter().map(|sibling| format!("abi/{sibling}.h")));
        config.export.include = source.lines().filter_map(public_type).map(String::from).collect();
        let bindings = Builder::new().with_config(config).with_src(path).generate();
        bindings
            .with_context(|| format!("cannot translate {} to C++", path.display()))?
            .write_to_file(headers.join(format!("{name}.h")));
    }
    Ok(())
}

/// The name of the file that declares each type.
pub fn files_of_types(structs: &Path) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for path in files_under(structs, "rs")? {
        files.extend(read(&path)?.lines().filter_map(public_type).map(|name| (name.to_owned(), stem(&path))));
    }
    Ok(files)
}

/// Rust source that implements `Words` for each type. A struct is taken apart, so a field that is missed here does not
/// compile.
pub fn word_visitors(structs: &Path) -> Result<String> {
    let mut rust = String::new();
    for path in files_under(structs, "rs")? {
        let source = read(&path)?;
        let mut lines = source.lines();
        while let Some(line) = lines.next() {
            let Some(name) = public_type(line).filter(|_| !line.starts_with("pub type")) else { continue };
            let generics = line.find('<').zip(line.rfind('>')).map_or("", |(start, end)| &line[start + 1..end]);
            let parameters: Vec<_> =
                generics.split("const ").filter_map(|rest| Some(rest.split_once(':')?.0)).collect();
            rust += &format!(
                "impl<{generics}> Words for crate::abi::{}::{name}<{}> {{\n",
                stem(&path),
                parameters.join(", ")
            );
            if !line.starts_with("pub enum") {
                let body = lines.by_ref().take_while(|line| *line != "}");
                let fields: Vec<_> =
                    body.filter_map(|line| Some(line.strip_prefix("    pub ")?.split_once(':')?.0)).collect();
                rust += "    fn for_each_word(&mut self, visit: &mut dyn FnMut(&mut u64)) {\n";
                rust += &format!("        let Self {{ {} }} = self;\n", fields.join(", "));
                rust.extend(fields.iter().map(|field| format!("        {field}.for_each_word(visit);\n")));
                rust += "    }\n";
            }
            rust += "}\n";
        }
    }
    Ok(rust)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn config() -> Config {
    Config {
        language: Language::Cxx,
        pragma_once: true,
        no_includes: true,
        includes: vec!["platform.cuh".into()],
        usize_is_size_t: true,
        // Rewording a comment should not recompile a kernel.
        documentation: false,
        ..Config::default()
    }
}

/// The type that a line declares. cbindgen exports only what a function uses, unless it is asked by name.
fn public_type(line: &str) -> Option<&str> {
    let (keyword, rest) = line.strip_prefix("pub ")?.split_once(' ')?;
    let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    matches!(keyword, "struct" | "enum" | "union" | "type").then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_gets_a_header_with_its_own_items() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (structs, headers) = (folder.path(), folder.path().join("abi"));
        let common = "pub const AXES: usize = 8;\n#[repr(C)]\npub struct Walk<const N: usize>([[i64; N]; AXES]);";
        fs::write(structs.join("common.rs"), common)?;
        fs::write(structs.join("map.rs"), "#[repr(C)]\npub struct MapArgs { pub walk: Walk<5> }")?;
        write_headers(structs, &headers)?;

        let (common, map) = (read(&headers.join("common.h"))?, read(&headers.join("map.h"))?);
        assert!(common.contains("template<size_t N>") && common.contains("[AXES][N]"), "{common}");
        assert!(map.contains("#include \"abi/common.h\"") && map.contains("Walk<5> walk;"), "{map}");
        assert!(!map.contains("struct Walk"), "{map}");
        Ok(())
    }
}
