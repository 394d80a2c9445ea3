//! ND4J's switches and thresholds. They tune the stock library's threads and logs, so here they are only remembered.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use crate::cuda::search::{self, Component};
use crate::error::Result;
use crate::jni::declare::natives;
use crate::jni::pointer::{Pointer, pointer_classes};

pointer_classes! {
    Environment = "@/Nd4jCuda$Environment", ();
}

static VERBOSE: AtomicBool = AtomicBool::new(false);
static DEBUG: AtomicBool = AtomicBool::new(false);
static PROFILING: AtomicBool = AtomicBool::new(false);
static DETECTING_LEAKS: AtomicBool = AtomicBool::new(false);
static HELPERS_ALLOWED: AtomicBool = AtomicBool::new(true);
static TAD_THRESHOLD: AtomicI32 = AtomicI32::new(1);
static ELEMENT_THRESHOLD: AtomicI32 = AtomicI32::new(1024);
static THREADS: AtomicI32 = AtomicI32::new(1);
static MASTER_THREADS: AtomicI32 = AtomicI32::new(1);

macro_rules! remember {
    ($setting:ident, $value:expr) => {{
        $setting.store($value, Relaxed);
        Ok(())
    }};
}

natives! { NATIVES:
    Exception {
        fn ELEMENT_THRESHOLD() -> f64 = Ok(ELEMENT_THRESHOLD.load(Relaxed).into());
        fn TAD_THRESHOLD() -> f64 = Ok(TAD_THRESHOLD.load(Relaxed).into());
        fn setElementThreshold(value: i32) = remember!(ELEMENT_THRESHOLD, value);
        fn setTADThreshold(value: i32) = remember!(TAD_THRESHOLD, value);
        fn enableDebugMode(value: bool) = remember!(DEBUG, value);
        fn enableVerboseMode(value: bool) = remember!(VERBOSE, value);
        fn setOmpNumThreads(value: i32) = remember!(THREADS, value);
        fn ompGetMaxThreads() -> i32 = Ok(THREADS.load(Relaxed));
        fn ompGetNumThreads() -> i32 = Ok(THREADS.load(Relaxed));
        fn setOmpMinThreads(_: i32) = Ok(());
        fn setGridLimit(_: i32) = Ok(());
        fn setVedaDeviceLibFolder(_: String) = Ok(());
        fn isExperimentalEnabled() -> bool = Ok(false);
        // These describe the instruction sets of a CPU backend's build.
        fn binaryLevel() -> i32 = Ok(0);
        fn optimalLevel() -> i32 = Ok(0);
        fn isMinimalRequirementsMet() -> bool = Ok(true);
        fn isOptimalRequirementsMet() -> bool = Ok(true);
        fn isBlasVersionMatches(_: i32, _: i32, _: i32) -> bool = Ok(true);
    }
}

natives! { ENVIRONMENT:
    Exception {
        fn getInstance() -> Pointer<Environment> = Ok(Pointer::to(&VERBOSE));
        fn isCPU() -> bool = Ok(false);
        fn blasMajorVersion() -> i32 = cublas_version(0);
        fn blasMinorVersion() -> i32 = cublas_version(1);
        fn blasPatchVersion() -> i32 = cublas_version(2);
        fn isVerbose() -> bool = Ok(VERBOSE.load(Relaxed));
        fn setVerbose(value: bool) = remember!(VERBOSE, value);
        fn isDebug() -> bool = Ok(DEBUG.load(Relaxed));
        fn setDebug(value: bool) = remember!(DEBUG, value);
        fn isDebugAndVerbose() -> bool = Ok(DEBUG.load(Relaxed) && VERBOSE.load(Relaxed));
        fn isProfiling() -> bool = Ok(PROFILING.load(Relaxed));
        fn setProfiling(value: bool) = remember!(PROFILING, value);
        fn isDetectingLeaks() -> bool = Ok(DETECTING_LEAKS.load(Relaxed));
        fn setLeaksDetector(value: bool) = remember!(DETECTING_LEAKS, value);
        fn helpersAllowed() -> bool = Ok(HELPERS_ALLOWED.load(Relaxed));
        fn allowHelpers(value: bool) = remember!(HELPERS_ALLOWED, value);
        fn tadThreshold() -> i32 = Ok(TAD_THRESHOLD.load(Relaxed));
        fn setTadThreshold(value: i32) = remember!(TAD_THRESHOLD, value);
        fn elementwiseThreshold() -> i32 = Ok(ELEMENT_THRESHOLD.load(Relaxed));
        fn setElementwiseThreshold(value: i32) = remember!(ELEMENT_THRESHOLD, value);
        fn maxThreads() -> i32 = Ok(THREADS.load(Relaxed));
        fn setMaxThreads(value: i32) = remember!(THREADS, value);
        fn maxMasterThreads() -> i32 = Ok(MASTER_THREADS.load(Relaxed));
        fn setMaxMasterThreads(value: i32) = remember!(MASTER_THREADS, value);
    }
}

/// One part of the version of the cuBLAS that was found, or 0 if none was.
fn cublas_version(part: usize) -> Result<i32> {
    let finding = search::survey().findings.iter().find(|finding| finding.component == Component::Cublas);
    let version = finding.and_then(|finding| finding.chosen.as_ref()).map(|chosen| chosen.version.to_string());
    Ok(version.and_then(|version| version.split('.').nth(part)?.parse().ok()).unwrap_or(0))
}
