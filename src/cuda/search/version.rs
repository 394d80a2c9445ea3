//! Dotted version numbers, of which often only the start is known.

use std::fmt;

/// At least one number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<u32>);

impl Version {
    pub(super) fn new(major: u32, rest: &[u32]) -> Self {
        Self([&[major], rest].concat())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>().map(Self)
    }

    pub fn major(&self) -> u32 {
        self.0[0]
    }

    pub fn parts(&self) -> &[u32] {
        &self.0
    }

    /// `None` if too little is known to tell: 12 may or may not be at least 12.8.
    pub(super) fn is_at_least(&self, least: &[u32]) -> Option<bool> {
        let undecided = self.0.len() < least.len() && least.starts_with(&self.0);
        (!undecided).then(|| self.parts() >= least)
    }

    /// Takes `other` if it agrees with this version and says more.
    pub(super) fn refined(self, other: Option<Self>) -> Self {
        other.filter(|other| other.0.starts_with(&self.0)).unwrap_or(self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}
