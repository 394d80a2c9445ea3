//! Imports point down the layers, never up.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top.
const LAYERS: [&str; 8] = ["jni", "doctor", "ops", "compute", "array", "queue", "device", "cuda"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The modules that code names as `crate::module`, or in a list such as `crate::{module, other}`.
fn named_modules(source: &str) -> Vec<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_word = |path: &str| path.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let named = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(first_word).collect(),
        None => vec![first_word(rest)],
    };
    code.split("crate::").skip(1).flat_map(named).collect()
}

#[test]
fn both_forms_of_import_are_seen() {
    let source = "use crate::ops::x;\n// crate::array\nuse crate::{ensure, jni::y};";
    assert_eq!(named_modules(source), ["ops", "ensure", "jni"]);
}

#[test]
fn no_layer_names_one_above_it() {
    let mut violations = Vec::new();
    for (depth, layer) in LAYERS.iter().enumerate() {
        for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            let named = named_modules(&fs::read_to_string(&path).unwrap());
            let above = named.into_iter().filter(|module| LAYERS[..depth].contains(&module.as_str()));
            violations.extend(above.map(|module| format!("{} uses {module}", path.display())));
        }
    }
    assert_eq!(violations, [] as [String; 0]);
}

/// Any function of cudarc's would load a library behind the search's back, and clippy can forbid only named ones.
#[test]
fn only_the_bindings_name_cudarc() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut users = sources(&root);
    users.retain(|path| !path.starts_with(root.join("cuda")) && fs::read_to_string(path).unwrap().contains("cudarc::"));
    assert_eq!(users, [] as [PathBuf; 0]);
}
