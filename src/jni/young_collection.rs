//! Collects the young generation alone, which takes a millisecond or two whatever the size of the Java heap.
//!
//! Java has no call for that. But up to Java 20, HotSpot cannot collect while a thread has an array pinned. It skips
//! a `System.gc()` that comes then, and makes up for it with a young collection when the pin is let go. So the caller
//! pins an array while a thread of ours asks. Other JVMs wait for the pin or ignore it, and collect in full. That is
//! just as safe, and once it has been seen a few times the attempts end.

use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use jni::elements::ReleaseMode;
use jni::errors::Result;
use jni::objects::JByteArray;
use jni::sys::JNI_OK;
use jni::{Env, JavaVM};
use parking_lot::Mutex;

use super::collector::{system_gc, witness};
use super::jvm::FRAME;

/// A JVM that has not answered by now is waiting for the pin.
const MAX_PIN_TIME: Duration = Duration::from_millis(20);
/// A busy host can be that slow too, so it takes this many failures in a row.
const MAX_FAILURES: u32 = 3;

/// The thread that asks. It answers each request with whether the JVM collected there and then.
struct Asker {
    requests: Sender<()>,
    answers: Receiver<bool>,
    failures: u32,
}

/// Returns whether a collection ran. It may have been a full one.
pub fn run(env: &mut Env) -> Result<bool> {
    static ASKER: LazyLock<Mutex<Asker>> = LazyLock::new(|| Asker::start().into());
    let Some(mut asker) = ASKER.try_lock().filter(|asker| asker.failures < MAX_FAILURES) else { return Ok(false) };
    let mut was_skipped = false;
    let has_run = witness(env, |env| {
        let array = JByteArray::new(env, 1)?;
        // SAFETY: nothing else has the array. No JNI call is made while it is pinned, and the wait has a limit.
        let pin = unsafe { array.get_elements_critical(env, ReleaseMode::NoCopyBack)? };
        let answer = asker.requests.send(()).ok().and_then(|()| asker.answers.recv_timeout(MAX_PIN_TIME).ok());
        drop(pin);
        was_skipped = answer == Some(false);
        if answer.is_none() {
            _ = asker.answers.recv();
        }
        Ok(())
    })?;
    // While another thread has a pin, the collection is put off further. That says nothing about this JVM.
    if has_run {
        asker.failures = if was_skipped { 0 } else { asker.failures + 1 };
    }
    Ok(has_run)
}

impl Asker {
    /// If the thread does not start, the channels are closed, and no collection runs.
    fn start() -> Self {
        let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        _ = thread::Builder::new().name("nd4j-rs collect".into()).spawn(move || serve(&inbox, &outbox));
        // Attaching allocates Java objects, so it must not happen under a pin.
        _ = answers.recv();
        Self { requests, answers, failures: 0 }
    }
}

fn serve(requests: &Receiver<()>, answers: &Sender<bool>) -> Option<()> {
    let vm = JavaVM::singleton().ok()?;
    let raw = vm.get_raw();
    // SAFETY: the JVM outlives the library. This thread never ends, and as a daemon it keeps no JVM from exiting.
    let status = unsafe { ((**raw).v1_4.AttachCurrentThreadAsDaemon)(raw, &mut null_mut(), null_mut()) };
    (status == JNI_OK).then(|| answers.send(false))?.ok()?;
    loop {
        requests.recv().ok()?;
        let ask = |env: &mut Env| system_gc(env).inspect_err(|_| env.exception_clear());
        answers.send(vm.with_local_frame(FRAME, ask).unwrap_or(false)).ok()?;
    }
}
