//! What we ask of the JVM itself: classes and system properties.

use jni::errors::Result;
use jni::objects::{JClass, JClassLoader, JString, JThread};
use jni::refs::Global;
use jni::strings::JNIString;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};

use super::env::Class;

type Loader = Global<JClassLoader<'static>>;

/// Room for the local references of one step.
pub const FRAME: usize = 8;

/// Finds and initialises a class, by its name with slashes.
pub fn class(env: &mut Env, name: &str) -> Result<Class> {
    env.with_local_frame(FRAME, |env| {
        let class = env.find_class(JNIString::new(name))?;
        env.new_global_ref(class)
    })
}

/// Whether a class can be found and initialised.
pub fn has_class(env: &Env, name: &str) -> bool {
    or_none(env, |env| class(env, name)).is_some()
}

/// Loads a class without initialising it, which could load other native libraries. `None` if no loader has it.
pub fn class_in(env: &Env, loaders: &[Loader], name: &str) -> Option<Class> {
    loaders.iter().find_map(|loader| {
        or_none(env, |env| {
            let name = env.new_string(name.replace('/', "."))?;
            let class = JClass::for_name_with_loader(env, name, false, loader)?;
            env.new_global_ref(class)
        })
    })
}

/// The class loaders that may see ND4J and our jar: that of `class`, and this thread's.
pub fn loaders(env: &mut Env, class: &Class) -> Result<[Loader; 2]> {
    let own = class.get_class_loader(env)?;
    let threads = JThread::current_thread(env)?.get_context_class_loader(env)?;
    Ok([env.new_global_ref(own)?, env.new_global_ref(threads)?])
}

pub fn system_property(env: &Env, name: &str) -> Option<String> {
    or_none(env, |env| {
        let (name, signature) = (env.new_string(name)?, jni_sig!("(Ljava/lang/String;)Ljava/lang/String;"));
        let arguments = [JValue::Object(&name)];
        let value =
            env.call_static_method(jni_str!("java/lang/System"), jni_str!("getProperty"), signature, &arguments)?;
        env.cast_local::<JString>(value.l()?)?.try_to_string(env)
    })
}

/// Runs a step that may fail, and leaves neither an exception nor local references behind.
pub fn or_none<T>(env: &Env, step: impl FnOnce(&mut Env) -> Result<T>) -> Option<T> {
    env.with_local_frame(FRAME, step).inspect_err(|_| env.exception_clear()).ok()
}

/// The same, from code that has no `Env`. It is also `None` on a thread that the JVM does not know, and while an
/// exception is on its way to Java, which forbids other calls.
pub fn call_java<T>(step: impl FnOnce(&mut Env) -> Result<T>) -> Option<T> {
    let run = |env: &mut Env| Result::Ok(if env.exception_check() { None } else { or_none(env, step) });
    JavaVM::singleton().and_then(|vm| vm.with_top_local_frame(run)).ok()?
}
