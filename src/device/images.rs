//! The compiled kernels, embedded in the library: a compressed fatbin for each module and architecture.

use std::{fmt, slice};

use ruzstd::decoding::FrameDecoder;

use crate::error::{Error, Result};

include!(concat!(env!("OUT_DIR"), "/images.rs"));

const OLDEST_CAPABILITY: u32 = 50;
/// The kernels' compiler knows no GPU after this one, nor Thor. Only PTX can serve those.
const NEWEST_CAPABILITY: u32 = 121;
const THOR: u32 = 110;
/// The GPUs of Jetson boards, which run only machine code of their own.
const JETSON: [u32; 5] = [53, 62, 72, 87, 101];
/// A driver compiles no PTX from a CUDA later than its own, and ours is from 12.9.
const OLDEST_DRIVER_FOR_PTX: i32 = 12_090;

/// The code that a GPU will run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Machine(u32),
    /// The driver must compile it first.
    Ptx(u32),
}

/// The forms in which a build holds each module. Compute capabilities are given as 10 * major + minor.
pub struct Build<'a> {
    machine_code: &'a [u32],
    ptx: Option<u32>,
}

pub const BUILD: Build = Build { machine_code: ARCHITECTURES, ptx: PTX_ARCHITECTURE };

impl Build<'_> {
    /// The code for a GPU, or the cause and the cure if there is none. PTX serves every GPU from its own on.
    pub fn fit(&self, capability: u32, driver_version: i32) -> Result<Fit> {
        if let Some(built) = self.machine_code.iter().copied().filter(|&built| runs_on(built, capability)).max() {
            return Ok(Fit::Machine(built));
        }
        let why = match self.ptx.filter(|&built| built <= capability) {
            Some(built) if driver_version >= OLDEST_DRIVER_FOR_PTX => return Ok(Fit::Ptx(built)),
            Some(_) => {
                "needs this library's PTX, which the driver is too old to compile. Update it to 575 or later".into()
            }
            None if capability < OLDEST_CAPABILITY => "is too old: 5.0 or later is needed".into(),
            None if capability == THOR || capability > NEWEST_CAPABILITY => format!(
                "is newer than every image in this build ({self}). Use a release, which has PTX for later GPUs, or \
                 build with ND4J_RS_ARCHS=all"
            ),
            None => format!("has no image in this build ({self}). Build with ND4J_RS_ARCHS={capability}"),
        };
        Err(Error::Unavailable(format!("compute capability {} {why}.", dotted(capability))))
    }
}

/// Machine code runs on its own generation from its minor version on.
fn runs_on(built: u32, capability: u32) -> bool {
    let involves_jetson = JETSON.contains(&built) || JETSON.contains(&capability);
    built == capability || (!involves_jetson && built / 10 == capability / 10 && built < capability)
}

/// A compute capability as NVIDIA writes it: 8.6.
pub fn dotted(capability: u32) -> String {
    format!("{}.{}", capability / 10, capability % 10)
}

impl fmt::Display for Build<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let machine_code = self.machine_code.iter().map(|built| format!("sm_{built}"));
        let forms: Vec<_> = machine_code.chain(self.ptx.map(|built| format!("PTX from sm_{built} on"))).collect();
        formatter.pad(&forms.join(", "))
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Machine(built) => write!(formatter, "machine code for sm_{built}"),
            Self::Ptx(built) => write!(formatter, "PTX for sm_{built}, which the driver must compile"),
        }
    }
}

/// A module's fatbin, in words for their alignment.
pub(super) fn unpack(module: &str, fit: Fit) -> Result<Vec<u64>> {
    let image = IMAGES.iter().find(|&&(name, form, _)| name == module && form == fit);
    let (.., frame) = image.ok_or_else(|| Error::Internal(format!("the kernel module {module} has no {fit}")))?;
    let damaged = || Error::Unavailable(format!("this library's file is damaged: {module} cannot be unpacked"));
    let mut decoder = FrameDecoder::new();
    decoder.init(*frame).map_err(|_| damaged())?;
    let size = decoder.content_size() as usize;
    let mut words = vec![0u64; size.div_ceil(size_of::<u64>())];
    // SAFETY: the words hold this many bytes, and any bytes make valid words.
    let bytes = unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), size) };
    decoder.decode_all(frame, bytes).map_err(|_| damaged())?;
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOME: Build = Build { machine_code: &[50, 70, 72, 80, 86, 120], ptx: Some(120) };

    fn refusal(capability: u32, driver_version: i32) -> String {
        SOME.fit(capability, driver_version).unwrap_err().to_string()
    }

    #[test]
    fn every_image_unpacks_to_a_whole_fatbin() {
        for &(module, fit, _) in IMAGES {
            let words = unpack(module, fit).unwrap();
            // The header has a magic number, and then the size of what follows it.
            assert_eq!((words[0] as u32, words[1] as usize), (0xba55_ed50, size_of_val(&words[2..])), "{module}");
        }
    }

    #[test]
    fn machine_code_fits_later_cards_of_its_generation_only() {
        assert_eq!(SOME.fit(89, 12_000).unwrap(), Fit::Machine(86));
        assert_eq!(
            refusal(90, 13_000),
            "compute capability 9.0 has no image in this build (sm_50, sm_70, sm_72, sm_80, sm_86, sm_120, PTX from \
             sm_120 on). Build with ND4J_RS_ARCHS=90."
        );
    }

    #[test]
    fn a_jetson_shares_no_image_with_other_cards() {
        assert_eq!(SOME.fit(72, 12_000).unwrap(), Fit::Machine(72));
        assert_eq!(SOME.fit(75, 12_000).unwrap(), Fit::Machine(70));
        assert!(refusal(87, 12_000).ends_with("Build with ND4J_RS_ARCHS=87."));
    }

    #[test]
    fn ptx_needs_a_driver_that_can_compile_it() {
        assert_eq!(SOME.fit(130, 12_090).unwrap(), Fit::Ptx(120));
        assert!(refusal(130, 12_080).ends_with("Update it to 575 or later."));
    }
}
