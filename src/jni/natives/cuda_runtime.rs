//! The few natives of bytedeco's `cudart` that ND4J reaches. They need no CUDA runtime.

use crate::device;
use crate::jni::declare::natives;
use crate::jni::marshal::{IntCell, Status};
use crate::jni::pointer::{Pointer, pointer_classes};

pointer_classes! {
    Stream = "org/bytedeco/cuda/cudart/CUstream_st", ();
}

natives! { NATIVES:
    Exception {
        fn cudaGetDeviceCount(count: IntCell) -> Status = {
            count.set(device::all()?.len() as i32)?;
            Ok(Status)
        };

        // The class reads these constants when it is initialised. ND4J uses none of them.
        fn CU_STREAM_LEGACY() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn CU_STREAM_PER_THREAD() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn cudaStreamLegacy() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn cudaStreamPerThread() -> Pointer<Stream> = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_END() -> Pointer = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_BUFFER_POINTER() -> Pointer = Ok(Pointer::NULL);
        fn CU_LAUNCH_PARAM_BUFFER_SIZE() -> Pointer = Ok(Pointer::NULL);
        fn CU_DEVICE_CPU() -> i32 = Ok(-1);
        fn CU_DEVICE_INVALID() -> i32 = Ok(-2);
        fn __CUDART_API_VERSION() -> i32 = Ok(0);
    }
}
