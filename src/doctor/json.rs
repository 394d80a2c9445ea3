//! The report for a program.
//!
//! It is written by hand: `serde_json` makes integers comparable with its values, which upsets inference crate-wide.

use std::fmt::Display;

use super::{Library, Report};
use crate::cuda::search::{self, Candidate, Reason};
use crate::device::{Card, images};

pub(super) fn describe(report: &Report) -> String {
    object(&[
        ("version", string(env!("CARGO_PKG_VERSION"))),
        ("platform", string(search::PLATFORM)),
        ("images", string(images::BUILD)),
        ("java", array(&report.java.facts, string)),
        ("driver_cuda", nullable(report.driver.as_ref().ok(), string)),
        ("gpus", array(report.cards, card)),
        ("libraries", array(&report.libraries, library)),
        ("clashes", array(&report.clashes, string)),
        ("will_run", report.will_run().to_string()),
        ("problems", array(&report.problems, string)),
        ("advice", array(&report.advice(), string)),
    ])
}

fn card(card: &Card) -> String {
    let model = card.model.as_ref();
    object(&[
        ("ordinal", card.ordinal.to_string()),
        ("name", nullable(model, |model| string(&model.name))),
        ("capability", nullable(model, |model| string(images::dotted(model.capability)))),
        ("memory", nullable(model, |model| model.total_memory.to_string())),
        ("image", nullable(card.image, string)),
        ("passed_self_test", card.device.is_ok().to_string()),
        ("error", nullable(card.device.as_ref().err(), string)),
    ])
}

fn library(library: &Library) -> String {
    let finding = library.finding;
    let rejection = |(found, why): &(Candidate, Reason)| object(&[("copy", copy(found)), ("why", string(why))]);
    object(&[
        ("name", string(finding.component.key())),
        ("disabled", finding.disabled.to_string()),
        ("usable", library.is_usable().to_string()),
        ("chosen", nullable(finding.chosen.as_ref(), copy)),
        ("error", nullable(library.failure.as_ref(), string)),
        ("rejected", array(&finding.rejected, rejection)),
    ])
}

fn copy(candidate: &Candidate) -> String {
    object(&[
        ("path", string(candidate.path.display())),
        ("version", string(&candidate.version)),
        ("cuda", nullable(candidate.cuda.as_ref(), string)),
        ("origin", string(candidate.origin)),
    ])
}

fn object(fields: &[(&str, String)]) -> String {
    format!("{{{}}}", indented(fields.iter().map(|(key, value)| format!("\"{key}\": {value}"))))
}

fn array<'a, T>(items: &'a [T], write: impl Fn(&'a T) -> String) -> String {
    format!("[{}]", indented(items.iter().map(write)))
}

fn indented(members: impl Iterator<Item = String>) -> String {
    let lines = Vec::from_iter(members.map(|member| format!("\n{member}").replace('\n', "\n  "))).join(",");
    if lines.is_empty() { lines } else { lines + "\n" }
}

fn nullable<T>(value: Option<T>, write: impl Fn(T) -> String) -> String {
    value.map_or("null".into(), write)
}

/// In ASCII, so that no console's encoding can spoil it.
fn string(text: impl Display) -> String {
    let escaped = |unit: u16| match u8::try_from(unit).map(char::from) {
        Ok(special @ ('"' | '\\')) => format!("\\{special}"),
        Ok(plain @ ' '..='~') => plain.to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.to_string().encode_utf16().map(escaped).collect::<String>())
}
