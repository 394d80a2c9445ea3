//! Numbers the `FORMULA(Name, DOMAIN)` lines of `kernels/map/`, for Rust and for C++, so that each is declared once.
//!
//! A formula has one number in its family's kernels and, if the interpreter includes that family, another there.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail};

use crate::Project;
use crate::project::read;
use crate::sources::included;

const INTERPRETER: &str = "fused/interpreter.cuh";
const OCTET_INTERPRETER: &str = "fused/map_octets.cu";

#[derive(Default)]
pub struct Table {
    /// A `Family` for each file, and a `Formula` for each formula.
    pub rust: String,
    /// For each family, a macro that lists its formulas with their numbers.
    family_lists: String,
    fused: Vec<String>,
    /// Where each name was declared.
    places: HashMap<String, String>,
}

impl Table {
    pub fn read(project: &Project) -> Result<Self> {
        let interpreter = read(&project.kernels.join(INTERPRETER))?;
        let fused: Vec<_> = interpreter.lines().filter_map(|line| included(line)?.strip_suffix(".cu")).collect();
        let mut table = Self::default();
        for module in project.modules()? {
            if let Some(family) = module.name.strip_prefix("map/") {
                table.add_family(family, &read(&module.path)?, fused.contains(&module.name.as_str()))?;
            }
        }
        Ok(table)
    }

    /// A Rust list of the numbers of those fused formulas that the interpreter for 16-bit arrays has a case for.
    pub fn octet_codes(&self, project: &Project) -> Result<String> {
        let source = read(&project.kernels.join(OCTET_INTERPRETER))?;
        let has_case = |&code: &usize| source.contains(&format!("case CODE_{}:", self.fused[code]));
        Ok(format!("&{:?}", (0..self.fused.len()).filter(has_case).collect::<Vec<_>>()))
    }

    pub(crate) fn header(&self) -> String {
        format!("#pragma once\n{}{}", self.family_lists, list("FUSED_FORMULAS", &self.fused))
    }

    fn add_family(&mut self, family: &str, source: &str, is_fused: bool) -> Result<()> {
        let constant = family.to_uppercase();
        let mut names = Vec::new();
        let mut comment = String::new();
        for (index, line) in source.lines().enumerate() {
            if let Some(text) = line.strip_prefix("//") {
                writeln!(comment, "///{text}")?;
                continue;
            }
            let comment = std::mem::take(&mut comment);
            let Some(arguments) = line.strip_prefix("FORMULA(") else { continue };
            let place = format!("kernels/map/{family}.cu:{}", index + 1);
            let (name, domain) = parse(arguments)
                .with_context(|| format!("{place}: expected FORMULA(Name, DOMAIN), with ANY, REAL or INTEGER"))?;
            if let Some(first) = self.places.insert(name.into(), place.clone()) {
                bail!("{place}: the formula {name} is already declared at {first}");
            }
            let code = names.len();
            let fused_code = is_fused.then_some(self.fused.len() + code);
            writeln!(
                self.rust,
                "{comment}#[allow(non_upper_case_globals)]\npub const {name}: Formula = Formula {{ \
                 family: &{constant}, code: {code}, fused_code: {fused_code:?}, name: {name:?}, \
                 domain: Domain::{domain} }};"
            )?;
            names.push(name.to_owned());
        }
        self.family_lists += &list(&format!("FORMULAS_OF_{family}"), &names);
        if is_fused {
            self.fused.extend(names);
        }
        // A family without kernels for integers takes them as doubles.
        let has_integers = !source.contains("REAL_MAP_KERNELS(");
        let types = if has_integers { ["f32", "f64", "i64", "u64"] } else { ["f32", "f64", "f64", "f64"] };
        let kernels = types.map(|suffix| format!("{family}_{suffix}"));
        Ok(writeln!(self.rust, "pub static {constant}: Family = Family::new(\"map/{family}\", {kernels:?});")?)
    }
}

fn list(title: &str, names: &[String]) -> String {
    let entries: String = names.iter().enumerate().map(|(number, name)| format!(" X({number}, {name})")).collect();
    format!("#define {title}(X){entries}\n")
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
    fn formulas_are_numbered_in_order_and_keep_their_comments() {
        let mut table = Table::default();
        let source = "// Header.\n\nFORMULA(And, INTEGER) {}\n// Either.\nFORMULA(Or, ANY) {}";
        table.add_family("bits", source, false).unwrap();
        assert!(table.rust.contains("family: &BITS, code: 1, fused_code: None, name: \"Or\", domain: Domain::Any"));
        assert!(table.rust.contains("/// Either.") && !table.rust.contains("Header"));
    }

    #[test]
    fn fused_families_are_numbered_one_after_another() {
        let mut table = Table::default();
        table.add_family("a", "FORMULA(Add, ANY)\nFORMULA(Sub, ANY)", true).unwrap();
        table.add_family("b", "FORMULA(Exp, REAL)", true).unwrap();
        assert!(table.rust.contains("code: 0, fused_code: Some(2), name: \"Exp\""));
        assert!(table.header().ends_with("#define FUSED_FORMULAS(X) X(0, Add) X(1, Sub) X(2, Exp)\n"));
    }

    #[test]
    fn mistakes_are_reported_with_their_place() {
        let mut table = Table::default();
        table.add_family("a", "FORMULA(Add, ANY)", false).unwrap();
        let duplicate = table.add_family("b", "\nFORMULA(Add, REAL)", false).unwrap_err().to_string();
        assert_eq!(duplicate, "kernels/map/b.cu:2: the formula Add is already declared at kernels/map/a.cu:1");
        let unknown = table.add_family("c", "FORMULA(Sub, FLOAT)", false).unwrap_err().to_string();
        assert!(unknown.starts_with("kernels/map/c.cu:1"));
    }
}
