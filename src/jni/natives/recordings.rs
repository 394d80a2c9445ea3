//! `nd4jrs.replay.Recording`, which describes each native.

use std::sync::{Arc, OnceLock};

use jni::{jni_sig, jni_str};
use smallvec::SmallVec;

use crate::array::{Buffer, DType, Recording, Tensor};
use crate::error::Result;
use crate::jni::declare::natives;
use crate::jni::env::Class;
use crate::jni::handle::Handle;
use crate::jni::jvm::call_java;
use crate::jni::marshal::{LongArray, Runnable};
use crate::jni::slots::Slots;
use crate::ops::perform;
use crate::queue::replay::tape;

pub const CLASS: &str = "nd4jrs/replay/Recording";

static RECORDINGS: Slots<Arc<Recording>> = Slots::new();
static JAVA_CLASS: OnceLock<Class> = OnceLock::new();

natives! { NATIVES:
    Exception {
        fn tape(inputs: LongArray, length: i32, body: Runnable) = {
            Recording::start(&spans(inputs, length)?)?;
            let outcome = body.run();
            Recording::cancel();
            outcome
        };
        fn finish(results: LongArray, length: i32) -> i64 =
            Ok(RECORDINGS.insert(Recording::finish(&spans(results, length)?)?.into()) as i64);
        fn replay(key: i64, arrays: LongArray, length: i32, inputs: i32) -> bool =
            replay(key as u64, &spans(arrays, length)?, inputs as usize);
    }
    Log {
        fn delete(key: i64) = {
            _ = RECORDINGS.remove(key as u64);
            Ok(())
        };
    }
}

fn replay(key: u64, arrays: &[Tensor], inputs: usize) -> Result<bool> {
    // Another thread may have deleted it to make room.
    let Ok(recording) = RECORDINGS.read(key, Arc::clone) else { return Ok(false) };
    let (inputs, outputs) = arrays.split_at(inputs.min(arrays.len()));
    perform("replay", || recording.replay(inputs, outputs))
}

/// Each is a handle, an offset and a length in bytes.
fn spans(words: LongArray, length: i32) -> Result<SmallVec<[Tensor; 4]>> {
    let span = |&[handle, offset, bytes]: &[i64; 3]| {
        let span = Handle::<Buffer>::at(handle as u64)
            .with(|buffer| buffer.elements(offset as usize, DType::U8, bytes as usize));
        span?.into_current_device()
    };
    words.with_first(length, |words| words.as_chunks().0.iter().map(span).collect())
}

/// From here on, Java is told of a refusal while the program is still at the place that caused it.
pub fn set_class(class: Class) {
    JAVA_CLASS.get_or_init(|| class);
    tape::on_refusal(|| {
        let Some(class) = JAVA_CLASS.get() else { return };
        call_java(|env| env.call_static_method(class, jni_str!("noteRefusal"), jni_sig!("()V"), &[])?.v());
    });
}
