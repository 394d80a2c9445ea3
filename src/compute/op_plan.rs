//! Remembers the commands that an op came to, so that a repeat only fills in its addresses.
//!
//! Most ops check, broadcast and choose their kernel from their arrays' layouts and their arguments alone, and a
//! program repeats a few dozen of those for as long as it runs. A plan is learnt by watching the op run in the ordinary
//! way. So it never computes anything else, and there is none for an op that failed, or read a value on the host.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::launch::ALIGNMENT;
use super::precision::{self, Precision};
use super::{activation_reuse, mixed};
use crate::array::{DType, Storage, Tensor};
use crate::device::counters::Counter;
use crate::device::{self, Address};
use crate::error::{Error, Result};
use crate::queue::watch::{Recorded, Step, watch};
use crate::queue::{self, Access, AddressRange, Input, MIN_LARGE, Mode, Moves, Queue, View, moved};

/// A repeat holds all of its scratch at once. An op that needs more keeps the GPU busy for longer than the host.
const MAX_SCRATCH_BYTES: usize = 32 << 20;

/// The addresses in it are those of the first run.
pub struct OpPlan {
    recorded: Recorded,
    arrays: SmallVec<[Footprint; 4]>,
    /// Unless it is a single map, its kernels were chosen for a device, a precision, and the alignment of each array.
    chosen_for: Option<(usize, Precision)>,
    has_images: bool,
}

/// Where an array's first element is.
pub struct Place<'a> {
    pub storage: &'a Arc<Storage>,
    /// In bytes.
    pub offset: usize,
}

impl Place<'_> {
    fn starts_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.storage, other.storage) && self.offset == other.offset
    }
}

/// The bytes that an array's elements span.
struct Footprint {
    range: AddressRange,
    /// How many lie before its first element.
    before: usize,
    /// The first of the op's arrays that starts at the same place.
    twin: usize,
    /// `None` if no command touches them, or an earlier array spans the same.
    mode: Option<Mode>,
}

impl Footprint {
    fn is_written(&self) -> bool {
        self.mode.is_some_and(|mode| mode != Mode::Read)
    }

    /// Counted from the start of the storage.
    fn span(&self, place: &Place) -> Option<Range<usize>> {
        let start = place.offset.checked_sub(self.before)?;
        Some(start..start.checked_add(self.range.len())?)
    }
}

impl OpPlan {
    /// Runs an op whose work follows from its arguments and the layouts of `arrays`. Returns its plan if it has one.
    pub fn learn<'a>(
        arrays: impl Iterator<Item = &'a Tensor> + Clone,
        op: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Self>> {
        // A list of integers may be read on the host, and a 16-bit image may be packed.
        let is_ordinary = |array: &Tensor| match array.dtype {
            DType::F16 | DType::BF16 => !mixed::is_image(array),
            other => other.is_float() || other == DType::Bool,
        };
        if !arrays.clone().all(|array| is_ordinary(array) && !array.is_empty()) {
            return op().map(|()| None);
        }
        Ok(watch(op)?.and_then(|recorded| Self::over(&arrays.collect::<SmallVec<[_; 12]>>(), recorded)))
    }

