//! Takes the place of bytedeco's `jnicudart`, `jnicublas`, `jnicusparse` and `jnicusolver`.
//!
//! Their natives live in `jnind4jcuda`, with all other state. So this library only makes Java load that one.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use jni_sys::{JNI_ERR, JNI_OK, JNI_VERSION_1_6, JNIEnv, JavaVM, jint};

/// `Nd4jCuda` since 1.0.0-M2, and before.
const BINDINGS: [&CStr; 2] = [c"org/nd4j/linalg/jcublas/bindings/Nd4jCuda", c"org/nd4j/nativeblas/Nd4jCuda"];

/// Initialises `Nd4jCuda`, whose static initialiser loads `jnind4jcuda`.
///
/// # Safety
/// Only the JVM may call this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut JavaVM, _reserved: *mut c_void) -> jint {
    // SAFETY: the JVM passes a live VM on an attached thread, and every reference used here is a local one.
    unsafe {
        let mut env = null_mut();
        if ((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_6) != JNI_OK {
            return JNI_ERR;
        }
        let env = env.cast::<JNIEnv>();
        let jni = &(**env).v1_2;
        let missing_class = (jni.FindClass)(env, c"java/lang/NoClassDefFoundError".as_ptr());
        for name in BINDINGS {
            if !(jni.FindClass)(env, name.as_ptr()).is_null() {
                break;
            }
            let error = (jni.ExceptionOccurred)(env);
            (jni.ExceptionClear)(env);
            // Any other error is the reason why the real library did not load, and must reach the user.
            if !(jni.IsInstanceOf)(env, error, missing_class) {
                (jni.Throw)(env, error);
                break;
            }
        }
    }
    JNI_VERSION_1_6
}
