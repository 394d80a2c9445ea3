//! Function tables for C libraries whose functions return a status.
//!
//! The types and constants are cudarc's, which are generated from NVIDIA's headers. Its functions are never called:
//! they open libraries by fixed names, panic if one is missing, and return a status as a closed enum, which makes any
//! status of a later release undefined behaviour. They serve only to check our declarations at compile time.

use std::ptr::null_mut;

/// An opaque handle of NVIDIA's. `T` is the C struct that it points to, so that two kinds cannot be swapped.
#[repr(transparent)]
pub struct Handle<T>(*mut T);

// SAFETY: we never dereference a handle, and NVIDIA's libraries accept one on any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// For other CUDA code in the process.
    pub fn address(self) -> usize {
        self.0 as usize
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(null_mut())
    }
}

/// Says that a parameter which NVIDIA's header declares as `C` may be declared as `Self`: both are passed alike.
pub(super) trait PassedAs<C> {}

impl<T> PassedAs<T> for T {}
impl<T> PassedAs<*mut T> for Handle<T> {}
impl<T> PassedAs<*mut *mut T> for *mut Handle<T> {}
impl<T> PassedAs<*mut *const *mut T> for *mut *const Handle<T> {}
// Addresses are integers, since most of them are not the host's to dereference.
impl<T> PassedAs<*const T> for u64 {}
impl<T> PassedAs<*mut T> for u64 {}
impl<T> PassedAs<*mut *mut T> for *mut u64 {}

/// Declares a table of a library's functions. Each becomes an unsafe method that turns its status into a `Result`,
/// by way of the table's own `explain(name, status)`. `as symbol` gives a versioned symbol.
///
/// A declaration compiles only if it matches that symbol's in the module `sys`, which must be in scope.
macro_rules! bind {
    ($visibility:vis struct $table:ident -> $status:ty {
        $(fn $name:ident $(as $symbol:ident)? ($($argument:ident: $type:ty),* $(,)?);)*
    }) => {
        #[allow(non_snake_case)]
        $visibility struct $table {
            $($name: unsafe extern "system" fn($($type),*) -> i32,)*
        }

        $(
            #[allow(non_camel_case_types)]
            const _: () = {
                const fn check<$($argument),*>(_: unsafe fn($($argument),*) -> $status)
                where
                    $($type: $crate::cuda::bind::PassedAs<$argument>),*
                {
                }
                check(bind!(@declared $($symbol)? $name))
            };
        )*

        #[allow(non_snake_case, dead_code, clippy::too_many_arguments)]
        impl $table {
            /// Resolves every function, or gives the first symbol that is missing.
            fn bind(library: &'static libloading::Library) -> std::result::Result<Self, &'static str> {
                Ok(Self {$($name: {
                    let symbol = [$(stringify!($symbol),)? stringify!($name)][0];
                    // SAFETY: the signature has been checked against NVIDIA's header, and the library stays loaded.
                    *unsafe { library.get(symbol) }.map_err(|_| symbol)?
                },)*})
            }

            $(
                /// # Safety
                /// The arguments must meet NVIDIA's documented contract for this function.
                pub unsafe fn $name(&self, $($argument: $type),*) -> $crate::error::Result<()> {
                    // SAFETY: passed on to the caller.
                    match unsafe { (self.$name)($($argument),*) } {
                        0 => Ok(()),
                        status => Err(self.explain(stringify!($name), status)),
                    }
                }
            )*
        }
    };
    (@declared $symbol:ident $($name:ident)?) => {
        sys::$symbol
    };
}

pub(super) use bind;

/// The name of the one among some variants of a status enum that has this code.
macro_rules! status_name {
    ($code:expr, $status:ty: $($variant:ident),* $(,)?) => {
        match $code {
            $(code if code == <$status>::$variant as i32 => stringify!($variant),)*
            _ => "an internal error",
        }
    };
}

pub(super) use status_name;
