//! Examines this machine as start-up does, and reports all that it finds, for a person or for a bug report.

mod json;
mod text;

use std::io::Write;

use crate::cuda::cublas::Cublas;
use crate::cuda::cudnn::Cudnn;
use crate::cuda::cusolver::Cusolver;
use crate::cuda::search::{self, Component, Finding, Reason};
use crate::cuda::{self, driver};
use crate::device::{self, Card};
use crate::error::Result;
use crate::{queue, settings};

/// What the doctor's Java side has found out. It is empty where there is no JVM.
#[derive(Default)]
pub struct JavaFindings {
    pub facts: Vec<String>,
    /// Each of these keeps ND4J from running.
    pub problems: Vec<String>,
}

struct Report {
    java: JavaFindings,
    /// The newest CUDA that the driver supports.
    driver: Result<String>,
    cards: &'static [Card],
    libraries: Vec<Library>,
    clashes: Vec<String>,
    /// What keeps ND4J from running, each with its cure.
    problems: Vec<String>,
}

struct Library {
    finding: &'static Finding,
    /// Why the chosen copy did not load or does not work, if one was chosen.
    failure: Option<String>,
}

/// Prints the report, and returns whether ND4J will run.
pub fn run(java: JavaFindings, as_json: bool) -> bool {
    let report = Report::examine(java);
    let text = if as_json { json::describe(&report) + "\n" } else { report.to_string() };
    // A reader that has closed the pipe does not change the verdict.
    std::io::stdout().write_all(text.as_bytes()).ok();
    report.will_run()
}

/// The doctor without a JVM, for `crates/doctor`.
#[unsafe(no_mangle)]
extern "C" fn nd4j_rs_doctor(as_json: bool) -> bool {
    run(JavaFindings::default(), as_json)
}

impl Report {
    /// Starts the devices, and loads and tries each of NVIDIA's libraries that a program would.
    fn examine(java: JavaFindings) -> Self {
        // The devices come first, since the choice of libraries depends on them.
        let refusal = device::all().err().map(|error| error.to_string());
        let survey = search::survey();
        let libraries: Vec<_> = survey.findings.iter().map(Library::load).collect();

        let rejected = survey.findings.iter().flat_map(|finding| &finding.rejected);
        let clashes = rejected.filter(|(_, reason)| is_clash(reason)).map(|(copy, reason)| copy.explain(reason));
        let unmet = libraries.iter().filter_map(Library::unmet_requirement);
        Self {
            driver: driver().and_then(|driver| driver.version()).map(cuda::driver::cuda_version),
            cards: device::cards().unwrap_or_default(),
            clashes: clashes.collect(),
            problems: java.problems.iter().cloned().chain(refusal).chain(unmet).collect(),
            libraries,
            java,
        }
    }

    fn will_run(&self) -> bool {
        self.problems.is_empty()
    }

    /// What would make a working set-up better.
    fn advice(&self) -> Vec<String> {
        let jars = search::survey().unreadable_jars.iter();
        let jars = jars.map(|(jar, error)| format!("{} cannot be read: {error}. Fetch it again.", jar.display()));
        let absent = self.libraries.iter().filter_map(|library| {
            let (component, is_usable) = (library.finding.component, library.is_usable());
            let purpose = match component {
                Component::Cublas => "matrix products",
                Component::Cudnn => "convolutions",
                Component::Runtime | Component::Cusolver => return None,
            };
            (!is_usable && !library.finding.disabled).then(|| {
                format!("Optional: {component} makes large {purpose} faster. Install it, or set ND4J_RS_CUDA_PATH.")
            })
        });
        let limited = self.cards.iter().filter(|card| card.model.as_ref().is_some_and(|model| model.has_watchdog));
        let limited =
            limited.map(|card| format!("GPU {} limits a kernel's time. {}.", card.ordinal, cuda::driver::WATCHDOG));
        jars.chain(absent.chain(limited).filter(|_| self.will_run())).collect()
    }
}

impl Library {
    fn load(finding: &'static Finding) -> Self {
        let attempt =
            |_| search::try_to_load(finding.component).and_then(|()| Self::try_on_each_gpu(finding.component)).err();
        Self { finding, failure: finding.chosen.as_ref().and_then(attempt) }
    }

    fn try_on_each_gpu(component: Component) -> Result<(), String> {
        let check = match component {
            Component::Runtime => return Ok(()),
            Component::Cublas => queue::check_vendor::<Cublas>,
            Component::Cudnn => queue::check_vendor::<Cudnn>,
            Component::Cusolver => queue::check_vendor::<Cusolver>,
        };
        device::all().unwrap_or_default().iter().copied().try_for_each(check).map_err(|error| error.to_string())
    }

    fn is_usable(&self) -> bool {
        self.finding.chosen.is_some() && self.failure.is_none()
    }

    /// Start-up reports a required library that is absent. One that does not load would fail the first op to need it.
    fn unmet_requirement(&self) -> Option<String> {
        let component = self.finding.component;
        let why =
            self.failure.as_ref().filter(|_| settings::get().is_ok_and(|set| set.is_required(component.key())))?;
        Some(search::unmet_requirement(component, why).to_string())
    }
}

/// Whether a copy was passed over because of another one.
fn is_clash(reason: &Reason) -> bool {
    match reason {
        Reason::Shadowed { .. } | Reason::OtherCuda { .. } => true,
        Reason::MissingDependency { other_version, .. } => other_version.is_some(),
        Reason::BadDependency { cause, .. } => is_clash(cause),
        _ => false,
    }
}
