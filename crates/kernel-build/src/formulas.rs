//! Rust constants for the `FORMULA(Name, DOMAIN)` lines of `kernels/map/`, so that a formula is declared only once.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail};

use crate::Module;
use crate::project::read;

/// Rust source with a `Family` for each module that has formulas, and a `Formula` for each of those.
pub fn table(modules: &[Module]) -> Result<String> {
    let mut table = Table::default();
    for module in modules {
        if let Some(family) = module.name.strip_prefix("map/") {
            table.add_family(family, &read(&module.path)?)?;
        }
    }
    Ok(table.rust)
}

#[derive(Default)]
struct Table {
    rust: String,
    /// Where each name was declared.
    places: HashMap<String, String>,
}

impl Table {
    fn add_family(&mut self, family: &str, source: &str) -> Result<()> {
        let constant = family.to_uppercase();
        let (formulas_before, mut comment) = (self.places.len(), String::new());
        for (index, line) in source.lines().enumerate() {
            if let Some(text) = line.strip_prefix("//") {
                writeln!(comment, "///{text}")?;
                continue;
            }
            let comment = std::mem::take(&mut comment);
            let Some(arguments) = line.strip_prefix("FORMULA(") else { continue };
            let code = index + 1;
            let place = format!("kernels/map/{family}.cu:{code}");
            let (name, domain) = parse(arguments)
                .with_context(|| format!("{place}: expected FORMULA(Name, DOMAIN), with ANY, REAL or INTEGER"))?;
            if let Some(first) = self.places.insert(name.into(), place.clone()) {
                bail!("{place}: the formula {name} is already declared at {first}");
            }
            writeln!(
                self.rust,
                "{comment}#[allow(non_upper_case_globals)]\npub const {name}: Formula = \
                 Formula {{ family: &{constant}, code: {code}, name: {name:?}, domain: Domain::{domain} }};"
            )?;
        }
        if self.places.len() > formulas_before {
            let kernels = ["f32", "f64", "i64", "u64"].map(|lane| format!("{family}_{lane}"));
            writeln!(self.rust, "pub static {constant}: Family = Family::new(\"map/{family}\", {kernels:?});")?;
        }
        Ok(())
    }
}

fn parse(arguments: &str) -> Option<(&str, &'static str)> {
    let (name, domain) = arguments.split_once(')')?.0.split_once(',')?;
    let domain = match domain.trim() {
        "ANY" => "Any",
        "REAL" => "Real",
        "INTEGER" => "Integer",
        _ => return None,
    };
    Some((name.trim(), domain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_numbered_by_line_and_keep_their_comments() {
        let mut table = Table::default();
        table.add_family("bits", "// Header.\n\nFORMULA(And, INTEGER) {}\n// Either.\nFORMULA(Or, ANY) {}").unwrap();
        assert!(table.rust.contains("family: &BITS, code: 5, name: \"Or\", domain: Domain::Any"));
        assert!(table.rust.contains("/// Either.") && !table.rust.contains("Header"));
    }

    #[test]
    fn mistakes_are_reported_with_their_place() {
        let mut table = Table::default();
        table.add_family("a", "FORMULA(Add, ANY)").unwrap();
        let duplicate = table.add_family("b", "\nFORMULA(Add, REAL)").unwrap_err().to_string();
        assert_eq!(duplicate, "kernels/map/b.cu:2: the formula Add is already declared at kernels/map/a.cu:1");
        assert!(
            table.add_family("c", "FORMULA(Sub, FLOAT)").unwrap_err().to_string().starts_with("kernels/map/c.cu:1")
        );
    }
}
