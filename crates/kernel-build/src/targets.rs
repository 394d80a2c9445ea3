//! Which GPUs to compile for.

use anyhow::{Context, Result};

use crate::project::setting;

/// Machine code runs on its own major version from its own minor version up, so these cover every desktop and server
/// GPU from Maxwell to Blackwell. Turing (75) and consumer Ampere (86) are scheduled unlike their elders.
const RELEASED: [u32; 9] = [50, 60, 70, 75, 80, 86, 90, 100, 120];

/// Arm machines have no GPU before Volta. Jetson's Xavier (72) and Orin (87) run only their own machine code.
const RELEASED_ON_ARM: [u32; 9] = [70, 72, 75, 80, 86, 87, 90, 100, 120];

/// PTX serves only GPUs at or above its own version. Hopper's also reaches sm_110, which this NVRTC does not know.
const PTX: u32 = 90;

const KNOWN_TO_NVRTC: [u32; 19] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121];

/// Compute capabilities, as 10 * major + minor.
#[derive(Debug, PartialEq, Eq)]
pub struct Targets {
    pub machine_code: Vec<u32>,
    pub ptx: Option<u32>,
}

impl Targets {
    /// Reads `ND4J_RS_ARCHS`. The default is the two GPUs that tests emulate: without tensor cores, and with them.
    pub fn from_environment() -> Result<Self> {
        Self::parse(setting("ND4J_RS_ARCHS").as_deref().unwrap_or("50,80"))
    }

    fn parse(list: &str) -> Result<Self> {
        if list == "all" {
            let is_arm = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|processor| processor == "aarch64");
            return Ok(Self { machine_code: if is_arm { RELEASED_ON_ARM } else { RELEASED }.into(), ptx: Some(PTX) });
        }
        let architecture = |item: &str| {
            item.trim().parse().ok().filter(|number| KNOWN_TO_NVRTC.contains(number) || *number > PTX).with_context(
                || {
                    format!(
                        "ND4J_RS_ARCHS: `{item}` is no architecture. Give `all`, or a comma list of {KNOWN_TO_NVRTC:?} \
                     and later ones."
                    )
                },
            )
        };
        let wanted = list.split(',').map(architecture).collect::<Result<Vec<_>>>()?;
        let (mut machine_code, later): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|number| KNOWN_TO_NVRTC.contains(number));
        machine_code.sort_unstable();
        machine_code.dedup();
        Ok(Self { machine_code, ptx: (!later.is_empty()).then_some(PTX) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_sorted_and_bad_items_are_named() {
        assert_eq!(Targets::parse("90, 50,90").unwrap(), Targets { machine_code: vec![50, 90], ptx: None });
        assert_eq!(Targets::parse("all").unwrap().ptx, Some(PTX));
        assert!(Targets::parse("50,sm_90").unwrap_err().to_string().contains("`sm_90`"));
        assert!(Targets::parse("35").is_err());
    }

    #[test]
    fn a_gpu_that_nvrtc_does_not_know_gets_ptx() {
        assert_eq!(Targets::parse("80,110").unwrap(), Targets { machine_code: vec![80], ptx: Some(PTX) });
    }
}
