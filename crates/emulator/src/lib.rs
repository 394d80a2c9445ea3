//! A stand-in for `libcuda` that runs this project's kernels on the host, and is as strict as a GPU.
//!
//! `docs/emulator.md` says what it checks and how to set it up.

mod api;
mod declarations;
mod fatbin;
mod fibers;
mod kernels;
mod machine;
mod memcheck;
mod memory;
mod pages;
mod settings;
mod status;
mod stream;
mod vendor;

pub use api::*;
pub use declarations::{Access, DECLARATION_MARKER, Mode, Parameters};
