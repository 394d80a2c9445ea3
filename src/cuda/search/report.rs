//! The result of a survey, as plain data and in words.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Component, Version};

#[derive(Clone, Debug)]
pub struct Survey {
    /// The major version of CUDA that all chosen libraries are built for.
    pub cuda: Option<u32>,
    /// One for each of [`Component::ALL`], in that order.
    pub findings: Vec<Finding>,
    /// Redist jars that could not be listed, each with the error.
    pub unreadable_jars: Vec<(PathBuf, String)>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub component: Component,
    pub disabled: bool,
    pub chosen: Option<Candidate>,
    /// In search order.
    pub rejected: Vec<(Candidate, Reason)>,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    /// For a library in a jar, the place that it is or would be extracted to.
    pub path: PathBuf,
    /// As much of the library's own version as names reveal.
    pub version: Version,
    /// The CUDA that it is built for, as far as names and imports reveal.
    pub cuda: Option<Version>,
    pub origin: Origin,
}

/// Where a library was found, in search order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Setting,
    RedistJar,
    Pip,
    Conda,
    Toolkit,
    System,
    /// A folder that is not searched, from which something else in the process has loaded the library.
    Process,
}

/// Why a library is not used. Each message reads on from the library's path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("cannot be read: {0}")]
    Unreadable(String),
    #[error("is truncated or damaged ({0}). Reinstall it")]
    Damaged(String),
    #[error("is built for {found}, but this process is {}", std::env::consts::ARCH)]
    WrongArchitecture { found: String },
    #[error("needs {name}, which is not beside it{}. Reinstall it, or set ND4J_RS_CUDA_PATH", only(.other_version))]
    MissingDependency { name: String, other_version: Option<PathBuf> },
    #[error("needs {path}, which {cause}")]
    BadDependency { path: PathBuf, cause: Box<Reason> },
    #[error("is shadowed by {by}, another library of that name that this process uses")]
    Shadowed { by: PathBuf },
    #[error("is not of a supported version ({oldest} to {newest})")]
    UnsupportedVersion { oldest: u32, newest: u32 },
    #[error("needs a driver for CUDA {cuda}, but this one supports {driver}. Update the driver")]
    TooNewForDriver { cuda: u32, driver: Version },
    #[error("is too old for sm_{capability}, whose machine code came with {needs}")]
    TooOldForGpu { capability: u32, needs: String },
    #[error("no longer supports sm_{capability}. Install a version before {dropped_in}")]
    TooNewForGpu { capability: u32, dropped_in: String },
    #[error("may be older than {needs}, which sm_{capability} needs. To use it, name its folder in ND4J_RS_CUDA_PATH")]
    UnknownVersion { capability: u32, needs: String },
    #[error("may not be built for a Jetson (sm_{capability}). To use it, name its folder in ND4J_RS_CUDA_PATH")]
    NotForJetson { capability: u32 },
    #[error("is built for CUDA {found}, but the libraries in use are for CUDA {chosen}")]
    OtherCuda { found: u32, chosen: u32 },
    #[error("needs cuBLAS, and no usable copy of that was found")]
    NoCublas,
    #[error("comes after {chosen} in the search order")]
    Superseded { chosen: PathBuf },
    #[error("cannot be extracted from {jar}: {cause}. Check that jar, or set org.bytedeco.javacpp.cachedir")]
    NotExtracted { jar: PathBuf, cause: String },
    #[error("does not load: {0}")]
    NotLoaded(String),
    #[error("lacks the function {0}")]
    MissingSymbol(&'static str),
}

impl Reason {
    /// Says that the fault is not in the library itself, but in this file that it needs.
    pub(super) fn in_dependency(self, path: &Path) -> Self {
        Self::BadDependency { path: path.to_owned(), cause: Box::new(self) }
    }

    pub(super) fn is_shadowed(&self) -> bool {
        match self {
            Self::BadDependency { cause, .. } => cause.is_shadowed(),
            other => matches!(other, Self::Shadowed { .. }),
        }
    }
}

impl From<object::Error> for Reason {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

fn only(other_version: &Option<PathBuf>) -> String {
    other_version.as_ref().map(|path| format!(" ({} is another version)", path.display())).unwrap_or_default()
}

impl Survey {
    pub fn finding(&self, component: Component) -> &Finding {
        &self.findings[component as usize]
    }
}

impl Finding {
    /// One line that says why nothing was chosen.
    pub fn why_absent(&self) -> String {
        if self.disabled {
            return "ND4J_RS_DISABLE names it.".into();
        }
        if self.rejected.is_empty() {
            return "it was not found. Install it, or set ND4J_RS_CUDA_PATH to its folder.".into();
        }
        self.rejected.iter().map(|(candidate, reason)| candidate.explain(reason)).collect::<Vec<_>>().join(" ")
    }
}

impl Candidate {
    /// A sentence that says why this library is not used.
    pub fn explain(&self, reason: &Reason) -> String {
        format!("{} {reason}.", self.path.display())
    }
}

/// The libraries chosen, for the start-up line: `cuBLAS 13.1.0.3 (pip), cuDNN 9.19.0.56 (pip)`.
impl fmt::Display for Survey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let describe = |finding: &Finding| {
            let chosen = finding.chosen.as_ref().filter(|_| finding.component != Component::Runtime)?;
            Some(format!("{} {} ({})", finding.component, chosen.version, chosen.origin))
        };
        let chosen: Vec<_> = self.findings.iter().filter_map(describe).collect();
        if chosen.is_empty() { formatter.pad("built-in kernels only") } else { formatter.pad(&chosen.join(", ")) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Setting => "ND4J_RS_CUDA_PATH",
            Self::RedistJar => "redist jar",
            Self::Pip => "pip",
            Self::Conda => "conda",
            Self::Toolkit => "CUDA toolkit",
            Self::System => "system",
            Self::Process => "already loaded",
        })
    }
}
