//! Whether the driver and every GPU can run a library without compiling its PTX, which takes minutes.

use super::{Candidate, Component, Origin, Reason, Version};

#[derive(Clone, Debug)]
pub struct Machine {
    /// The newest CUDA that the driver supports, as 1000 * major + 10 * minor.
    pub driver_version: i32,
    /// Of each GPU in use, as 10 * major + minor.
    pub capabilities: Vec<u32>,
}

/// The first versions that hold machine code for a generation of GPUs.
struct FirstSupport {
    cuda: &'static [u32],
    cublas: &'static [u32],
    cudnn: &'static [u32],
    cusolver: &'static [u32],
}

const HOPPER: FirstSupport = FirstSupport { cuda: &[11, 8], cublas: &[11, 11], cudnn: &[8, 6], cusolver: &[11, 4, 1] };
const BLACKWELL: FirstSupport =
    FirstSupport { cuda: &[12, 8], cublas: &[12, 8], cudnn: &[9, 7], cusolver: &[11, 7, 2] };
const THOR: FirstSupport = FirstSupport { cuda: &[13], cublas: &[13], cudnn: &[9, 12], cusolver: &[12] };

/// CUDA 13 and cuDNN 9.11 dropped the GPUs before this one.
const TURING: u32 = 75;

/// The GPUs of Jetson boards before Thor. Builds for Arm servers load on them, and then fail or crash.
const TEGRA: [u32; 4] = [53, 62, 72, 87];

impl Machine {
    /// `cuda` is the major version that the candidate is built for, or is taken to be.
    pub(super) fn check(&self, component: Component, candidate: &Candidate, cuda: u32) -> Result<(), Reason> {
        // A library runs on every driver of its major version, and on later ones.
        let driver = self.driver_version.unsigned_abs();
        if cuda > driver / 1000 {
            return Err(Reason::TooNewForDriver { cuda, driver: Version::new(driver / 1000, &[driver % 1000 / 10]) });
        }
        self.capabilities.iter().try_for_each(|&capability| {
            check_distribution(candidate, capability)?;
            check_not_dropped(component, candidate, cuda, capability)?;
            check_new_enough(component, candidate, capability)
        })
    }
}

fn check_distribution(candidate: &Candidate, capability: u32) -> Result<(), Reason> {
    let is_packaged = matches!(candidate.origin, Origin::RedistJar | Origin::Pip | Origin::Conda);
    if is_packaged && TEGRA.contains(&capability) { Err(Reason::NotForJetson { capability }) } else { Ok(()) }
}

fn check_not_dropped(component: Component, candidate: &Candidate, cuda: u32, capability: u32) -> Result<(), Reason> {
    let dropped_in = match component {
        _ if capability >= TURING => return Ok(()),
        _ if cuda >= 13 => "CUDA 13",
        Component::Cudnn if candidate.version.is_at_least(&[9, 11]) == Some(true) => "cuDNN 9.11",
        _ => return Ok(()),
    };
    Err(Reason::TooNewForGpu { capability, dropped_in: dropped_in.into() })
}

fn check_new_enough(component: Component, candidate: &Candidate, capability: u32) -> Result<(), Reason> {
    // Machine code runs on the later GPUs of the same major capability.
    let first = match capability / 10 {
        ..=8 => return Ok(()),
        9 => HOPPER,
        10 | 12 => BLACKWELL,
        11 => THOR,
        _ => return Err(Reason::TooOldForGpu { capability, needs: "a CUDA after 13".into() }),
    };
    let least = match component {
        Component::Runtime => first.cuda,
        Component::Cublas => first.cublas,
        Component::Cudnn => first.cudnn,
        Component::Cusolver => first.cusolver,
    };
    let by_version = candidate.version.is_at_least(least);
    let by_cuda = candidate.cuda.as_ref().and_then(|cuda| cuda.is_at_least(first.cuda));
    let cuda = format!("CUDA {}", Version::new(first.cuda[0], &first.cuda[1..]));
    let own = format!("{component} {}", Version::new(least[0], &least[1..]));
    match (by_version, by_cuda) {
        (_, Some(false)) => Err(Reason::TooOldForGpu { capability, needs: cuda }),
        (Some(false), _) => Err(Reason::TooOldForGpu { capability, needs: own }),
        (None, None) if candidate.origin != Origin::Setting => Err(Reason::UnknownVersion { capability, needs: own }),
        _ => Ok(()),
    }
}
