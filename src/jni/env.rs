//! The few JNI calls that we make.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::slice;

use jni_sys::{JNI_ABORT, JNIEnv, JNINativeInterface__1_6, JNINativeMethod, jclass, jfieldID, jobject, jvalue};

use crate::device::copy_on_host;
use crate::error::{Error, Result};

/// The calling thread's JNI environment. It exists only during a call from the JVM.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

/// A reference that the JVM gave us during this call, or a global one. It may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object(jobject);

/// A class that stays loaded.
#[derive(Clone, Copy)]
pub struct Class(jclass);

/// A `long` field.
#[derive(Clone, Copy)]
pub struct Field(jfieldID);

// SAFETY: a global reference is valid on every thread.
unsafe impl Send for Class {}
// SAFETY: as above.
unsafe impl Sync for Class {}
// SAFETY: a field's ID is valid on every thread while its class is loaded, and we hold the class.
unsafe impl Send for Field {}
// SAFETY: as above.
unsafe impl Sync for Field {}

impl Object {
    pub const NULL: Self = Self(null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// Calls a JNI function. The wrappers below give it an environment and references that are live, by their types.
macro_rules! jni {
    ($env:expr, $function:ident $(, $argument:expr)*) => {
        ($env.functions().$function)($env.0 $(, $argument)*)
    };
}

impl Env {
    /// # Safety
    /// `raw` must be this thread's environment, and the result must not outlive the JVM's call.
    pub unsafe fn new(raw: *mut JNIEnv) -> Self {
        Self(raw)
    }

    fn functions(&self) -> &JNINativeInterface__1_6 {
        // SAFETY: an environment points to its table of functions.
        unsafe { &(**self.0).v1_6 }
    }

    pub fn has_exception(self) -> bool {
        // SAFETY: the environment is live.
        unsafe { jni!(self, ExceptionCheck) }
    }

    /// `None` in place of a Java exception.
    fn unless_thrown<T>(self, result: T) -> Option<T> {
        if !self.has_exception() {
            return Some(result);
        }
        // SAFETY: the environment is live.
        unsafe { jni!(self, ExceptionClear) };
        None
    }

    /// Leaves any exception pending, so that Java sees the real cause.
    fn non_null(self, object: jobject, what: &str) -> Result<Object> {
        if object.is_null() {
            Err(Error::Internal(format!("the JVM could not provide {what}")))
        } else {
            Ok(Object(object))
        }
    }

    /// Finds and initialises a class, by its name with slashes.
    pub fn class(self, name: &CStr) -> Result<Class> {
        // SAFETY: the name is a C string.
        let local = self.non_null(unsafe { jni!(self, FindClass, name.as_ptr()) }, &name.to_string_lossy())?;
        // SAFETY: the reference is live.
        Ok(Class(unsafe { jni!(self, NewGlobalRef, local.0) }))
    }

    /// Whether a class can be found and initialised.
    pub fn has_class(self, name: &CStr) -> bool {
        // SAFETY: the name is a C string.
        self.unless_thrown(unsafe { jni!(self, FindClass, name.as_ptr()) }).is_some()
    }

    /// Loads a class without initialising it, which could load other native libraries. `None` if there is none.
    pub fn class_in(self, loader: Object, name: &str) -> Option<Class> {
        let arguments =
            [jvalue { l: self.string(&name.replace('/', ".")).ok()?.0 }, jvalue { z: false }, jvalue { l: loader.0 }];
        let signature = c"(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
        // SAFETY: the arguments match the signature, and the result is a live reference.
        unsafe {
            let local = self.call_static(c"java/lang/Class", c"forName", signature, &arguments)?;
            Some(Class(jni!(self, NewGlobalRef, local.0)))
        }
    }

    /// The class loaders that may see ND4J and our jar: that of `class`, and this thread's.
    pub fn loaders(self, class: Class) -> Vec<Object> {
        // SAFETY: the method takes no arguments.
        let thread = unsafe { self.call_static(c"java/lang/Thread", c"currentThread", c"()Ljava/lang/Thread;", &[]) };
        let own = self.loader_from(Object(class.0), c"getClassLoader");
        own.into_iter().chain(thread.and_then(|thread| self.loader_from(thread, c"getContextClassLoader"))).collect()
    }

    fn loader_from(self, object: Object, getter: &CStr) -> Option<Object> {
        // SAFETY: the object is live, and the method takes no arguments.
        unsafe {
            let class = jni!(self, GetObjectClass, object.0);
            let method = jni!(self, GetMethodID, class, getter.as_ptr(), c"()Ljava/lang/ClassLoader;".as_ptr());
            let method = self.unless_thrown(method)?;
            self.unless_thrown(Object(jni!(self, CallObjectMethodA, object.0, method, null())))
        }
    }

    /// # Safety
    /// `arguments` must match `signature`, which must return an object.
    unsafe fn call_static(self, class: &CStr, name: &CStr, signature: &CStr, arguments: &[jvalue]) -> Option<Object> {
        // SAFETY: the names are C strings, and the caller vouches for the rest.
        unsafe {
            let class = self.unless_thrown(jni!(self, FindClass, class.as_ptr()))?;
            let method = self.unless_thrown(jni!(self, GetStaticMethodID, class, name.as_ptr(), signature.as_ptr()))?;
            self.unless_thrown(Object(jni!(self, CallStaticObjectMethodA, class, method, arguments.as_ptr())))
        }
    }

    pub fn system_property(self, name: &str) -> Option<String> {
        let (name, signature) = (jvalue { l: self.string(name).ok()?.0 }, c"(Ljava/lang/String;)Ljava/lang/String;");
        // SAFETY: the argument matches the signature, whose result is a string or null.
        unsafe { self.text(self.call_static(c"java/lang/System", c"getProperty", signature, &[name])?) }
    }

    /// Returns false if the class has no such native.
    ///
    /// # Safety
    /// `function` must take and return what `descriptor` says.
    pub unsafe fn register(self, class: Class, name: &CStr, descriptor: &CStr, function: *mut c_void) -> bool {
        let (name, signature) = (name.as_ptr().cast_mut(), descriptor.as_ptr().cast_mut());
        // SAFETY: the JVM only reads the strings, and the caller vouches for the function.
        unsafe { jni!(self, RegisterNatives, class.0, &JNINativeMethod { name, signature, fnPtr: function }, 1) };
        self.unless_thrown(()).is_some()
    }

    pub fn string(self, text: &str) -> Result<Object> {
        let units: Vec<u16> = text.encode_utf16().collect();
        // SAFETY: the buffer has the stated length.
        self.non_null(unsafe { jni!(self, NewString, units.as_ptr(), units.len() as i32) }, "a string")
    }

    /// # Safety
    /// `string` must be a Java string or null.
    pub unsafe fn text(self, string: Object) -> Option<String> {
        // SAFETY: it is a string, and the buffer has its length.
        (!string.is_null()).then(|| unsafe {
            let length = jni!(self, GetStringLength, string.0);
            let mut units = vec![0; length as usize];
            jni!(self, GetStringRegion, string.0, 0, length, units.as_mut_ptr());
            String::from_utf16_lossy(&units)
        })
    }

    pub fn throw(self, message: &str) {
        let Ok(message) = self.string(message) else { return };
        // SAFETY: the class and its constructor are part of every JVM. If they cannot be had, an error is pending.
        unsafe {
            let class = jni!(self, FindClass, c"java/lang/RuntimeException".as_ptr());
            if class.is_null() {
                return;
            }
            let constructor = jni!(self, GetMethodID, class, c"<init>".as_ptr(), c"(Ljava/lang/String;)V".as_ptr());
            let exception = jni!(self, NewObjectA, class, constructor, &jvalue { l: message.0 });
            if !exception.is_null() {
                jni!(self, Throw, exception);
            }
        }
    }

    /// An instance whose constructor has not run.
    pub fn allocate(self, class: Class) -> Result<Object> {
        // SAFETY: the class is loaded.
        self.non_null(unsafe { jni!(self, AllocObject, class.0) }, "an object")
    }

    pub fn long_field(self, class: Class, name: &CStr) -> Result<Field> {
        // SAFETY: the class is loaded, and the names are C strings.
        let field = unsafe { jni!(self, GetFieldID, class.0, name.as_ptr(), c"J".as_ptr()) };
        if field.is_null() { Err(Error::Internal(format!("there is no field {name:?}"))) } else { Ok(Field(field)) }
    }

    /// # Safety
    /// `object` must have the field.
    pub unsafe fn get_long(self, object: Object, field: Field) -> i64 {
        // SAFETY: passed on to the caller.
        unsafe { jni!(self, GetLongField, object.0, field.0) }
    }

    /// # Safety
    /// `object` must have the field.
    pub unsafe fn set_long(self, object: Object, field: Field, value: i64) {
        // SAFETY: passed on to the caller.
        unsafe { jni!(self, SetLongField, object.0, field.0, value) }
    }

    pub fn longs(self, values: &[i64]) -> Result<Object> {
        let length = i32::try_from(values.len()).map_err(|error| Error::Internal(error.to_string()))?;
        // SAFETY: the new array has the length that is copied into it.
        unsafe {
            let array = self.non_null(jni!(self, NewLongArray, length), "an array")?;
            jni!(self, SetLongArrayRegion, array.0, 0, length, values.as_ptr());
            Ok(array)
        }
    }

    /// Reads the first elements. If there are too few, an exception is left pending.
    ///
    /// # Safety
    /// `array` must be a Java `long[]`.
    pub unsafe fn get_longs(self, array: Object, target: &mut [i64]) {
        // SAFETY: passed on to the caller. The JVM checks the range.
        unsafe { jni!(self, GetLongArrayRegion, array.0, 0, target.len() as i32, target.as_mut_ptr()) }
    }

    /// Copies bytes from `offset` on, and returns false if there are too few. The JVM's own copy of a region moves an
    /// element at a time, at half the speed.
    ///
    /// # Safety
    /// `array` must be a Java `float[]`.
    pub unsafe fn copy_floats(self, array: Object, offset: usize, target: &mut [u8]) -> bool {
        // SAFETY: the range is checked, and nothing waits for Java while the array is pinned.
        unsafe {
            if offset + target.len() > jni!(self, GetArrayLength, array.0) as usize * size_of::<f32>() {
                return false;
            }
            let elements = jni!(self, GetPrimitiveArrayCritical, array.0, null_mut());
            if elements.is_null() {
                return false;
            }
            copy_on_host(target, slice::from_raw_parts(elements.cast::<u8>().add(offset), target.len()));
            jni!(self, ReleasePrimitiveArrayCritical, array.0, elements, JNI_ABORT);
        }
        true
    }

    /// Calls `System.gc()`.
    pub fn collect_garbage(self) {
        // SAFETY: the class and its method are part of every JVM, and the reference is ours to delete.
        unsafe {
            let Some(class) = self.unless_thrown(jni!(self, FindClass, c"java/lang/System".as_ptr())) else { return };
            let method = jni!(self, GetStaticMethodID, class, c"gc".as_ptr(), c"()V".as_ptr());
            jni!(self, CallStaticVoidMethodA, class, method, null());
            self.unless_thrown(());
            jni!(self, DeleteLocalRef, class);
        }
    }

    /// Sets the first element. If there is none, an exception is left pending.
    ///
    /// # Safety
    /// `array` must be a Java `int[]`.
    pub unsafe fn set_first_int(self, array: Object, value: i32) {
        // SAFETY: passed on to the caller. The JVM checks the range.
        unsafe { jni!(self, SetIntArrayRegion, array.0, 0, 1, &value) }
    }
}
