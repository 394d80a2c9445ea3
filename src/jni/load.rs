//! What happens when the JVM loads the library.

use std::ffi::c_void;

use jni::strings::JNIString;
use jni::sys::{self, JNI_ERR, JNI_VERSION_1_6, jint};
use jni::{JavaVM, NativeMethod};

use super::collector;
use super::declare::Native;
use super::env::{Class, Env};
use super::guard::{Report, guard};
use super::natives::{CLASSES, recordings};
use super::pointer::{self, BINDINGS, PointerClass, Void};
use super::{jvm, logging};
use crate::cuda::search;
use crate::device::pressure;
use crate::error::{Error, Result};
use crate::settings;

const OURS: &str = "nd4jrs/Native";

/// The package of `Nd4jCuda` since 1.0.0-M2, and before.
const PACKAGES: [&str; 2] = ["org/nd4j/linalg/jcublas/bindings", "org/nd4j/nativeblas"];

/// Older versions keep their buffers in Java. The jar's backend checks versions by name.
const SINCE_BETA7: &str = "org/nd4j/nativeblas/OpaqueDataBuffer";

/// Reads the settings and registers the natives. It does not touch the driver.
///
/// # Safety
/// Only the JVM may call this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut sys::JavaVM, _reserved: *mut c_void) -> jint {
    pressure::set_collector(collector::collect);
    let load = |env: &mut jni::Env| {
        configure(env);
        let env = Env::of(env);
        guard(env, "JNI_OnLoad", Report::Exception, || register_all(env));
        jni::errors::Result::Ok(JNI_VERSION_1_6)
    };
    // SAFETY: the JVM passes itself.
    unsafe { JavaVM::from_raw(vm) }.with_top_local_frame(load).unwrap_or(JNI_ERR)
}

/// A setting that is not valid is reported when the devices start, where Java expects a failure.
fn configure(env: &jni::Env) {
    _ = settings::load(&|name| jvm::system_property(env, name));
    logging::start();
    search::extend_class_path(&jvm::system_property(env, "java.class.path").unwrap_or_default());
}

/// Registering also takes over the natives of a stock `jnicudart` or `jnicublas` that is already loaded.
fn register_all(env: Env) -> Result<()> {
    // The doctor runs without JavaCPP.
    let is_alone = env.checked(|env| Ok(jvm::has_class(env, OURS) && !jvm::has_class(env, Void::CLASS)))?;
    let anchor = env.checked(|env| jvm::class(env, if is_alone { OURS } else { Void::CLASS }))?;
    if !is_alone {
        pointer::prepare(env)?;
    }
    let loaders = env.checked(|env| jvm::loaders(env, &anchor))?;
    let find = |name: &str| env.checked(|env| Ok(jvm::class_in(env, &loaders, name))).ok().flatten();
    if find("org/nd4j/nativeblas/NativeOps").is_some() && find(SINCE_BETA7).is_none() {
        return Err(Error::Unsupported("ND4J 1.0.0-beta6 or older (use 1.0.0-beta7 or later)".into()));
    }
    if let Some(class) = find(collector::GARBAGE) {
        collector::set_garbage_class(class);
    }
    if let Some(class) = find(recordings::CLASS) {
        recordings::set_class(class);
    }
    for &(name, tables) in CLASSES {
        let packages = if name.contains(BINDINGS) { &PACKAGES[..] } else { &PACKAGES[..1] };
        for package in packages {
            let Some(class) = find(&name.replace(BINDINGS, package)) else { continue };
            if name.contains(BINDINGS) {
                pointer::set_bindings_package(package);
            }
            tables.iter().copied().flatten().try_for_each(|native| register(env, &class, package, native))?;
            // The class keeps its loader alive, and so this library, whose threads must not outlive its code.
            std::mem::forget(class);
        }
    }
    Ok(())
}

fn register(env: Env, class: &Class, package: &str, native: &Native) -> Result<()> {
    let descriptor = (native.descriptor)().replace(BINDINGS, package);
    let (name, signature) = (JNIString::new(native.name), JNIString::new(&descriptor));
    // SAFETY: the function and its descriptor are made from the same types.
    let register = |env: &mut jni::Env| unsafe {
        env.register_native_methods(class, &[NativeMethod::from_raw_parts(&name, &signature, (native.function)())])
    };
    env.checked(|env| match env.with_local_frame(jvm::FRAME, register) {
        Err(jni::errors::Error::NoSuchMethod(_)) => {
            tracing::debug!("this version of ND4J has no native {}{descriptor}", native.name);
            Ok(())
        }
        other => other,
    })
}
