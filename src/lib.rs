//! A drop-in replacement for `jnind4jcuda`, the native CUDA library under ND4J and Deeplearning4j.
//!
//! The layers, from the top: `jni`, `doctor`, `ops`, `compute`, `array`, `device`, `cuda`. Imports point
//! down that list. `docs/architecture.md` gives the reasons for the design.

mod abi;
mod array;
mod compute;
mod cuda;
mod device;
pub mod doctor;
mod error;
mod jni;
mod ops;
mod queue;
mod settings;
