//! The libraries that we look for, and the files that each is made of.

use std::fmt;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Runtime,
    Cublas,
    Cudnn,
    Cusolver,
}

/// The starts of the names of every NVIDIA library that a component can need.
const NVIDIA_STEMS: &[&str] = &["cudart", "cublas", "cudnn", "cusolver", "cusparse", "nvJitLink", "nvrtc"];

pub(super) fn is_nvidia(stem: &str) -> bool {
    NVIDIA_STEMS.iter().any(|start| stem.starts_with(start))
}

/// Whether two libraries are released together, and so work only with the copy from their own folder.
pub(super) fn are_one_release(stem: &str, other: &str) -> bool {
    NVIDIA_STEMS.iter().any(|start| stem.starts_with(start) && other.starts_with(start))
}

/// The parts that cuDNN opens by name. It aborts the process if one is missing.
pub(super) fn cudnn_parts(major: u32) -> &'static [&'static str] {
    match major {
        8 => &[
            "cudnn_ops_infer",
            "cudnn_ops_train",
            "cudnn_cnn_infer",
            "cudnn_cnn_train",
            "cudnn_adv_infer",
            "cudnn_adv_train",
        ],
        _ => &[
            "cudnn_graph",
            "cudnn_ops",
            "cudnn_cnn",
            "cudnn_adv",
            "cudnn_heuristic",
            "cudnn_engines_precompiled",
            "cudnn_engines_runtime_compiled",
        ],
    }
}

impl Component {
    /// Each comes after those that it can depend on.
    pub const ALL: [Self; 4] = [Self::Runtime, Self::Cublas, Self::Cudnn, Self::Cusolver];

    /// The name in settings, and the stem of the library's file name.
    pub fn key(self) -> &'static str {
        match self {
            Self::Runtime => "cudart",
            Self::Cublas => "cublas",
            Self::Cudnn => "cudnn",
            Self::Cusolver => "cusolver",
        }
    }

    /// The major versions whose interface our bindings match.
    pub(super) fn majors(self) -> RangeInclusive<u32> {
        match self {
            Self::Runtime | Self::Cublas => 11..=13,
            Self::Cudnn => 8..=9,
            Self::Cusolver => 11..=12,
        }
    }

    /// The name of the pip package, without a `_cu12` suffix.
    pub(super) fn pip_package(self) -> &'static str {
        match self {
            Self::Runtime => "nvidia_cuda_runtime",
            Self::Cublas => "nvidia_cublas",
            Self::Cudnn => "nvidia_cudnn",
            Self::Cusolver => "nvidia_cusolver",
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Runtime => "CUDA runtime",
            Self::Cublas => "cuBLAS",
            Self::Cudnn => "cuDNN",
            Self::Cusolver => "cuSOLVER",
        })
    }
}
