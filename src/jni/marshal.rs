//! Converts between Java's values and ours. Each type also gives its part of the native's JNI descriptor.

use jni::objects::{JByteArray, JClass, JClassLoader, JIntArray, JLongArray, JObject, JString};
use jni::strings::JNIStr;
use jni::{JValue, jni_sig, jni_str};

use super::env::{Class, Env, Object};
use crate::device::copy_on_host;
use crate::error::Result;
use crate::{ensure, invalid};

pub trait Described {
    fn descriptor() -> String;
}

pub trait FromJava: Described + Sized {
    type Raw: Copy;

    /// # Safety
    /// `raw` must be an argument of the type in the descriptor, with the meaning that ND4J gives it.
    unsafe fn from_java(env: Env, raw: Self::Raw) -> Result<Self>;
}

pub trait ToJava: Described {
    type Raw;
    /// What a native that failed returns.
    const FAILED: Self::Raw;

    fn to_java(self, env: Env) -> Result<Self::Raw>;
}

macro_rules! described {
    ($($type:ty = $descriptor:literal),*) => {$(
        impl Described for $type {
            fn descriptor() -> String {
                $descriptor.to_owned()
            }
        }
    )*};
}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl FromJava for $type {
            type Raw = Self;

            unsafe fn from_java(_: Env, raw: Self) -> Result<Self> {
                Ok(raw)
            }
        }

        impl ToJava for $type {
            type Raw = Self;
            const FAILED: Self = 0 as Self;

            fn to_java(self, _: Env) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

/// A Java `char`.
pub type Char = u16;

/// The result of a native that returns 1 for success and 0 for failure.
pub struct Done;

/// The result of a native that returns 0 for success and 1 for failure.
pub struct Status;

/// An `int[]` for one result.
pub struct IntCell(Env, Object);

/// A `long[]` to be read.
pub struct LongArray(Env, Object);

/// An array of any primitive type, which Java passes as an `Object`.
pub struct PrimitiveArray(Env, Object);

/// A `java.lang.Runnable`.
pub struct Runnable(Env, Object);

/// A `java.lang.ClassLoader`.
pub struct ClassLoader(Env, Object);

/// A `java.lang.Class`.
pub struct JavaClass(Env, Object);

/// An `org.slf4j.Logger`.
pub struct Logger(Object);

described!(JavaClass = "Ljava/lang/Class;", Logger = "Lorg/slf4j/Logger;");
described!(Runnable = "Ljava/lang/Runnable;", ClassLoader = "Ljava/lang/ClassLoader;", Vec<u8> = "[B");
described!(i32 = "I", i64 = "J", f32 = "F", f64 = "D", Char = "C", bool = "Z", () = "V", Done = "I", Status = "I");
described!(String = "Ljava/lang/String;", IntCell = "[I", LongArray = "[J", Vec<i64> = "[J");
described!(PrimitiveArray = "Ljava/lang/Object;");
primitives!(i32, i64, f32, f64, Char);

impl FromJava for bool {
    type Raw = u8;

    unsafe fn from_java(_: Env, raw: u8) -> Result<Self> {
        Ok(raw != 0)
    }
}

macro_rules! simple_results {
    ($($type:ty as $raw:ty: $convert:expr, else $failed:expr;)*) => {$(
        impl ToJava for $type {
            type Raw = $raw;
            const FAILED: $raw = $failed;

            fn to_java(self, env: Env) -> Result<$raw> {
                let convert: fn(Self, Env) -> Result<$raw> = $convert;
                convert(self, env)
            }
        }
    )*};
}

simple_results! {
    () as (): |_, _| Ok(()), else ();
    bool as u8: |value, _| Ok(value.into()), else 0;
    Done as i32: |_, _| Ok(1), else 0;
    Status as i32: |_, _| Ok(0), else 1;
    String as Object: |text, env| env.checked(|env| Ok(Object(env.new_string(text)?.into_raw()))), else Object::NULL;
    Vec<u8> as Object: |bytes, env| env.checked(|env| Ok(Object(env.byte_array_from_slice(&bytes)?.into_raw()))),
        else Object::NULL;
    Vec<i64> as Object: |values, env| env.checked(|env| long_array(env, &values)), else Object::NULL;
}

fn long_array(env: &mut jni::Env, values: &[i64]) -> jni::errors::Result<Object> {
    let array = JLongArray::new(env, values.len())?;
    array.set_region(env, 0, values)?;
    Ok(Object(array.into_raw()))
}

impl FromJava for String {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        ensure!(!raw.is_null(), "a string argument is null");
        // SAFETY: the descriptor makes it a string.
        env.checked(|env| unsafe { JString::from_raw(env, raw.0) }.try_to_string(env))
    }
}

