//! Turns a line of a table into a native.

use std::ffi::c_void;

pub struct Native {
    pub name: &'static str,
    pub descriptor: fn() -> String,
    pub function: fn() -> *mut c_void,
}

/// Declares a table of natives, in groups by how they report a failure (see `Report`):
///
/// ```text
/// natives! { NATIVES:
///     Exception {
///         fn dbSyncToPrimary(buffer: Handle<Buffer>) = buffer.with(|buffer| buffer.storage.sync_to_host());
///     }
/// }
/// ```
///
/// The body gives a `Result` of the return type. A parameter's type is one of `FromJava`, or one of three shorthands:
/// `Operand` takes a buffer and its two shape infos and gives a `Tensor`, and `List<K>` takes a pointer and a length
/// and gives a slice. `Receiver<K>`, in first place, is the object whose method the native is.
macro_rules! natives {
    ($table:ident: $($report:ident { $(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? = $body:expr;)* })*) => {
        pub static $table: &[$crate::jni::declare::Native] = &[$($(
            $crate::jni::declare::native!([$name $report ($($result)?) $body] [
                (raw_this _: $crate::jni::pointer::Receiver)
            ] [] $($parameters)*),
        )*)*];
    };
}
pub(super) use natives;

/// Takes the parameters one by one. The lists hold the raw arguments so far, and the steps that combine them.
macro_rules! native {
    ($head:tt [$ignored:tt] [] $name:ident: Receiver<$kind:ty> $(, $($rest:tt)*)?) => {
        $crate::jni::declare::native!($head [(raw_this $name: $crate::jni::pointer::Receiver<$kind>)] [] $($($rest)*)?)
    };
    ($head:tt [$($raw:tt)*] [$($step:tt)*] $name:ident: Operand $(, $($rest:tt)*)?) => {
        $crate::jni::declare::native!($head [
            $($raw)*
            (raw_buffer buffer: $crate::jni::handle::Handle<$crate::array::Buffer>)
            (raw_shape shape: $crate::jni::arrays::ShapePointer)
            (raw_token _: $crate::jni::pointer::Unused<$crate::jni::pointer::Longs>)
        ] [$($step)* let $name = shape.over(buffer)?.into_current_device()?;] $($($rest)*)?)
    };
    ($head:tt [$($raw:tt)*] [$($step:tt)*] $name:ident: List<$kind:ty> $(, $($rest:tt)*)?) => {
        $crate::jni::declare::native!($head [
            $($raw)* (raw_start start: $crate::jni::pointer::Pointer<$kind>) (raw_length length: i32)
        ] [
            $($step)*
            // SAFETY: ND4J passes the length of the list.
            let $name = unsafe { start.slice(length.into()) }?;
        ] $($($rest)*)?)
    };
    ($head:tt [$($raw:tt)*] $steps:tt $name:tt: $type:ty $(, $($rest:tt)*)?) => {
        $crate::jni::declare::native!($head [$($raw)* (raw $name: $type)] $steps $($($rest)*)?)
    };
    ([$name:ident $report:ident () $body:expr] $raws:tt $steps:tt) => {
        $crate::jni::declare::native!([$name $report (()) $body] $raws $steps)
    };
    ([$name:ident $report:ident ($result:ty) $body:expr] [$(($raw:ident $value:tt: $type:ty))*] [$($step:tt)*]) => {{
        #[allow(unused_imports)]
        use $crate::jni::marshal::{Described, FromJava, ToJava};
        use $crate::jni::env::Env;
        use $crate::jni::guard::{Report, guard};

        extern "system" fn entry(
            env: Env, $($raw: <$type as FromJava>::Raw),*
        ) -> <$result as ToJava>::Raw {
            let body = || {
                $(
                    // SAFETY: the JVM passes what the descriptor says, and that comes from the same type.
                    let $value = unsafe { <$type as FromJava>::from_java(env, $raw) }?;
                )*
                $($step)*
                let result: $crate::error::Result<$result> = $body;
                result?.to_java(env)
            };
            guard(env, stringify!($name), Report::$report, body).unwrap_or(<$result as ToJava>::FAILED)
        }

        $crate::jni::declare::Native {
            name: stringify!($name),
            descriptor: || ["(".into(), $(<$type>::descriptor(),)* ")".into(), <$result>::descriptor()].concat(),
            function: || entry as *mut std::ffi::c_void,
        }
    }};
}
pub(super) use native;
