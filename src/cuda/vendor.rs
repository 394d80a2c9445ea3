//! What NVIDIA's optional libraries have in common.
//!
//! One can load and still not work on a GPU, as when it has no code for it. Its calls may be made long after the op
//! that recorded them, too late to take another route. So each handle is proved with a tiny call as it is made.

use super::Driver;
use super::driver::{Address, CuStream, query};
use super::search::Component;
use crate::error::Result;

pub trait VendorLibrary: 'static {
    const COMPONENT: Component;
    type Handle: Copy;

    /// Loads the library on first need. `None` if it is absent, disabled or unfit.
    fn get() -> Result<Option<&'static Self>>;

    /// Makes a handle that works on `stream`, and proves it. The handle is never destroyed.
    ///
    /// # Safety
    /// The stream's context must be current, and the stream must never be destroyed.
    unsafe fn open(&self, driver: &Driver, stream: CuStream) -> Result<Self::Handle>;
}

/// The side of the matrices in a proving call.
pub(super) const PROBE_SIDE: i32 = 8;
pub(super) const MATRIX_BYTES: usize = (PROBE_SIDE * PROBE_SIDE) as usize * size_of::<f32>();

/// Lends `call` this many zeroed arrays of device memory, each of `bytes`.
///
/// # Safety
/// The stream's context must be current, and `call` must queue its work on that stream.
pub(super) unsafe fn probe<const N: usize>(
    driver: &Driver,
    stream: CuStream,
    bytes: usize,
    call: impl FnOnce([Address; N]) -> Result<()>,
) -> Result<()> {
    // SAFETY: the memory is ours, and is freed only after the stream has finished with it.
    unsafe {
        let memory = query(|address| driver.cuMemAlloc(address, N * bytes))?;
        let arrays = std::array::from_fn(|index| memory + (index * bytes) as Address);
        let outcome = driver.cuMemsetD8Async(memory, 0, N * bytes, stream).and_then(|()| call(arrays));
        driver.cuStreamSynchronize(stream)?;
        outcome.and(driver.cuMemFree(memory))
    }
}