impl FromJava for Vec<u8> {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        ensure!(!raw.is_null(), "an array argument is null");
        // SAFETY: the descriptor makes it a `byte[]`.
        env.checked(|env| env.convert_byte_array(unsafe { JByteArray::from_raw(env, raw.0) }))
    }
}

impl FromJava for ClassLoader {
    type Raw = Object;

    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        Ok(Self(env, raw))
    }
}

impl ClassLoader {
    pub fn define(self, class_file: &[u8]) -> Result<()> {
        let Self(env, loader) = self;
        env.checked(|env| {
            // SAFETY: the descriptor makes it a class loader.
            let loader = unsafe { JClassLoader::from_raw(env, loader.0) };
            env.define_class(None::<&JNIStr>, loader, class_file).map(drop)
        })
    }
}

impl FromJava for Logger {
    type Raw = Object;

    unsafe fn from_java(_: Env, raw: Object) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl JavaClass {
    pub fn keep(self) -> Result<Class> {
        // SAFETY: the descriptor makes it a class.
        self.0.checked(|env| env.new_global_ref(unsafe { JClass::from_raw(env, self.1.0) }))
    }

    /// Replaces the static field `log`, even if it is final.
    pub fn set_logger(self, logger: Logger) -> Result<()> {
        self.0.checked(|env| {
            // SAFETY: the descriptors make them a class and an object.
            let (class, logger) = unsafe { (JClass::from_raw(env, self.1.0), JObject::from_raw(env, logger.0.0)) };
            env.set_static_field(&class, jni_str!("log"), jni_sig!("Lorg/slf4j/Logger;"), JValue::Object(&logger))
        })
    }
}

macro_rules! non_null_objects {
    ($($type:ty),*) => {$(
        impl FromJava for $type {
            type Raw = Object;

            unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
                if raw.is_null() { Err(invalid!("an argument is null")) } else { Ok(Self(env, raw)) }
            }
        }
    )*};
}

non_null_objects!(IntCell, JavaClass, LongArray, PrimitiveArray, Runnable);

impl Runnable {
    /// What it throws stays pending, for the native's caller.
    pub fn run(self) -> Result<()> {
        self.0.checked(|env| {
            // SAFETY: the descriptor makes it an object.
            let task = unsafe { JObject::from_raw(env, self.1.0) };
            env.call_method(&task, jni_str!("run"), jni_sig!("()V"), &[])?.v()
        })
    }
}

impl IntCell {
    pub fn set(self, value: i32) -> Result<()> {
        let Self(env, array) = self;
        // SAFETY: the descriptor makes it an `int[]`.
        env.checked(|env| unsafe { JIntArray::from_raw(env, array.0) }.set_region(env, 0, &[value]))
    }
}

impl LongArray {
    /// Lends `body` a copy of the first elements.
    pub fn with_first<T>(self, length: i32, body: impl FnOnce(&[i64]) -> Result<T>) -> Result<T> {
        let (mut few, mut many, length) = ([0; 128], Vec::new(), length.max(0) as usize);
        let words = few.get_mut(..length).unwrap_or_else(|| {
            many.resize(length, 0);
            &mut many
        });
        // SAFETY: the descriptor makes it a `long[]`.
        unsafe { self.0.get_longs(self.1, words) };
        ensure!(!self.0.has_exception(), "an array is shorter than {length}");
        body(words)
    }
}

/// These pin the array, since the JVM's own copy of a region moves an element at a time, at half the speed.
impl PrimitiveArray {
    /// Fills `target` with the array's bytes from `offset` on.
    ///
    /// # Safety
    /// It must be an array of primitives that are `width` bytes long.
    pub unsafe fn read(&self, width: usize, offset: usize, target: &mut [u8]) -> Result<()> {
        let range = offset..offset + target.len();
        // SAFETY: passed on to the caller.
        unsafe { self.0.with_pinned(self.1, width, range, false, |source| copy_on_host(target, source)) }
    }

    /// Replaces the array's first bytes.
    ///
    /// # Safety
    /// As for [`PrimitiveArray::read`].
    pub unsafe fn set_start(&self, width: usize, source: &[u8]) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.0.with_pinned(self.1, width, 0..source.len(), true, |target| copy_on_host(target, source)) }
    }
}
