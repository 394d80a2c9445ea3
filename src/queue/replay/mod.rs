//! Records a thread's work once, and repeats it as a CUDA graph.
//!
//! While the work runs as usual, the thread keeps a *tape* of its commands, as they are before the passes. So other
//! threads' work never gets onto it, and work that cannot be repeated merely *refuses* the tape. A finished tape is
//! stripped of dead work, and the arrays that were made on it are moved into one arena, where they share memory by
//! lifetime. Its commands then go through the queue's passes again, to a stream that captures them.
//!
//! Work that depends on outside arrays alone, such as rounding or rearranging weights, becomes a second graph: the
//! *preparation*. Its results stay in the arena, and it runs again only if those arrays change, or a graph with
//! another preparation has used the arena. One model's recordings for other threads or lengths usually have the same.
//!
//! If a loss is ready long before the end, the work up to it is a graph of its own too. The host can then read the loss
//! and go on to the next step, while the GPU is still in the backward pass.
//!
//! | File | Job |
//! |---|---|
//! | `tape` | The thread's tape, and the blocks of memory that it knows |
//! | `entries` | Each kind of command: how it is noted, and how it is recorded again at other addresses |
//! | `lifetimes` | The tape's passes: they are pure, and are tested without a device. |
//! | `plan` | Applying those to a tape |
//! | `arena` | Memory that recordings share |
//! | `branches` | Which of a graph's work may run side by side |
//! | `graph` | Capturing and launching |

mod arena;
pub(super) mod branches;
pub(super) mod entries;
mod graph;
mod lifetimes;
mod plan;
pub mod tape;

pub(super) use self::arena::Arenas;
pub use self::entries::digest;
pub use self::graph::Graph;
