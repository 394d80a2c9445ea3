//! The version is set in `Cargo.toml`. Maven cannot read that file, and users copy the version from the manual, so a
//! few others repeat it. They are rewritten together, and the pom says which version they have.

use std::fs;
use std::path::{Path, PathBuf};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --test version";

const COPIES: [&str; 6] = [
    "java/pom.xml",
    "java/quickstart/pom.xml",
    "java/quickstart/build.gradle",
    "README.md",
    "docs/install.md",
    "docs/troubleshooting.md",
];

fn path_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(path_of(name)).unwrap()
}

/// Leaves a longer number alone, such as another project's 10.1.0 or 0.1.0.1.
fn replace_version(text: &str, old: &str, new: &str) -> String {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut replaced = text.to_owned();
    for (start, _) in text.rmatch_indices(old) {
        let end = start + old.len();
        let goes_on = text[end..].trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        if !text[..start].ends_with(is_numeric) && !goes_on {
            replaced.replace_range(start..end, new);
        }
    }
    replaced
}

#[test]
fn only_the_whole_version_is_replaced() {
    assert_eq!(replace_version("a-0.1.0.jar 10.1.0 0.1.0.1", "0.1.0", "0.10.0"), "a-0.10.0.jar 10.1.0 0.1.0.1");
}

#[test]
fn every_copy_of_the_version_is_cargos() {
    let revision = || read(COPIES[0]).split("<revision>").nth(1).unwrap().split('<').next().unwrap().to_owned();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        let old = revision();
        for name in COPIES {
            fs::write(path_of(name), replace_version(&read(name), &old, VERSION)).unwrap();
        }
    }
    assert_eq!(revision(), VERSION, "the version has changed. Run: {REGENERATE}");
    for name in COPIES {
        assert!(read(name).contains(VERSION), "{name} does not name version {VERSION}");
    }
}

#[test]
fn the_changelog_has_this_version() {
    assert!(read("CHANGELOG.md").lines().any(|line| line == format!("## {VERSION}")));
}
