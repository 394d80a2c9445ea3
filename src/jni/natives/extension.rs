//! `nd4jrs.Native`: what the library offers beyond ND4J's interface.

use std::sync::OnceLock;

use jni::{jni_sig, jni_str};

use crate::compute::precision::{self, Precision};
use crate::cuda::search;
use crate::device::{self, counters};
use crate::doctor::{self, JavaFindings};
use crate::jni::declare::natives;
use crate::jni::env::Class;
use crate::jni::jvm::call_java;
use crate::jni::logging;
use crate::jni::marshal::{ClassLoader, JavaClass, Logger, LongArray};
use crate::ops::legacy;
use crate::queue;

natives! { NATIVES:
    Exception {
        fn start() -> String = Ok(format!("{}; {}", device::summary()?, search::survey()));
        fn version() -> String = Ok(env!("CARGO_PKG_VERSION").to_owned());
        fn searchIn(class_path: String) = {
            search::extend_class_path(&class_path);
            Ok(())
        };
        fn defineClass(loader: ClassLoader, class_file: Vec<u8>) = loader.define(&class_file);
        fn logTo(class: JavaClass, level: i32) = class.keep().map(|class| logging::send_to_java(class, level as usize));
        fn replaceLogger(owner: JavaClass, logger: Logger) = owner.set_logger(logger);
        fn allowOnly(ids: LongArray, count: i32) =
            ids.with_first(count, |ids| device::allow_only(&ids.iter().map(|&id| id as usize).collect::<Vec<_>>()));
        fn examine(facts: String, problems: String, as_json: bool) -> bool = {
            let [facts, problems] = [facts, problems].map(|text| text.lines().map(str::to_owned).collect());
            Ok(doctor::run(JavaFindings { facts, problems }, as_json))
        };
        fn synchronize() = queue::synchronize(device::current()?);
        fn emptyCache() = queue::empty_cache();
        fn counter(name: String) -> i64 = Ok(counters::read(&name)? as i64);
        fn precision() -> i32 = Ok(precision::current()? as i32);
        fn choosePrecision(code: i32) -> i32 = Ok(precision::choose(precision_of(code)).map_or(-1, |outer| outer as i32));
        fn askForPrecision(class: JavaClass) = class.keep().map(ask_for_precision);
        fn legacyOps() -> String = Ok(legacy::listing());
    }
}

fn precision_of(code: i32) -> Option<Precision> {
    Precision::ALL.into_iter().find(|&precision| precision as i32 == code)
}

fn ask_for_precision(class: Class) {
    static CLASS: OnceLock<Class> = OnceLock::new();
    CLASS.get_or_init(|| class);
    precision::set_virtual_choice(|| {
        let class = CLASS.get()?;
        call_java(|env| env.call_static_method(class, jni_str!("virtualChoice"), jni_sig!("()I"), &[])?.i())
            .and_then(precision_of)
    });
}
