//! Loads the library that a search chose.

use std::error::Error;
use std::path::Path;

use libloading::Library;
use parking_lot::Mutex;

use super::choose::Search;
use super::library_file::LibraryFile;
use super::{Component, Reason, os};

/// Loads and binds a component, or says in one line why not.
///
/// Something else in the process may have loaded another copy since the survey. That shadows the chosen one for good,
/// so it is used in its place if it is fit.
pub fn open<T>(
    search: &Search,
    component: Component,
    bind: impl Fn(&'static Library) -> Result<T, &'static str>,
) -> Result<T, String> {
    // Components share dependencies, which two threads should not both extract.
    static LOADING: Mutex<()> = Mutex::new(());
    let _loading = LOADING.lock();

    match search.prepare(component) {
        Err(reason) if reason.is_shadowed() => {
            tracing::info!("Choosing {component} again, since the first choice {reason}");
            let search = search.again();
            open_chosen(&search, component, search.prepare(component), bind)
        }
        files => open_chosen(search, component, files, bind),
    }
}

fn open_chosen<T>(
    search: &Search,
    component: Component,
    files: Result<Vec<LibraryFile>, Reason>,
    bind: impl Fn(&'static Library) -> Result<T, &'static str>,
) -> Result<T, String> {
    let finding = search.survey.finding(component);
    let Some(chosen) = &finding.chosen else {
        let jars = search.survey.unreadable_jars.iter();
        let notes: String = jars.map(|(jar, error)| format!(" {} cannot be read: {error}.", jar.display())).collect();
        return Err(finding.why_absent() + &notes);
    };
    let library = files.and_then(|files| open_with_dependencies(search, component, &chosen.path, &files));
    let table = library.and_then(|library| bind(library).map_err(Reason::MissingSymbol));
    table
        .inspect(|_| tracing::debug!("Loaded {component} {} from {}", chosen.version, chosen.path.display()))
        .map_err(|reason| chosen.explain(&reason))
}

fn open_with_dependencies(
    search: &Search,
    component: Component,
    path: &Path,
    files: &[LibraryFile],
) -> Result<&'static Library, Reason> {
    for file in files {
        open_for_good(&file.path)
            .map_err(|cause| if file.path == path { cause } else { cause.in_dependency(&file.path) })?;
    }
    let library = open_for_good(path)?;
    if component == Component::Cudnn {
        check_cudnn_build(library, search.survey.cuda)?;
    }
    Ok(library)
}

/// NVIDIA's libraries register kernels and exit handlers, so none is ever unloaded.
fn open_for_good(path: &Path) -> Result<&'static Library, Reason> {
    // SAFETY: the file is a whole library that the user installed, in a place that is documented to be searched.
    match unsafe { os::open(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(Reason::NotLoaded(cause_of(&error))),
    }
}

/// The system's own words for a failure to load.
pub fn cause_of(error: &libloading::Error) -> String {
    error.source().map_or(error.to_string(), ToString::to_string)
}

/// cuDNN 9's files do not tell which CUDA it is for, and it aborts the process if that CUDA's cuBLASLt is missing.
fn check_cudnn_build(cudnn: &Library, chosen: Option<u32>) -> Result<(), Reason> {
    const QUERY: &str = "cudnnGetCudartVersion";
    // SAFETY: this is the documented signature. The function needs no handle and no GPU.
    let version = unsafe { cudnn.get::<unsafe extern "system" fn() -> usize>(QUERY).map(|query| query()) };
    let found = (version.map_err(|_| Reason::MissingSymbol(QUERY))? / 1000) as u32;
    chosen.filter(|&chosen| chosen != found).map_or(Ok(()), |chosen| Err(Reason::OtherCuda { found, chosen }))
}
