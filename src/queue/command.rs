//! A piece of work that can wait in the list.

use smallvec::SmallVec;

use super::epilogue::{Offer, Tail};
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
    /// Set if it is a kernel that can take on [the maps that follow it](super::epilogue).
    pub offer: Option<Offer>,
    /// The ops that recorded those maps.
    tails: SmallVec<[&'static str; 2]>,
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
        Self { work, op, starts_product: false, offer: None, tails: SmallVec::new() }
    }

    /// The ops whose work it does.
    pub fn ops(&self) -> impl Iterator<Item = &'static str> {
        [self.op].into_iter().chain(self.tails.iter().copied())
    }

    /// The arguments with which it would do this too.
    pub fn arguments_with(&self, tail: &Tail) -> Option<Box<ArgumentBytes>> {
        let Work::Opaque(Opaque::Kernel(_, arguments), _) = &self.work else { return None };
        // SAFETY: whoever made the offer vouched for the type.
        unsafe { self.offer?.apply(arguments, tail) }
    }

    /// Takes on an op's map, with the arguments from [`Command::arguments_with`] and what they read besides.
    pub fn extend(&mut self, op: &'static str, extended: Box<ArgumentBytes>, read: Option<Access>) {
        if let Work::Opaque(Opaque::Kernel(_, arguments), accesses) = &mut self.work {
            *arguments = extended;
            accesses.extend(read);
            self.tails.push(op);
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.work {
            Work::Map(map) => Some(map),
            Work::Opaque(..) => None,
        }
    }
}
