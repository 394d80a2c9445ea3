//! NVIDIA's compiler libraries, from its wheels on PyPI, so that a build needs no CUDA toolkit.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::cache::{Cache, Key};

pub struct Wheel {
    pub requirement: &'static str,
    library: &'static str,
}

// 12.9 is the only release that spans sm_50 to sm_120.
pub const NVRTC: Wheel =
    Wheel { requirement: "nvidia-cuda-nvrtc-cu12==12.9.86", library: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12" };
pub const NVFATBIN: Wheel =
    Wheel { requirement: "nvidia-nvfatbin-cu12==12.9.82", library: "nvidia/nvfatbin/lib/libnvfatbin.so.12" };

impl Wheel {
    /// Loads the wheel's library for good, after fetching it if the cache lacks it.
    pub fn load(&self, cache: &Cache) -> Result<&'static Library> {
        let requirement = self.requirement;
        let folder = cache.entry(&Key::of([requirement, std::env::consts::ARCH]), "wheel", |draft| {
            let pip = Command::new("python3")
                .args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", requirement, "--target"])
                .arg(draft)
                .output()
                .with_context(|| format!("cannot run python3, whose pip fetches {requirement}"))?;
            ensure!(pip.status.success(), "pip cannot fetch {requirement}:\n{}", String::from_utf8_lossy(&pip.stderr));
            Ok(())
        })?;
        let path = folder.join(self.library);
        // SAFETY: loading runs the initialisers of NVIDIA's library, which ask nothing of the caller.
        let library = unsafe { Library::new(&path) }.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Box::leak(Box::new(library)))
    }
}
