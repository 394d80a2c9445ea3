//! How far this thread's FLOAT products and convolutions may round.
//!
//! A primitive asks when it records its work, so work that waits in the queue keeps the precision that it was asked in.

use std::cell::Cell;
use std::sync::{Once, OnceLock};

use crate::error::Result;
pub use crate::settings::Precision;
use crate::{device, settings};

thread_local! {
    static CHOSEN: Cell<Option<Precision>> = const { Cell::new(None) };
}

static VIRTUAL_CHOICE: OnceLock<fn() -> Option<Precision>> = OnceLock::new();

/// Sets how to get the choice of a virtual thread, which moves between system threads and shares them with others.
pub fn set_virtual_choice(ask: fn() -> Option<Precision>) {
    VIRTUAL_CHOICE.get_or_init(|| ask);
}

/// This thread's own choice, or else the setting. On a card without tensor cores it is always float32.
pub fn current() -> Result<Precision> {
    static WARNING: Once = Once::new();
    let wanted = CHOSEN.get().or_else(|| VIRTUAL_CHOICE.get()?()).unwrap_or(settings::get()?.precision);
    let device = device::current()?;
    if wanted == Precision::Float32 || device.has_tensor_cores() {
        return Ok(wanted);
    }
    WARNING.call_once(|| {
        tracing::warn!("{} runs in float32: {} needs compute capability 8.0 or later.", device.name, wanted.name());
    });
    Ok(Precision::Float32)
}

/// Makes this thread's choice, and returns the one before. `None` follows the setting.
pub fn choose(precision: Option<Precision>) -> Option<Precision> {
    CHOSEN.replace(precision)
}

/// Runs `body` in float32, for work that rounding would spoil.
pub fn in_float32<T>(body: impl FnOnce() -> T) -> T {
    /// A panic is caught further up, and the thread lives on.
    struct Restore(Option<Precision>);
    impl Drop for Restore {
        fn drop(&mut self) {
            choose(self.0);
        }
    }
    let _restore = Restore(choose(Some(Precision::Float32)));
    body()
}
