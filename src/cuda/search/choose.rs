//! Chooses one copy of each component, so that all work together on this machine.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use super::dependencies::Resolver;
use super::identify::identify;
use super::library_file::{Installation, LibraryFile, real_path};
use super::places::Surroundings;
use super::{Candidate, Component, Finding, Reason, Survey, Version};

/// A survey, with what it takes to load the libraries that it chose.
pub struct Search {
    pub survey: Survey,
    surroundings: Surroundings,
    installations: Vec<Installation>,
    chosen: Vec<Offer>,
    /// The chosen libraries and their dependencies.
    files: Vec<LibraryFile>,
}

/// A copy of a component.
#[derive(Clone)]
struct Offer {
    component: Component,
    installation: usize,
    file: LibraryFile,
    candidate: Candidate,
}

impl Search {
    pub fn run(surroundings: Surroundings) -> Self {
        Self::run_for(surroundings, None)
    }

    /// Chooses anew, among libraries for the same CUDA, in view of what the process has loaded since.
    pub fn again(&self) -> Self {
        Self::run_for(self.surroundings.clone(), self.survey.cuda)
    }

    fn run_for(surroundings: Surroundings, cuda: Option<u32>) -> Self {
        let (installations, unreadable_jars) = surroundings.installations();
        let offers = offers(&installations, &surroundings.disabled);
        let loaded = (surroundings.loaded)();
        let survey = Survey { cuda, findings: Vec::new(), unreadable_jars };
        let mut search = Self { survey, surroundings, installations, chosen: Vec::new(), files: Vec::new() };

        // The first usable library fixes the CUDA version. A stray runtime speeds nothing up, so it has the last say.
        let (runtimes, others): (Vec<_>, Vec<_>) = offers.iter().partition(|it| it.component == Component::Runtime);
        let first = others.into_iter().chain(runtimes).find(|offer| search.judge(offer, &loaded).is_ok());
        search.survey.cuda = cuda.or(first.and_then(|offer| search.cuda_of(offer)));

        for component in Component::ALL {
            search.choose(component, &offers, &loaded);
        }
        search
    }

    /// Extracts what a chosen component needs, and gives the files in the order in which to load them.
    pub fn prepare(&self, component: Component) -> Result<Vec<LibraryFile>, Reason> {
        let Some(offer) = self.chosen.iter().find(|offer| offer.component == component) else { return Ok(Vec::new()) };
        // The process may have loaded more since the survey.
        self.load_order(offer, &(self.surroundings.loaded)(), true)
    }

    fn choose(&mut self, component: Component, offers: &[Offer], loaded: &[PathBuf]) {
        let disabled = self.surroundings.disabled.contains(&component);
        let mut finding = Finding { component, disabled, chosen: None, rejected: Vec::new() };
        for offer in offers.iter().filter(|offer| offer.component == component) {
            let verdict = match &finding.chosen {
                Some(chosen) => self.check_fit(offer).and(Err(Reason::Superseded { chosen: chosen.path.clone() })),
                None => self.judge(offer, loaded),
            };
            match verdict {
                Ok(files) => {
                    finding.chosen = Some(offer.candidate.clone());
                    self.chosen.push(offer.clone());
                    self.files.extend(files);
                }
                Err(reason) => finding.rejected.push((offer.candidate.clone(), reason)),
            }
        }
        self.survey.findings.push(finding);
    }

    fn judge(&self, offer: &Offer, loaded: &[PathBuf]) -> Result<Vec<LibraryFile>, Reason> {
        self.check_fit(offer)?;
        self.load_order(offer, loaded, false)
    }

    fn check_fit(&self, offer: &Offer) -> Result<(), Reason> {
        let majors = offer.component.majors();
        if !majors.contains(&offer.candidate.version.major()) {
            return Err(Reason::UnsupportedVersion { oldest: *majors.start(), newest: *majors.end() });
        }
        let found = self.cuda_of(offer).ok_or(Reason::NoCublas)?;
        if let Some(machine) = &self.surroundings.machine {
            machine.check(offer.component, &offer.candidate, found)?;
        }
        match self.survey.cuda {
            Some(chosen) if chosen != found => Err(Reason::OtherCuda { found, chosen }),
            _ => Ok(()),
        }
    }

    fn load_order(&self, offer: &Offer, loaded: &[PathBuf], extract: bool) -> Result<Vec<LibraryFile>, Reason> {
        let resolver = Resolver {
            installation: &self.installations[offer.installation],
            chosen: &self.files,
            loaded,
            #[cfg(windows)]
            loader_folders: &self.surroundings.loader_folders(),
            cuda: self.cuda_of(offer).ok_or(Reason::NoCublas)?,
            extract,
        };
        resolver.load_order(&offer.file)
    }

    /// A library that does not tell its CUDA version is taken to match the cuBLAS beside it, or else the others.
    fn cuda_of(&self, offer: &Offer) -> Option<u32> {
        let files = self.installations[offer.installation].files.iter();
        let beside = files.filter(|file| file.name.stem == "cublasLt" && file.folder() == offer.file.folder());
        let majors: Vec<_> = beside.map(|file| file.name.version.major()).collect();
        let presumed = self.survey.cuda.filter(|cuda| majors.is_empty() || majors.contains(cuda));
        offer.candidate.cuda.as_ref().map(Version::major).or(presumed).or(majors.into_iter().max())
    }
}

/// Every copy of every enabled component, in search order and, within a folder, newest first.
fn offers(installations: &[Installation], disabled: &[Component]) -> Vec<Offer> {
    let (mut offers, mut seen) = (Vec::new(), HashSet::new());
    for (index, installation) in installations.iter().enumerate() {
        for folder in installation.files.chunk_by(|file, next| file.folder() == next.folder()) {
            let mut files: Vec<_> = folder.iter().collect();
            // Of the names of one file, the shortest is the one that others import.
            files.sort_by_key(|file| (Reverse(file.name.version.major()), file.name.version.parts().len()));
            for file in files {
                let component = Component::ALL.into_iter().find(|component| component.key() == file.name.stem);
                let Some(component) = component.filter(|component| !disabled.contains(component)) else { continue };
                if seen.insert(real_path(&file.path)) {
                    let candidate = identify(component, file, installation.origin);
                    offers.push(Offer { component, installation: index, file: file.clone(), candidate });
                }
            }
        }
    }
    offers
}
