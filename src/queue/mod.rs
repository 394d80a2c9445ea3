//! Each device's command list, the passes over it, and its submission. Nothing else gives a stream work.
//!
//! Work is *recorded* with the ranges that it reads and writes. Most kernels are *submitted* at once, after whatever
//! they depend on. Maps, and products that may never be read, wait in the list, where they can be fused or dropped.
//! Results have the same bits however that turns out. Only a download waits for the GPU.
//!
//! | File | Job |
//! |---|---|
//! | `scope` | The one way to open a queue, and the order of the locks |
//! | `record` | What primitives can record |
//! | `values`, `address_map`, `list`, `fusion`, `program`, `epilogue` | The passes. They are pure, and are tested without a device. |
//! | `packed`, `octets` | Values that are kept in BF16, and the programs that have a kernel for 16 bits |
//! | `submit`, `stream`, `lost` | Taking work to the driver, and what becomes of its failures |
//! | `paging`, `page_table` | Workspaces whose memory is mapped as work first touches it |
//! | `journal`, `overtake` | Letting a read pass the submitted work that it does not need |
//! | `memory`, `held`, `reclaim`, `transfer`, `staging` | Allocation, getting memory back, uploads and downloads |
//! | `watch` | Keeping an op's one command, to repeat it on other arrays |
//! | `replay` | Repeating a thread's work as a CUDA graph |
//! | `peer` | Copies between devices |
//! | `figures`, `profile` | What a program can learn about memory and time |

mod address_map;
pub mod asserts;
mod command;
mod download;
pub mod dry_run;
mod epilogue;
mod exit;
mod figures;
#[cfg(test)]
mod fixtures;
mod fusion;
mod held;
mod journal;
mod list;
mod lost;
mod map;
mod memory;
mod octets;
mod overtake;
mod packed;
mod page_table;
mod paging;
mod peer;
pub mod profile;
mod program;
mod range;
mod reclaim;
mod record;
pub mod replay;
mod scope;
mod staging;
mod stream;
mod submit;
mod transfer;
mod values;
mod vendor_handles;
pub mod watch;

pub use self::download::{download, download_staged};
pub use self::epilogue::{Epilogue, Tail};
pub use self::figures::{MemoryFigures, memory_figures, reset_peak};
pub use self::map::{Input, MIN_LARGE, Map, View};
pub use self::memory::{allocate, available_memory, discard, free, release};
pub use self::packed::{Block, Packed, Packing};
pub use self::paging::{paging_failures, reserve};
pub use self::range::{Access, AddressRange, Mode, Moves, moved};
pub use self::reclaim::empty_cache;
pub use self::record::FusedReduction;
pub use self::scope::{Queue, current, op_scope, scope};
pub use self::transfer::{copy, copy_all, fill, synchronize};
pub use self::vendor_handles::{check_vendor, vendor};
