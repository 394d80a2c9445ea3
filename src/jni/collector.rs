//! Runs the JVM's garbage collector for the allocator, and waits until what it found has been freed.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use jni::errors::Result;
use jni::sys::{JNI_OK, jint};
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};

use super::env::Class;
use super::jvm::or_none;
use super::young_collection;
use crate::device::counters::Counter;
use crate::device::pressure::{Collection, Urgency};

/// The jar's class that frees what has been collected. There is none if the library runs alone.
pub const GARBAGE: &str = "nd4jrs/Garbage";
static GARBAGE_CLASS: OnceLock<Class> = OnceLock::new();
/// How often a collection is forced before memory counts as having run out.
const MAX_FORCED: usize = 8;

pub fn set_garbage_class(class: Class) {
    GARBAGE_CLASS.get_or_init(|| class);
}

/// A thread of our own is attached to the JVM meanwhile.
pub fn collect(urgency: Urgency) -> Collection {
    let run = |vm: JavaVM| {
        let collect = |env: &mut Env| Result::Ok(collect_with(&vm, env, urgency));
        if vm.is_thread_attached()? {
            vm.with_top_local_frame(collect)
        } else {
            vm.attach_current_thread_for_scope(collect)
        }
    };
    JavaVM::singleton().and_then(run).unwrap_or(Collection::NotRun)
}

fn collect_with(vm: &JavaVM, env: &Env, urgency: Urgency) -> Collection {
    // An exception that is on its way to Java forbids other calls, and must not be lost.
    if env.exception_check() {
        return Collection::NotRun;
    }
    let full = || or_none(env, system_gc) == Some(true);
    // The JVM skips even a forced collection while another thread is copying from a pinned array.
    let forced = || or_none(env, |env| witness(env, |_| Ok(force_collection(vm)))) == Some(true);
    let has_run = match urgency {
        Urgency::Quick => or_none(env, young_collection::run) == Some(true),
        Urgency::Routine => full(),
        // Whoever disabled explicit collections does not want their pauses, but would take one over an exception.
        Urgency::OutOfMemory => full() || (0..MAX_FORCED).any(|_| forced()),
    };
    if !has_run {
        return Collection::NotRun;
    }
    Counter::Collections.add();
    let is_queued = await_reference_handler(env).is_some();
    let free = |env: &mut Env, class| env.call_static_method(class, jni_str!("free"), jni_sig!("()Z"), &[])?.z();
    let is_freed = GARBAGE_CLASS.get().and_then(|class| or_none(env, |env| free(env, class))) == Some(true);
    if is_queued && is_freed { Collection::Freed } else { Collection::Found }
}

/// Returns false if the JVM ignores the call, as under `-XX:+DisableExplicitGC`.
pub(super) fn system_gc(env: &mut Env) -> Result<bool> {
    witness(env, |env| env.call_static_method(jni_str!("java/lang/System"), jni_str!("gc"), jni_sig!("()V"), &[])?.v())
}

/// Returns whether a collection ran during `step`.
pub(super) fn witness<T>(env: &mut Env, step: impl FnOnce(&mut Env) -> Result<T>) -> Result<bool> {
    let object = env.alloc_object(jni_str!("java/lang/Object"))?;
    let weak = env.new_weak_ref(&object)?;
    env.delete_local_ref(object);
    step(env)?;
    weak.is_garbage_collected(env)
}

/// The start of a JVM TI environment's table of functions.
#[repr(C)]
struct ToolFunctions {
    /// The specification numbers the functions from 1, and this one is number 108.
    earlier: [*const c_void; 107],
    force_garbage_collection: unsafe extern "system" fn(*mut *const ToolFunctions) -> jint,
}

/// Collects through the JVM's tool interface, which no flag turns off.
fn force_collection(vm: &JavaVM) -> bool {
    const JVMTI_VERSION_1_0: jint = 0x3001_0000;
    // Each request would make a new environment.
    static TOOL: OnceLock<Option<usize>> = OnceLock::new();
    let open = || {
        let (vm, mut tool) = (vm.get_raw(), null_mut());
        // SAFETY: the JVM outlives the library, and the result is written to a live pointer.
        let status = unsafe { ((**vm).v1_2.GetEnv)(vm, &mut tool, JVMTI_VERSION_1_0) };
        (status == JNI_OK).then_some(tool as usize)
    };
    TOOL.get_or_init(open).is_some_and(|tool| {
        let tool = tool as *mut *const ToolFunctions;
        // SAFETY: the environment is never disposed of, and serves every thread that the JVM knows.
        unsafe { ((**tool).force_garbage_collection)(tool) == 0 }
    })
}

/// A thread of the JVM's puts collected references on their queues. This waits for it as `java.nio` does when direct
/// buffers run out, by a method that is not public. `None` on a JVM that has neither of its forms.
fn await_reference_handler(env: &Env) -> Option<()> {
    let repeat = |name, signature, arguments: &[JValue]| {
        or_none(env, |env| {
            let class = env.find_class(jni_str!("java/lang/ref/Reference"))?;
            while env.call_static_method(&class, name, &signature, arguments)?.z()? {}
            Ok(())
        })
    };
    let on_java_8 = || repeat(jni_str!("tryHandlePending"), jni_sig!("(Z)Z"), &[JValue::Bool(false)]);
    repeat(jni_str!("waitForReferenceProcessing"), jni_sig!("()Z"), &[]).or_else(on_java_8)
}
