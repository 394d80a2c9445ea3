//! Runs an op for its shapes alone. Arrays made meanwhile get no memory, and nothing is launched.

use std::cell::Cell;

thread_local! {
    static ACTIVE: Cell<bool> = const { Cell::new(false) };
}

pub fn is_active() -> bool {
    ACTIVE.get()
}

pub fn run<T>(body: impl FnOnce() -> T) -> T {
    with(true, body)
}

/// For real work that a dry run needs done, such as computing a value that decides a shape.
pub fn suspended<T>(body: impl FnOnce() -> T) -> T {
    with(false, body)
}

fn with<T>(is_active: bool, body: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            ACTIVE.set(self.0);
        }
    }
    let _restore = Restore(ACTIVE.replace(is_active));
    body()
}
