//! What happens when the JVM loads the library.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use jni_sys::{JNI_ERR, JNI_OK, JNI_VERSION_1_6, JavaVM, jint};

use super::declare::Native;
use super::env::{Class, Env, Object};
use super::guard::{Report, guard};
use super::natives::CLASSES;
use super::pointer::{self, BINDINGS};
use crate::cuda::search;
use crate::device::pressure;
use crate::error::{Error, Result};
use crate::settings;

/// The package of `Nd4jCuda` since 1.0.0-M2, and before.
const PACKAGES: [&str; 2] = ["org/nd4j/linalg/jcublas/bindings", "org/nd4j/nativeblas"];

/// Older versions hand shapes around in another class. The jar's backend checks versions by name.
const SINCE_M1: &str = "org/nd4j/nativeblas/OpaqueConstantShapeBuffer";

static VM: AtomicPtr<JavaVM> = AtomicPtr::new(null_mut());

/// `None` on a thread that the JVM does not know.
fn current_env() -> Option<Env> {
    let (vm, mut raw) = (VM.load(Relaxed), null_mut());
    // SAFETY: the JVM outlives the library, and a known thread runs our code only during a call from it.
    unsafe { (((**vm).v1_2.GetEnv)(vm, &mut raw, JNI_VERSION_1_6) == JNI_OK).then(|| Env::new(raw.cast())) }
}

/// Reads the settings and registers the natives. It does not touch the driver.
///
/// # Safety
/// Only the JVM may call this.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut JavaVM, _reserved: *mut c_void) -> jint {
    VM.store(vm, Relaxed);
    let Some(env) = current_env() else { return JNI_ERR };
    pressure::set_collector(|| current_env().map_or((), Env::collect_garbage));
    guard(env, "JNI_OnLoad", Report::Exception, || {
        configure(env);
        register_all(env)
    });
    JNI_VERSION_1_6
}

/// A setting that is not valid is reported when the devices start, where Java expects a failure.
fn configure(env: Env) {
    if let Ok(settings) = settings::load(&|name| env.system_property(name)) {
        let logger = tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(settings.log);
        // This fails only if a logger is set already.
        _ = logger.with_target(false).without_time().try_init();
    }
    search::extend_class_path(&env.system_property("java.class.path").unwrap_or_default());
}

/// Registering also takes over the natives of a stock `jnicudart` or `jnicublas` that is already loaded.
fn register_all(env: Env) -> Result<()> {
    // The doctor runs without JavaCPP.
    let is_alone = env.has_class(c"nd4jrs/Native") && !env.has_class(c"org/bytedeco/javacpp/Pointer");
    let loaders = env.loaders(if is_alone { env.class(c"nd4jrs/Native")? } else { pointer::prepare(env)? });
    let find = |name: &str| loaders.iter().find_map(|&loader: &Object| env.class_in(loader, name));
    if find("org/nd4j/nativeblas/NativeOps").is_some() && find(SINCE_M1).is_none() {
        return Err(Error::Unsupported("ND4J 1.0.0-beta7 or older (use 1.0.0-M2.1 or 1.0.0-M1.1)".into()));
    }
    for &(name, tables) in CLASSES {
        let packages = if name.contains(BINDINGS) { &PACKAGES[..] } else { &PACKAGES[..1] };
        for package in packages {
            let Some(class) = find(&name.replace(BINDINGS, package)) else { continue };
            if name.contains(BINDINGS) {
                pointer::set_bindings_package(package);
            }
            tables.iter().copied().flatten().try_for_each(|native| register(env, class, package, native))?;
        }
    }
    Ok(())
}

fn register(env: Env, class: Class, package: &str, native: &Native) -> Result<()> {
    let c_string = |text: &str| CString::new(text).map_err(|error| Error::Internal(error.to_string()));
    let descriptor = (native.descriptor)().replace(BINDINGS, package);
    // SAFETY: the function and its descriptor are made from the same types.
    if !unsafe { env.register(class, &c_string(native.name)?, &c_string(&descriptor)?, (native.function)()) } {
        tracing::debug!("this version of ND4J has no native {}{descriptor}", native.name);
    }
    Ok(())
}
