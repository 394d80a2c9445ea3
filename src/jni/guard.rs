//! The one guard around every native: no panic and no error gets past it, other than in the way that Java expects.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::env::Env;
use super::logging;
use crate::device;
use crate::error::{Error, Result};

/// How a native's Java callers learn of a failure.
#[derive(Clone, Copy)]
pub enum Report {
    /// They check `lastErrorCode` after the call.
    LastError,
    /// They check nothing.
    Exception,
    /// They take any error code for a lack of memory, and try again after a garbage collection.
    Retry,
    /// They cannot be told: an exception would end ND4J's deallocator thread. The next op reports a broken device.
    Log,
}

thread_local! {
    /// Apart from the message, so that the check after each op reads one word.
    static CODE: Cell<i32> = const { Cell::new(0) };
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn last_error_code() -> i32 {
    CODE.get()
}

/// Reading the message clears the code.
pub fn take_last_error() -> String {
    CODE.set(0);
    MESSAGE.with_borrow(String::clone)
}

/// Runs `body`, and reports its error or panic. `None` if there was one.
#[inline]
pub fn guard<T>(env: Env, name: &str, report: Report, body: impl FnOnce() -> Result<T>) -> Option<T> {
    let result = catch(body);
    logging::deliver_waiting();
    result.map_err(|error| tell_java(env, name, report, &error)).ok()
}

#[inline]
fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Err(Error::Internal(text.unwrap_or("a panic with no message").to_owned()))
    })
}

#[cold]
fn tell_java(env: Env, name: &str, report: Report, error: &Error) {
    let message = match error {
        Error::Within { .. } | Error::Unavailable(_) | Error::Unsupported(_) => error.to_string(),
        _ => format!("{name}: {error}"),
    };
    tracing::debug!("{name} failed: {message}");
    device::note_failure(error, &message);
    match (report, error.root()) {
        _ if env.has_exception() => {}
        (Report::Log, _) => {}
        (Report::LastError, _) | (Report::Retry, Error::OutOfMemory(_)) => {
            CODE.set(1);
            MESSAGE.set(message);
        }
        (Report::Exception | Report::Retry, _) => env.throw(&message),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = super::catch::<()>(|| panic!("index {} is out of bounds", 3)).unwrap_err();
        assert!(error.to_string().ends_with("please report it: index 3 is out of bounds"), "{error}");
    }
}
