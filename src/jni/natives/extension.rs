//! `nd4jrs.Native`: what the library offers beyond ND4J's interface.

use crate::cuda::search;
use crate::device::{self, counters};
use crate::jni::declare::natives;
use crate::ops::legacy;

natives! { NATIVES:
    Exception {
        fn start() -> String = Ok(format!("{}; {}", device::summary()?, search::survey()));
        fn synchronize() = device::current()?.synchronize();
        fn counter(name: String) -> i64 = Ok(counters::read(&name)? as i64);
        fn legacyOps() -> String = Ok(legacy::listing());
    }
}
