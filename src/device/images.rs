//! The compiled kernels, embedded in the library: a fatbin per module.

use crate::error::{Error, Result};

include!(concat!(env!("OUT_DIR"), "/images.rs"));

/// The code that a GPU will run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Machine(u32),
    /// The driver must compile it first.
    Ptx(u32),
}

pub fn fit(capability: u32) -> Option<Fit> {
    fit_among(capability, ARCHITECTURES, PTX_ARCHITECTURE)
}

/// Machine code runs on its own generation from its minor version on. PTX runs on everything later.
fn fit_among(capability: u32, machine: &[u32], ptx: Option<u32>) -> Option<Fit> {
    let best = machine.iter().copied().filter(|&built| built / 10 == capability / 10 && built <= capability).max();
    best.map(Fit::Machine).or(ptx.filter(|&built| built <= capability).map(Fit::Ptx))
}

pub(super) fn find(module: &str) -> Result<&'static [u8]> {
    let image = IMAGES.iter().find(|(name, _)| *name == module);
    image.map(|(_, image)| *image).ok_or_else(|| Error::Internal(format!("there is no kernel module {module}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machine_code_fits_later_cards_of_its_generation_only() {
        let fit = |capability| fit_among(capability, &[50, 80, 86, 120], Some(120));
        assert_eq!(fit(89), Some(Fit::Machine(86)));
        assert_eq!(fit(130), Some(Fit::Ptx(120)));
        assert_eq!((fit(90), fit(37)), (None, None));
    }
}
