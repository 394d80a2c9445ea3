//! Finds one consistent set of NVIDIA's optional libraries, and says why any other copy was passed over.
//!
//! [`survey`] chooses by reading files, and [`load`] acts on its choice. `docs/nvidia-libraries.md` gives the rules.

mod choose;
mod component;
mod dependencies;
mod fitness;
mod identify;
mod jars;
mod library_file;
mod open;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod os;
mod places;
mod report;
#[cfg(test)]
mod tests;
mod version;

use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use self::choose::Search;
pub use self::component::Component;
pub use self::fitness::Machine;
use self::places::Surroundings;
pub use self::report::{Candidate, Finding, Origin, Reason, Survey};
pub use self::version::Version;
use crate::error::{Error, Result};
use crate::settings;

static MACHINE: OnceLock<Machine> = OnceLock::new();
static CLASS_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Says what the libraries must run on. Call it before the first survey or load; only the first call counts.
pub fn set_machine(machine: Machine) {
    MACHINE.get_or_init(|| machine);
}

/// Gives the JVM's class path. Call it before the first survey or load; only the first call counts.
pub fn set_class_path(entries: Vec<PathBuf>) {
    CLASS_PATH.get_or_init(|| entries);
}

/// What would be used, and what was passed over. This loads and extracts nothing.
pub fn survey() -> &'static Survey {
    &search().survey
}

/// Fails if the survey found no usable copy of a library that `ND4J_RS_REQUIRE` names.
pub fn check_required() -> Result<()> {
    let settings = settings::get()?;
    let mut required = survey().findings.iter().filter(|finding| settings.is_required(finding.component.key()));
    match required.find(|finding| finding.chosen.is_none()) {
        Some(finding) => Err(unmet_requirement(finding.component, &finding.why_absent())),
        None => Ok(()),
    }
}

/// Loads the chosen copy of a component, for good. `bind` resolves its functions, or names one that is missing.
///
/// Gives `None` if the component is absent, disabled or unfit, unless `ND4J_RS_REQUIRE` makes that an error.
pub fn load<T>(component: Component, bind: impl Fn(&'static Library) -> Result<T, &'static str>) -> Result<Option<T>> {
    let required = settings::get()?.is_required(component.key());
    match open::open(search(), component, bind) {
        Ok(table) => Ok(Some(table)),
        Err(why) if required => Err(unmet_requirement(component, &why)),
        Err(why) => {
            tracing::info!("{component} not used: {why}");
            Ok(None)
        }
    }
}

fn unmet_requirement(component: Component, why: &str) -> Error {
    Error::Unavailable(format!("ND4J_RS_REQUIRE asks for {component}, which cannot be used: {why}"))
}

fn search() -> &'static Search {
    static SEARCH: OnceLock<Search> = OnceLock::new();
    SEARCH.get_or_init(|| {
        // Invalid settings are reported by whoever acts on them. A survey is still of use without.
        let settings = settings::get().ok();
        let is_disabled = |component: &Component| settings.is_some_and(|found| found.is_disabled(component.key()));
        Search::run(Surroundings {
            machine: MACHINE.get().cloned(),
            disabled: Component::ALL.into_iter().filter(is_disabled).collect(),
            cuda_path: settings.map(|settings| settings.cuda_path.clone()).unwrap_or_default(),
            class_path: CLASS_PATH.get().cloned().unwrap_or_default(),
            javacpp_cache: settings.and_then(|settings| settings.javacpp_cache.clone()),
            variables: std::env::vars_os().collect(),
            system_folders: os::system_folders(),
            toolkit_folders: os::toolkit_folders(),
            loaded: os::loaded_libraries,
        })
    })
}
