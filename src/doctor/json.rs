//! The report for a program.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Library, Report};
use crate::cuda::search::{self, Candidate, Reason};
use crate::device::{Card, images};

pub(super) fn describe(report: &Report) -> String {
    let value = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "platform": search::PLATFORM,
        "images": images::BUILD.to_string(),
        "java": report.java.facts,
        "driver_cuda": report.driver.as_ref().ok(),
        "gpus": Value::from_iter(report.cards.iter().map(card)),
        "libraries": Value::from_iter(report.libraries.iter().map(library)),
        "clashes": report.clashes,
        "will_run": report.will_run(),
        "problems": report.problems,
        "advice": report.advice(),
    });
    to_ascii(&format!("{value:#}"))
}

fn card(card: &Card) -> Value {
    let model = card.model.as_ref();
    json!({
        "ordinal": card.ordinal,
        "name": model.map(|model| &model.name),
        "capability": text(model.map(|model| images::dotted(model.capability))),
        "memory": model.map(|model| model.total_memory),
        "image": text(card.image),
        "passed_self_test": card.device.is_ok(),
        "error": text(card.device.as_ref().err()),
    })
}

fn library(library: &Library) -> Value {
    let finding = library.finding;
    let rejection = |(found, why): &(Candidate, Reason)| json!({ "copy": copy(found), "why": why.to_string() });
    json!({
        "name": finding.component.key(),
        "disabled": finding.disabled,
        "usable": library.is_usable(),
        "chosen": finding.chosen.as_ref().map(copy),
        "error": library.failure,
        "rejected": Value::from_iter(finding.rejected.iter().map(rejection)),
    })
}

fn copy(candidate: &Candidate) -> Value {
    json!({
        "path": candidate.path.to_string_lossy(),
        "version": candidate.version.to_string(),
        "cuda": text(candidate.cuda.as_ref()),
        "origin": candidate.origin.to_string(),
    })
}

fn text(value: Option<impl Display>) -> Option<String> {
    value.map(|value| value.to_string())
}

/// Escapes all other characters, so that no console's encoding can spoil them. In JSON they occur only in strings.
fn to_ascii(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_in_ascii() {
        let value = json!(["C:\\Users\\Zo\u{eb}\\\u{1f600} \"quoted\"\n"]);
        let written = to_ascii(&value.to_string());
        assert!(written.is_ascii());
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), value);
    }
}
