//! Raw memory, streams and events.
//!
//! A device has one stream, whichever one Java names, and only a read by the host waits for it. So Java's
//! synchronisations have nothing to do.

use super::devices::numbered;
use crate::device::{self, Address, host_blocks};
use crate::error::Result;
use crate::jni::declare::natives;
use crate::jni::marshal::Done;
use crate::jni::pointer::{Pointer, Unused, pointer_classes};
use crate::{invalid, queue};

pointer_classes! {
    LaunchContext = "org/nd4j/nativeblas/OpaqueLaunchContext", ();
}

/// Java reads the stream and the library handles out of cells. Our natives ignore the values, but Java needs
/// handles that are not null.
static STREAM_CELL: Address = 0;
static HANDLE_CELL: Address = 1;

natives! { NATIVES:
    LastError {
        fn mallocDevice(bytes: i64, _device: i32, _flags: i32) -> Pointer =
            queue::allocate(device::current()?, size(bytes)?).map(|block| Pointer::at(block.start()));
    }
    Exception {
        fn mallocHost(bytes: i64, _flags: i32) -> Pointer = host_blocks::allocate(size(bytes)?).map(Pointer::at);
        fn memcpySync(to: Pointer, from: Pointer, bytes: i64, _kind: i32, _: Unused) -> Done = copy(to, from, bytes);
        fn memcpyAsync(to: Pointer, from: Pointer, bytes: i64, _kind: i32, _: Unused) -> Done = copy(to, from, bytes);
        fn memsetSync(target: Pointer, value: i32, bytes: i64, _flags: i32, _: Unused) -> Done =
            fill(target, value, bytes);
        fn memsetAsync(target: Pointer, value: i32, bytes: i64, _flags: i32, _: Unused) -> Done =
            fill(target, value, bytes);
        fn streamSynchronize(_: Unused) -> Done = Ok(Done);
        fn eventSynchronize(_: Unused) -> Done = Ok(Done);
        fn createStream() -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn createEvent() -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn registerEvent(_: Unused, _: Unused) -> Done = Ok(Done);
        fn destroyEvent(_: Unused) -> Done = Ok(Done);
        fn getCachedMemory(id: i32) -> i64 = Ok(queue::scope(numbered(id)?, |queue| queue.usage())?.cached as i64);

        fn defaultLaunchContext() -> Pointer<LaunchContext> = Ok(Pointer::to(&STREAM_CELL));
        fn lcExecutionStream(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn lcCopyStream(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn lcBlasHandle(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&HANDLE_CELL));
        fn lcSolverHandle(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&HANDLE_CELL));
        // Scratch areas, which Java only passes back to us.
        fn lcScalarPointer(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn lcReductionPointer(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn lcAllocationPointer(_: Unused<LaunchContext>) -> Pointer = Ok(Pointer::to(&STREAM_CELL));
        fn getConstantSpace() -> Pointer = Ok(Pointer::to(&STREAM_CELL));
    }
    Log {
        fn freeHost(block: Pointer) -> Done =
            // SAFETY: ND4J has finished with the block.
            unsafe { host_blocks::free(block.address) }.map(|()| Done);
        fn freeDevice(block: Pointer, _device: i32) -> Done =
            // SAFETY: ND4J has finished with the block.
            unsafe { queue::free(block.address) }.map(|()| Done);
    }
}

fn size(value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| invalid!("expected a size or an index, but got {value}"))
}

/// The addresses say what kind of copy it is: Java's own word for that is sometimes wrong.
fn copy(target: Pointer, source: Pointer, bytes: i64) -> Result<Done> {
    // SAFETY: ND4J passes ranges of this length.
    unsafe { queue::copy(target.address, source.address, size(bytes)?) }.map(|()| Done)
}

fn fill(target: Pointer, value: i32, bytes: i64) -> Result<Done> {
    // SAFETY: ND4J passes a range of this length.
    unsafe { queue::fill(target.address, value as u8, size(bytes)?) }.map(|()| Done)
}
