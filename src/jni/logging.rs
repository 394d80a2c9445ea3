//! Where the library's messages go: to SLF4J once the jar has asked for them, and else to standard error.
//!
//! A logger is the program's code and takes the program's locks, so it is never called while a device's is held. A
//! message from inside an op, or from a thread that the JVM does not know, waits until a native next returns.

use std::io::Write;
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jni::{JValue, jni_sig, jni_str};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::env::Class;
use super::jvm::{call_java, or_none};
use crate::{queue, settings};

/// As `nd4jrs.Log` numbers them.
const LEVELS: [Level; 5] = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];
/// This many distinct debug messages are remembered.
const MAX_REMEMBERED: usize = 4096;

struct Slf4j {
    class: Class,
    level: Level,
    waiting: Mutex<Vec<(Level, String)>>,
    /// A logger that nobody has configured is often at debug, where each product would name its route.
    debugged: Mutex<FxHashSet<String>>,
}

static SLF4J: OnceLock<Slf4j> = OnceLock::new();
static HAS_WAITING: AtomicBool = AtomicBool::new(false);

/// Starts with standard error.
pub fn start() {
    // This fails only if a logger is set already.
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Logger));
}

/// Sends messages up to a level to `nd4jrs.Log`, unless `ND4J_RS_LOG` is set.
pub fn send_to_java(class: Class, level: usize) {
    if chosen_level().is_none() {
        let level = LEVELS[level.min(LEVELS.len() - 1)];
        SLF4J.get_or_init(|| Slf4j { class, level, waiting: Mutex::default(), debugged: Mutex::default() });
        tracing::callsite::rebuild_interest_cache();
    }
}

/// Does nothing where Java cannot be called.
#[inline]
pub fn deliver_waiting() {
    if HAS_WAITING.load(Relaxed) {
        deliver();
    }
}

#[cold]
fn deliver() {
    let Some(slf4j) = SLF4J.get().filter(|_| queue::current().is_err()) else { return };
    call_java(|env| {
        HAS_WAITING.store(false, Relaxed);
        let waiting = mem::take(&mut *slf4j.waiting.lock());
        // If the logger throws, there is nobody to tell.
        waiting.iter().for_each(|(level, text)| _ = or_none(env, |env| slf4j.log(env, *level, text)));
        Ok(())
    });
}

impl Slf4j {
    fn add(&self, level: Level, text: String) {
        if level == Level::DEBUG && !self.is_new(&text) {
            return;
        }
        self.waiting.lock().push((level, text));
        HAS_WAITING.store(true, Relaxed);
        // Some messages announce a long wait, so they should not come after it.
        if level <= Level::INFO {
            deliver();
        }
    }

    fn is_new(&self, text: &str) -> bool {
        let mut debugged = self.debugged.lock();
        if debugged.len() == MAX_REMEMBERED {
            debugged.clear();
        }
        debugged.insert(text.to_owned())
    }

    fn log(&self, env: &mut jni::Env, level: Level, text: &str) -> jni::errors::Result<()> {
        let (number, text) = (LEVELS.iter().take_while(|&&other| other != level).count(), env.new_string(text)?);
        let arguments = [JValue::Int(number as i32), JValue::Object(&text)];
        env.call_static_method(&self.class, jni_str!("log"), jni_sig!("(ILjava/lang/String;)V"), &arguments).map(drop)
    }
}

fn chosen_level() -> Option<LevelFilter> {
    settings::get().ok().and_then(|settings| settings.log)
}

fn max_level() -> LevelFilter {
    SLF4J.get().map_or_else(|| chosen_level().unwrap_or(LevelFilter::WARN), |slf4j| slf4j.level.into())
}

struct Logger;

impl<S: Subscriber> Layer<S> for Logger {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        *metadata.level() <= max_level()
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(max_level())
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let (level, mut text) = (*event.metadata().level(), String::new());
        // Writing to a string cannot fail.
        _ = DefaultFields::new().format_fields(Writer::new(&mut text), event);
        match SLF4J.get() {
            Some(slf4j) => slf4j.add(level, text),
            // If standard error is closed, there is nobody to tell.
            None => _ = std::io::stderr().write_all(format!("{level:>5} {text}\n").as_bytes()),
        }
    }
}
