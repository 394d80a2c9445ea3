//! Finds and binds the driver and NVIDIA's libraries, and says why one will not load.

mod bind;
pub mod cublas;
pub mod cudnn;
pub mod cusolver;
pub mod driver;
pub mod nvtx;
pub mod search;
mod vendor;

pub use driver::{Driver, driver};
pub use vendor::VendorLibrary;
