//! A drop-in replacement for `jnind4jcuda`, the native CUDA library under ND4J and Deeplearning4j.
//!
//! The layers, from the top: [`jni`], [`doctor`], [`ops`], [`compute`], [`array`], [`device`], [`cuda`]. Imports point
//! down that list. `docs/architecture.md` gives the reasons for the design.

pub mod array;
pub mod compute;
pub mod cuda;
pub mod device;
pub mod doctor;
pub mod error;
pub mod jni;
pub mod ops;
pub mod settings;
