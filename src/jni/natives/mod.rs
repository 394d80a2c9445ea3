//! The tables of natives, and the Java classes that they belong to.

mod buffers;
mod cublas;
mod cuda_runtime;
mod cusolver;
mod custom_ops;
mod devices;
mod entries;
mod environment;
mod extension;
mod generators;
mod handles;
mod indexing;
mod inspection;
mod legacy_ops;
mod limits;
mod memory;
mod merging;
mod monitoring;
mod npy;
mod packed;
mod plan_cache;
pub mod recordings;
mod shapes;
mod unsupported;
mod utilities;

use super::declare::Native;

/// `@` stands for the package of `Nd4jCuda`.
pub static CLASSES: &[(&str, &[&[Native]])] = &[
    (
        "@/Nd4jCuda",
        &[
            buffers::NATIVES,
            custom_ops::NATIVES,
            devices::NATIVES,
            environment::NATIVES,
            generators::NATIVES,
            indexing::NATIVES,
            inspection::NATIVES,
            legacy_ops::NATIVES,
            memory::NATIVES,
            merging::NATIVES,
            npy::NATIVES,
            shapes::NATIVES,
            shapes::BETA7,
            utilities::NATIVES,
        ],
    ),
    ("@/Nd4jCuda$DebugInfo", &[inspection::DEBUG_INFO]),
    ("@/Nd4jCuda$Environment", &[environment::ENVIRONMENT, limits::ENVIRONMENT]),
    ("org/bytedeco/cuda/global/cudart", &[cuda_runtime::NATIVES]),
    ("org/bytedeco/cuda/cudart/cudaDeviceProp", &[cuda_runtime::PROPERTIES, cuda_runtime::PROPERTY_FIELDS]),
    ("org/bytedeco/cuda/global/cublas", &[cublas::NATIVES, cublas::SINGLE, cublas::DOUBLE]),
    ("org/bytedeco/cuda/global/cusolver", &[cusolver::NATIVES, cusolver::SINGLE, cusolver::DOUBLE]),
    ("nd4jrs/array/NpyFiles", &[npy::NPY_FILES]),
    ("nd4jrs/buffer/Handle", &[handles::HANDLE]),
    ("nd4jrs/memory/Workspace", &[handles::WORKSPACE]),
    ("nd4jrs/exec/PackedCall", &[packed::NATIVES]),
    (recordings::CLASS, &[recordings::NATIVES]),
    ("nd4jrs/DeviceAccess", &[monitoring::DEVICE_ACCESS]),
    ("nd4jrs/Gpu", &[monitoring::GPU]),
    ("nd4jrs/Profiler", &[monitoring::PROFILER]),
    ("nd4jrs/Native", &[extension::NATIVES]),
];
