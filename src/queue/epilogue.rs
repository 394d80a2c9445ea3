//! Maps that join the end of a waiting product: its bias, and a ReLU.

use super::{Input, Map, View};
use crate::abi::common::Type;
use crate::device::{ArgumentBytes, Arguments, argument_bytes};

/// What a map does to a whole FLOAT array, in place.
#[derive(Clone, Copy)]
pub enum Tail {
    /// The view's elements are in the order in which the array lies in memory.
    Add(View),
    Relu,
}

/// The formulas that a tail can have.
#[derive(Clone, Copy)]
pub enum Joiner {
    Add,
    Relu,
}

impl Joiner {
    /// What a map with this formula is as a tail, if it is one.
    pub fn tail(self, map: &Map) -> Option<Tail> {
        let (layout, [x, y, _]) = (map.output.layout(), &map.inputs);
        if map.is_double || layout.dtype != Type::F32 || !layout.is_contiguous() || *x != Input::Memory(map.output) {
            return None;
        }
        match (self, y) {
            (Self::Add, Input::Memory(addend)) if addend.layout().dtype == Type::F32 => Some(Tail::Add(*addend)),
            (Self::Relu, _) => Some(Tail::Relu),
            _ => None,
        }
    }
}

/// The arguments of a kernel that can do more to its FLOAT results as it stores them.
///
/// # Safety
/// New arguments must touch what the old ones did, and read nothing else but the tail's view.
pub unsafe trait Epilogue: Arguments {
    /// `None` unless the kernel would give the very bits that the map gives.
    fn followed_by(&self, tail: &Tail) -> Option<Self>;
}

/// [`Epilogue::followed_by`], for arguments without their type.
#[derive(Clone, Copy)]
pub struct Offer(unsafe fn(&ArgumentBytes, &Tail) -> Option<Box<ArgumentBytes>>);

impl Offer {
    pub fn of<Args: Epilogue>() -> Self {
        Self(|arguments, tail| {
            // SAFETY: `apply`'s caller vouches for the type. Both are aligned as words are.
            let arguments = unsafe { &*arguments.as_ptr().cast::<Args>() };
            Some(argument_bytes(&arguments.followed_by(tail)?).into())
        })
    }

    /// # Safety
    /// The arguments must be of the type that the offer is for.
    pub unsafe fn apply(self, arguments: &ArgumentBytes, tail: &Tail) -> Option<Box<ArgumentBytes>> {
        // SAFETY: passed on to the caller.
        unsafe { self.0(arguments, tail) }
    }
}
