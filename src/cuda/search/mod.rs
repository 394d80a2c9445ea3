//! Finds one consistent set of NVIDIA's optional libraries, and says why any other copy was passed over.
//!
//! [`survey`] chooses by reading files, and [`load`] acts on its choice. `docs/nvidia-libraries.md` gives the rules.

mod choose;
mod component;
mod dependencies;
mod fitness;
#[cfg(windows)]
mod foreign_dlls;
mod identify;
mod jar_entry;
mod jars;
mod library_file;
mod open;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod places;
mod report;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod version;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use parking_lot::Mutex;

use self::choose::Search;
pub use self::component::Component;
pub use self::fitness::Machine;
pub use self::os::PLATFORM;
use self::places::Surroundings;
pub use self::report::{Candidate, Finding, Origin, Reason, Survey};
pub use self::version::Version;
use crate::error::{Error, Result};
use crate::settings;

static MACHINE: OnceLock<Machine> = OnceLock::new();
static CLASS_PATH: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Says what the libraries must run on. Call it before the first survey or load; only the first call counts.
pub fn set_machine(machine: Machine) {
    MACHINE.get_or_init(|| machine);
}

/// Adds jars to look in, given as Java writes a class path. Call it before the first survey or load.
pub fn extend_class_path(class_path: &str) {
    let mut known = CLASS_PATH.lock();
    for entry in std::env::split_paths(class_path).map(|entry| std::path::absolute(&entry).unwrap_or(entry)) {
        if !known.contains(&entry) {
            known.push(entry);
        }
    }
}

/// Loads the system's driver, or the one that the user chose, for good.
pub(super) fn open_driver(chosen: Option<&Path>) -> Result<&'static Library, String> {
    // SAFETY: loading runs the initialisers of a driver.
    let library = unsafe { chosen.map_or_else(|| os::open_driver(), |path| os::open(path)) };
    library.map(|library| &*Box::leak(Box::new(library))).map_err(|error| {
        let (name, cause) = (chosen.unwrap_or(Path::new(os::DRIVER)).to_string_lossy(), open::cause_of(&error));
        if cause.contains(&*name) { cause } else { format!("{name}: {cause}") }
    })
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

/// Loads the chosen copy of a component without binding it, or says in one line why it does not load.
pub fn try_to_load(component: Component) -> Result<(), String> {
    open::open(search(), component, |_| Ok(()))
}

pub fn unmet_requirement(component: Component, why: &str) -> Error {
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
            class_path: CLASS_PATH.lock().clone(),
            javacpp_cache: settings.and_then(|settings| settings.javacpp_cache.clone()),
            // Windows ignores the case of a variable's name, and calls one of them `Path`.
            variables: std::env::vars_os()
                .map(|(name, value)| (if cfg!(windows) { name.to_ascii_uppercase() } else { name }, value))
                .collect(),
            system_folders: os::system_folders(),
            toolkit_folders: os::toolkit_folders(),
            loaded: os::loaded_libraries,
        })
    })
}
