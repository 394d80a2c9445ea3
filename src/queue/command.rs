//! A piece of work that can wait in the list.

use smallvec::SmallVec;

use super::{Access, Map};
use crate::cuda::driver::CuStream;
use crate::device::{ArgumentBytes, KernelCall};
use crate::error::Result;

/// Has one of NVIDIA's libraries put work on the stream.
pub type LibraryCall = Box<dyn Fn(CuStream) -> Result<()> + Send>;

pub struct Command {
    pub work: Work,
    /// The op that recorded it, for the profiler.
    pub op: &'static str,
    /// Whether it is the first of a product's commands, and so counts for them all.
    pub starts_product: bool,
    pub epilogue: Epilogue,
}

/// Whether a kernel applies a ReLU to its FLOAT results as it stores them.
pub enum Epilogue {
    None,
    /// It would, with these arguments.
    Offered(Box<ArgumentBytes>),
    /// It does, on behalf of this op.
    Taken(&'static str),
}

// Nearly all commands are maps, and a box would cost each an allocation.
#[allow(clippy::large_enum_variant)]
pub enum Work {
    Map(Map),
    /// Nothing is known of it but what it touches.
    Opaque(Opaque, SmallVec<[Access; 4]>),
}

pub enum Opaque {
    Kernel(KernelCall, Box<ArgumentBytes>),
    Library(LibraryCall),
}

impl Command {
    pub fn new(work: Work, op: &'static str) -> Self {
        Self { work, op, starts_product: false, epilogue: Epilogue::None }
    }

    /// The ops whose work it does.
    pub fn ops(&self) -> impl Iterator<Item = &'static str> + use<> {
        let taken = if let Epilogue::Taken(op) = self.epilogue { Some(op) } else { None };
        [self.op].into_iter().chain(taken)
    }

    /// Does nothing unless one was offered.
    pub fn take_epilogue(&mut self, op: &'static str) {
        if let (Work::Opaque(Opaque::Kernel(_, arguments), _), Epilogue::Offered(offered)) =
            (&mut self.work, &mut self.epilogue)
        {
            std::mem::swap(arguments, offered);
            self.epilogue = Epilogue::Taken(op);
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.work {
            Work::Map(map) => Some(map),
            Work::Opaque(..) => None,
        }
    }
}