    pub fn op(&self) -> &'static str {
        self.recorded.op
    }

    fn over(tensors: &[&Tensor], recorded: Recorded) -> Option<Self> {
        let is_map = matches!(recorded.steps[..], [Step::Map(_)]);
        let steps = || recorded.steps.iter().flat_map(Step::all);
        let scratch: usize = steps().map(|step| if let Step::Scratch(block) = step { block.len() } else { 0 }).sum();
        let has_map = steps().any(|step| matches!(step, Step::Map(_)));
        // A large input may be an expression next time, and a rounded copy may have been kept.
        if has_map && (tensors.iter().any(|tensor| tensor.len() >= MIN_LARGE) || !is_map && mixed::is_on())
            || scratch > MAX_SCRATCH_BYTES
        {
            return None;
        }
        let footprint = |tensor: &&Tensor| {
            let twin = tensors.iter().position(|other| other.starts_with(tensor))?;
            Some(Footprint { range: tensor.stored_range()?, before: tensor.bytes_before_first(), twin, mode: None })
        };
        let mut arrays: SmallVec<[_; 4]> = tensors.iter().map(footprint).collect::<Option<_>>()?;
        for access in outside_scratch(&recorded.steps, Vec::new()) {
            let array = arrays.iter_mut().find(|array| array.range == access.range)?;
            array.mode = if array.is_written() { array.mode } else { Some(access.mode) };
        }
        for (index, array) in arrays.iter().enumerate() {
            // A map's views are told apart by their ranges, and a kernel's arguments only by their addresses.
            let is_confused = |Footprint { range, twin, .. }: &Footprint| {
                let are_nested = range.contains(array.range) || array.range.contains(*range);
                *twin != array.twin && if is_map { are_nested } else { range.overlaps(array.range) }
            };
            if arrays[..index].iter().any(is_confused) {
                return None;
            }
        }
        let chosen_for = if is_map { None } else { Some((device::current_id(), precision::current().ok()?)) };
        Some(Self { recorded, arrays, chosen_for, has_images: tensors.iter().any(|tensor| mixed::is_image(tensor)) })
    }

    /// Whether the op would come to this plan again, for arrays of the same layouts that start at these places.
    ///
    /// They must be on this thread's device and inside their storages. Those that started together must do so again,
    /// and the others must be clear of what is written.
    pub fn fits(&self, places: &[Place]) -> bool {
        let device = device::current_id();
        let has_changed = |(own, precision)| own != device || precision::current().ok() != Some(precision);
        if places.len() != self.arrays.len()
            || self.has_images && mixed::is_on()
            || self.chosen_for.is_some_and(has_changed)
        {
            return false;
        }
        let mut starts = SmallVec::<[Address; 12]>::new();
        for (array, place) in self.arrays.iter().zip(places) {
            let (storage, base) = (place.storage, place.storage.device_address());
            let Some(span) = array.span(place).filter(|span| span.end <= storage.bytes()) else { return false };
            let start = base + span.start as u64;
            let is_aligned = self.chosen_for.is_none() || start % ALIGNMENT == array.range.start() % ALIGNMENT;
            if base == 0 || !storage.is_on(device) || !is_aligned || !place.starts_with(&places[array.twin]) {
                return false;
            }
            starts.push(start);
        }
        let placed = || self.arrays.iter().zip(&starts).map(|(array, &at)| (array, at..at + array.range.len() as u64));
        placed().filter(|(array, _)| array.is_written()).all(|(output, written)| {
            placed()
                .all(|(array, own)| array.twin == output.twin || own.end <= written.start || written.end <= own.start)
        })
    }

    /// Within an op, for places that it [fits](Self::fits).
    pub fn record(&self, places: &[Place]) -> Result<()> {
        let (queue, mut moves) = (&queue::current()?, SmallVec::<[_; 12]>::new());
        let mut borrowed = SmallVec::<[_; 3]>::new();
        for (array, place) in self.arrays.iter().zip(places) {
            let Some(mode) = array.mode else { continue };
            moves.push([array.range, place.storage.access(queue, array.span(place).ok_or_else(misfit)?, mode)?]);
            borrowed.extend((array.is_written() && place.storage.is_borrowed()).then_some(array.range));
        }
        if self.recorded.multiplications > 0 {
            Counter::Multiplications.add_many(self.recorded.multiplications);
        }
        Repeat { queue, borrowed: &borrowed }.run(&self.recorded.steps, &moves)
    }
}

/// What the steps touch apart from the scratch that a repeat would have by then.
fn outside_scratch(steps: &[Step], mut scratch: Vec<AddressRange>) -> Vec<Access> {
    let mut accesses = Vec::new();
    for step in steps {
        accesses.extend(step.accesses().into_iter().filter(|it| !scratch.iter().any(|block| block.contains(it.range))));
        match step {
            Step::Scratch(block) => scratch.push(*block),
            Step::Product(product) => accesses.extend(outside_scratch(&product.steps, scratch.clone())),
            _ => {}
        }
    }
    accesses
}

#[derive(Clone, Copy)]
struct Repeat<'a> {
    queue: &'a Queue,
    /// The outputs that are now in a workspace, by their old ranges.
    borrowed: &'a [AddressRange],
}

impl Repeat<'_> {
    fn run(self, mut steps: &[Step], moves: &Moves) -> Result<()> {
        let queue = self.queue;
        while let Some(step) = steps.split_off_first() {
            match step {
                Step::Scratch(old) => {
                    let storage = Storage::allocate(old.len())?;
                    // It goes first, since it may have taken the place of an earlier block.
                    let own = [*old, storage.access(queue, 0..old.len(), Mode::Overwrite)?];
                    return self.run(steps, &[own].iter().chain(moves).copied().collect::<SmallVec<[_; 12]>>());
                }
                Step::Map(map) => {
                    let mut map = map.clone();
                    for input in &mut map.inputs {
                        if let Input::Memory(view) = input {
                            relocate(view, moves)?;
                        }
                    }
                    relocate(&mut map.output, moves)?;
                    activation_reuse::record(queue, map)?;
                }
                // SAFETY: the plan fits, and every range that the launch touched is an array's or in scratch.
                Step::Launch(launch) => unsafe { launch.repeat(queue, moves) }?,
                Step::Product(product) => {
                    let may_die_unread = self.borrowed.contains(&product.output.range);
                    product.repeat(queue, moves, may_die_unread, || self.run(&product.steps, moves))?;
                }
            }
        }
        Ok(())
    }
}

fn relocate(view: &mut View, moves: &Moves) -> Result<()> {
    view.moved_to(moved(view.range(), moves)).map(|moved| *view = moved).ok_or_else(misfit)
}

fn misfit() -> Error {
    Error::Internal("an op's plan does not fit its arrays".into())
}
