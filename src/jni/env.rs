//! The JNI environment, and the few calls that every op makes.
//!
//! Those go straight to the JVM: a training step makes thousands, most of which read one field, and the `jni` crate
//! would check for an exception before each. All others go through that crate, by way of [`Env::checked`].

use std::ops::Range;

use jni::errors::Error as JniError;
use jni::objects::{JClass, JFieldID, JThrowable};
use jni::refs::{Global, Reference};
use jni::sys::{JNI_ABORT, JNIEnv, JNINativeInterface__1_6, jobject};
use jni::{AttachGuard, jni_str};

use crate::ensure;
use crate::error::{Error, Result};

/// The calling thread's JNI environment. Only the JVM makes one, as the first argument of a native.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

/// An argument or the result of the running native. It may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object(pub(super) jobject);

/// A class that stays loaded.
pub type Class = Global<JClass<'static>>;

impl Object {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// Calls a JNI function.
macro_rules! raw_call {
    ($env:expr, $function:ident $(, $argument:expr)*) => {
        ($env.functions().$function)($env.0 $(, $argument)*)
    };
}

impl Env {
    /// For `JNI_OnLoad`, which is not given one.
    pub fn of(env: &jni::Env) -> Self {
        Self(env.get_raw())
    }

    /// Lends `body` the `jni` crate's view of this environment. Local references last until the native returns.
    pub fn checked<T>(self, body: impl FnOnce(&mut jni::Env) -> jni::errors::Result<T>) -> Result<T> {
        // SAFETY: this is the thread's own environment, and the guard ends before the JVM's call does.
        let mut guard = unsafe { AttachGuard::from_unowned(self.0) };
        let env = guard.borrow_env_mut();
        body(env).map_err(|error| {
            // The crate catches what loading a class throws. Java should see that, as it is the real cause.
            if let JniError::NoClassDefFound { cause: Some(cause), .. }
            | JniError::LinkageError { cause: Some(cause), .. } = &error
            {
                let cause: &JThrowable = cause;
                // A successful throw is reported as an error too.
                _ = env.throw(cause);
            }
            Error::Internal(format!("a call to the JVM failed: {error}"))
        })
    }

    pub fn throw(self, message: &str) {
        let message = jni::strings::JNIString::new(message);
        // A successful throw is reported as an error too.
        _ = self.checked(|env| env.throw_new(jni_str!("java/lang/RuntimeException"), message));
    }

    fn functions(&self) -> &JNINativeInterface__1_6 {
        // SAFETY: an environment points to its table of functions.
        unsafe { &(**self.0).v1_6 }
    }

    pub fn has_exception(self) -> bool {
        // SAFETY: the environment is live.
        unsafe { raw_call!(self, ExceptionCheck) }
    }

    /// An instance whose constructor has not run. On failure, an exception is left pending.
    pub fn allocate(self, class: &Class) -> Result<Object> {
        // SAFETY: the class is loaded.
        let object = Object(unsafe { raw_call!(self, AllocObject, class.as_raw()) });
        if object.is_null() { Err(Error::Internal("the JVM could not make an object".into())) } else { Ok(object) }
    }

    /// # Safety
    /// `object` must have the field, and it must be a `long`.
    pub unsafe fn get_long(self, object: Object, field: JFieldID) -> i64 {
        // SAFETY: passed on to the caller.
        unsafe { raw_call!(self, GetLongField, object.0, field.into_raw()) }
    }

    /// # Safety
    /// `object` must have the field, and it must be a `long`.
    pub unsafe fn set_long(self, object: Object, field: JFieldID, value: i64) {
        // SAFETY: passed on to the caller.
        unsafe { raw_call!(self, SetLongField, object.0, field.into_raw(), value) }
    }

    /// Reads the first elements. If there are too few, an exception is left pending.
    ///
    /// # Safety
    /// `array` must be a Java `long[]`.
    pub unsafe fn get_longs(self, array: Object, target: &mut [i64]) {
        // SAFETY: passed on to the caller. The JVM checks the range.
        unsafe { raw_call!(self, GetLongArrayRegion, array.0, 0, target.len() as i32, target.as_mut_ptr()) }
    }

    /// Lends `body` some of an array's bytes. The collector waits meanwhile, so `body` must not wait for Java.
    ///
    /// # Safety
    /// `array` must be a Java array of primitives that are `width` bytes long.
    pub unsafe fn with_pinned(
        self,
        array: Object,
        width: usize,
        range: Range<usize>,
        is_written: bool,
        body: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        // SAFETY: passed on to the caller. The range is checked, and the array is released before anything else.
        unsafe {
            let bytes = raw_call!(self, GetArrayLength, array.0) as usize * width;
            ensure!(range.end <= bytes, "cannot access {} bytes of a Java array of {bytes}", range.end);
            let start = raw_call!(self, GetPrimitiveArrayCritical, array.0, std::ptr::null_mut());
            if start.is_null() {
                return Err(Error::OutOfMemory("the JVM could not lend an array".into()));
            }
            body(std::slice::from_raw_parts_mut(start.cast::<u8>().add(range.start), range.len()));
            raw_call!(self, ReleasePrimitiveArrayCritical, array.0, start, if is_written { 0 } else { JNI_ABORT });
        }
        Ok(())
    }
}
