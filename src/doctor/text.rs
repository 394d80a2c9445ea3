//! The report for a person.

use std::fmt::{self, Display, Formatter};

use super::{Library, Report};
use crate::cuda::search;
use crate::device::{Card, images};

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "nd4j-cuda-rs {} for {}, with {}", env!("CARGO_PKG_VERSION"), search::PLATFORM, images::BUILD)?;
        section(out, "Java", &self.java.facts)?;
        let driver =
            self.driver.as_ref().map_or("none that can be used".into(), |cuda| format!("supports CUDA {cuda}"));
        section(out, "Driver", &[driver])?;
        section(out, "GPUs", &Vec::from_iter(self.cards.iter().map(card)))?;
        section(out, "NVIDIA's optional libraries", &Vec::from_iter(self.libraries.iter().map(library)))?;
        section(out, "Clashes", &self.clashes)?;
        section(out, "What to do next", &[self.problems.clone(), self.advice()].concat())?;
        writeln!(out, "\nND4J will {}run on the GPU.", if self.will_run() { "" } else { "not " })
    }
}

/// An entry may have several lines. A section without entries is left out.
fn section(out: &mut Formatter, title: &str, entries: &[String]) -> fmt::Result {
    if !entries.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    entries.iter().flat_map(|entry| entry.lines()).try_for_each(|line| writeln!(out, "  {line}"))
}

fn card(card: &Card) -> String {
    let model = card.model.as_ref().map_or("unknown".into(), |model| {
        let capability = images::dotted(model.capability);
        format!("{}, compute capability {capability}, {} MiB", model.name, model.total_memory >> 20)
    });
    let image = card.image.map(|image| format!("\n   image: {image}")).unwrap_or_default();
    let verdict = match &card.device {
        Ok(device) => format!("self-test: passed; this is ND4J's device {}", device.id),
        Err(error) => format!("skipped: {error}"),
    };
    format!("{}: {model}{image}\n   {verdict}", card.ordinal)
}

fn library(library: &Library) -> String {
    let finding = library.finding;
    let verdict = match (&finding.chosen, &library.failure) {
        (_, Some(failure)) => format!("not used: {failure}"),
        (Some(chosen), None) => format!("{} loads from {} ({})", chosen.version, chosen.path.display(), chosen.origin),
        (None, _) if finding.disabled => "disabled by ND4J_RS_DISABLE".into(),
        (None, _) if finding.rejected.is_empty() => "not found".into(),
        (None, _) => "no usable copy".into(),
    };
    let rejected = finding.rejected.iter().map(|(copy, reason)| format!("\n   rejected: {}", copy.explain(reason)));
    format!("{}: {verdict}{}", finding.component, rejected.collect::<String>())
}
