//! Function tables for C libraries whose functions return a status.

/// Declares a table of a library's functions. Each becomes an unsafe method that turns its status into a `Result`,
/// by way of the table's own `explain(name, status)`. `as "symbol"` gives a versioned symbol.
macro_rules! bind {
    ($(#[$meta:meta])* $visibility:vis struct $table:ident {
        $(fn $name:ident $(as $symbol:literal)? ($($argument:ident: $type:ty),* $(,)?);)*
    }) => {
        $(#[$meta])*
        #[allow(non_snake_case)]
        $visibility struct $table {
            $($name: unsafe extern "system" fn($($type),*) -> i32,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            /// Resolves every function, or gives the first symbol that is missing.
            fn bind(library: &'static libloading::Library) -> std::result::Result<Self, &'static str> {
                Ok(Self {$($name: {
                    let symbol = [$($symbol,)? stringify!($name)][0];
                    // SAFETY: the declared signature is the library's documented one, and the library stays loaded.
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
}

pub(super) use bind;
