//! `inspectArray`, and the `DebugInfo` that Java reads its results from.
//!
//! Java reads a `DebugInfo` at once, on the thread that filled it. So each thread has one, and none is allocated.

use std::cell::Cell;

use crate::array::Tensor;
use crate::jni::arrays::ShapePointer;
use crate::jni::declare::natives;
use crate::jni::pointer::{Longs, Pointer, Pointers, Unused};
use crate::ops::utilities::statistics::Statistics;

thread_local! {
    static LATEST: Cell<Statistics> = Cell::default();
}

natives! { NATIVES:
    LastError {
        // Java has made the host side fresh, but not the device side.
        fn inspectArray(
            _: Unused<Pointers>, host: Pointer, shape: ShapePointer, _: Unused, _: Unused<Longs>, _: Unused
        ) = {
            // SAFETY: ND4J passes the address of an array with its shape info.
            let array = unsafe { Tensor::from_address(host.address, shape.layout()?) }?;
            Statistics::of(&array).map(|statistics| LATEST.set(statistics))
        };
    }
}

natives! { DEBUG_INFO:
    Exception {
        fn allocate() = Ok(());
        fn _minValue() -> f64 = Ok(LATEST.get().min);
        fn _maxValue() -> f64 = Ok(LATEST.get().max);
        fn _meanValue() -> f64 = Ok(LATEST.get().mean);
        fn _stdDevValue() -> f64 = Ok(LATEST.get().deviation);
        fn _zeroCount() -> i64 = Ok(LATEST.get().zeros);
        fn _positiveCount() -> i64 = Ok(LATEST.get().positives);
        fn _negativeCount() -> i64 = Ok(LATEST.get().negatives);
        fn _infCount() -> i64 = Ok(LATEST.get().infinities);
        fn _nanCount() -> i64 = Ok(LATEST.get().nans);
    }
}
