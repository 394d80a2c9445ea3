//! Remembers the command that an elementwise op came to, so that a repeat only fills in its addresses.
//!
//! Such an op checks, broadcasts and plans from its arrays' layouts and its arguments alone, and a program repeats a
//! few dozen of those for as long as it runs. A plan is learnt by watching the op run in the ordinary way. So it never
//! computes anything else, and there is none for an op that failed, or that took more than one map.

use std::cell::RefCell;
use std::ops::Range;

use smallvec::SmallVec;

use super::{activation_reuse, mixed};
use crate::abi::map::MAP_INPUTS;
use crate::array::{Buffer, DType, Tensor};
use crate::device;
use crate::error::{Error, Result};
use crate::queue::{self, Input, MIN_LARGE, Mode, View};

pub struct MapPlan {
    pub op: &'static str,
    /// Its addresses are those of the first run.
    command: queue::Map,
    /// Which of the op's arrays each input in memory is.
    inputs: [usize; MAP_INPUTS],
    output: usize,
    arrays: SmallVec<[Footprint; 1 + MAP_INPUTS]>,
    has_images: bool,
}

/// The bytes that an array's elements span, around its first element.
#[derive(Clone, Copy)]
struct Footprint {
    before: usize,
    bytes: usize,
    /// The first of the op's arrays that starts at the same place.
    twin: usize,
}

/// What the op that is being watched has done so far.
struct Watch {
    arrays: SmallVec<[Tensor; 1 + MAP_INPUTS]>,
    maps: usize,
    plan: Option<MapPlan>,
}

thread_local! {
    static WATCH: RefCell<Option<Box<Watch>>> = const { RefCell::new(None) };
}

/// Says that a map is about to be planned.
pub(super) fn note_map() {
    WATCH.with_borrow_mut(|watch| watch.iter_mut().for_each(|watch| watch.maps += 1));
}

/// Says that the map came to this command, on these tensors.
pub(super) fn note_command(op: &'static str, command: &queue::Map, inputs: [Option<&Tensor>; MAP_INPUTS], z: &Tensor) {
    WATCH.with_borrow_mut(|watch| {
        if let Some(watch) = watch {
            watch.plan = MapPlan::over(&watch.arrays, op, command, inputs, z);
        }
    });
}

impl MapPlan {
    /// Runs an op that does nothing but maps over `arrays`, and returns its plan if it has one.
    pub fn learn<'a>(
        arrays: impl Iterator<Item = &'a Tensor> + Clone,
        op: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Self>> {
        // A single number or a list of integers may be read on the host, a large map may be deferred, and a 16-bit
        // image may be packed.
        let is_ordinary = |array: &Tensor| {
            let has_type = match array.dtype {
                DType::F16 | DType::BF16 => !mixed::is_image(array),
                other => other.is_float() || other == DType::Bool,
            };
            has_type && (2..MIN_LARGE).contains(&array.len())
        };
        if !arrays.clone().all(is_ordinary) {
            return op().map(|()| None);
        }
        /// A panic is caught further up, and the thread lives on.
        struct Stop;
        impl Drop for Stop {
            fn drop(&mut self) {
                WATCH.take();
            }
        }
        let _stop = Stop;
        WATCH.set(Some(Watch { arrays: arrays.cloned().collect(), maps: 0, plan: None }.into()));
        op()?;
        Ok(WATCH.take().filter(|watch| watch.maps == 1).and_then(|watch| watch.plan))
    }

    fn over(
        arrays: &[Tensor],
        op: &'static str,
        command: &queue::Map,
        tensors: [Option<&Tensor>; MAP_INPUTS],
        output: &Tensor,
    ) -> Option<Self> {
        let index_of = |tensor: &Tensor| {
            arrays.iter().position(|array| array.starts_with(tensor) && array.span() == tensor.span())
        };
        let mut inputs = [0; MAP_INPUTS];
        for (input, tensor) in inputs.iter_mut().zip(tensors) {
            *input = tensor.map_or(Some(0), index_of)?;
        }
        let footprint = |array: &Tensor| {
            let twin = arrays.iter().position(|other| other.starts_with(array))?;
            Some(Footprint { before: array.bytes_before_first(), bytes: array.span().1, twin })
        };
        let has_images = arrays.iter().any(|array| mixed::is_image(array));
        let (output, arrays) = (index_of(output)?, arrays.iter().map(footprint).collect::<Option<_>>()?);
        Some(Self { op, command: command.clone(), inputs, output, arrays, has_images })
    }

    /// Whether the op would come to this plan again, for arrays of the same layouts that start at these places.
    ///
    /// They must be on this thread's device and inside their storages. Those that started together must do so again,
    /// and the others must be clear of the output.
    pub fn fits(&self, places: &[Buffer]) -> bool {
        let device = device::current_id();
        let addresses = |index: usize| {
            let (place, span) = (&places[index], self.span(index, places)?);
            let base = place.storage.device_address() as usize;
            let is_here = base != 0 && place.storage.is_on(device) && span.end <= place.storage.bytes();
            is_here.then(|| base + span.start..base + span.end)
        };
        if places.len() != self.arrays.len() || self.has_images && mixed::is_on() {
            return false;
        }
        let Some(output) = addresses(self.output) else { return false };
        self.arrays.iter().enumerate().all(|(index, array)| {
            let is_clear = |own: Range<usize>| own.end <= output.start || output.end <= own.start;
            places[index].starts_with(&places[array.twin])
                && addresses(index).is_some_and(|own| array.twin == self.arrays[self.output].twin || is_clear(own))
        })
    }

    /// Within an op, for places that it [fits](Self::fits).
    pub fn record(&self, places: &[Buffer]) -> Result<()> {
        let queue = &queue::current()?;
        let place = |view: &mut View, index: usize, mode| {
            let misfit = || Error::Internal("a map's plan does not fit its arrays".into());
            let range = places[index].storage.access(queue, self.span(index, places).ok_or_else(misfit)?, mode)?;
            view.moved_to(range).map(|moved| *view = moved).ok_or_else(misfit)
        };
        let mut command = self.command.clone();
        for (input, &index) in command.inputs.iter_mut().zip(&self.inputs) {
            if let Input::Memory(view) = input {
                place(view, index, Mode::Read)?;
            }
        }
        place(&mut command.output, self.output, Mode::Overwrite)?;
        activation_reuse::record(queue, command)
    }

    /// Counted from the start of the array's storage.
    fn span(&self, index: usize, places: &[Buffer]) -> Option<Range<usize>> {
        let Footprint { before, bytes, .. } = self.arrays[index];
        let start = places[index].offset.checked_sub(before)?;
        Some(start..start.checked_add(bytes)?)
    }
}
