//! Each kind of command: how it is noted on the tape, and how it is recorded again once its blocks have moved.
//!
//! A kernel's addresses are those `u64` fields of its arguments that point into a block which the launch declares. If a
//! block that must move is not found there, the kernel reaches it in some other way, and the tape is refused.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::lifetimes::Kind;
use super::tape::{self, ASSERT_SLOT, Origin, Pause, Tape, Touch, Touches};
use crate::abi::fused::COPY;
use crate::abi::reduce::ReduceArgs;
use crate::device::{Address, Arguments, Grid, Kernel, Words};
use crate::ensure;
use crate::error::{Error, Result};
use crate::queue::asserts::{DeviceAssert, SLOT_BYTES};
use crate::queue::epilogue::{Joiner, Offer};
use crate::queue::range::relocated;
use crate::queue::scope::Product;
use crate::queue::{Access, AddressRange, FusedReduction, Input, Map, Mode, Queue, View, dry_run};

/// A replay keeps what its function uploads. More than this is a batch, rather than a table of constants.
const MAX_UPLOADED: usize = 64 << 20;

pub(super) struct Entry {
    pub touches: Touches,
    pub kind: Kind,
    /// A digest of all that it does, apart from where its ranges are. Kernels and calls have none.
    pub recipe: Option<u64>,
    redo: Box<Redo>,
}

type Redo = dyn FnOnce(&Queue, &Moves) -> Result<()>;

/// Where one command's blocks have gone.
struct Moves {
    /// Each block's old home, and its new one.
    homes: SmallVec<[[AddressRange; 2]; 4]>,
    /// The command's accesses, at their new addresses.
    accesses: SmallVec<[Access; 4]>,
}

impl Touch {
    /// The same part of the block, in its new home.
    pub fn range_in(&self, home: AddressRange) -> AddressRange {
        home.part((self.access.range.start() - self.home.start()) as usize, self.access.range.len())
    }
}

impl Moves {
    fn apply(&self, words: &mut impl Words) {
        words.for_each_word(&mut |word| *word = relocated(*word, &self.homes));
    }

    /// `place` is that of the view's range among the accesses.
    fn view(&self, view: &View, place: usize) -> Result<View> {
        view.moved_to(self.accesses[place].range).ok_or_else(|| Error::Internal("a view changed its length".into()))
    }
}

impl Entry {
    fn new(touches: Touches, kind: Kind, redo: impl FnOnce(&Queue, &Moves) -> Result<()> + 'static) -> Self {
        Self { touches, kind, recipe: None, redo: Box::new(redo) }
    }

    fn with_recipe(self, recipe: impl Hash) -> Self {
        Self { recipe: Some(digest(recipe)), ..self }
    }

    pub fn fill(target: Touch, byte: u8) -> Self {
        Self::new(smallvec![target], Kind::Waiting, move |queue, moves| queue.fill(moves.accesses[0].range, byte))
            .with_recipe(("fill", byte))
    }

    fn copy(source: Touch, target: Touch) -> Self {
        let redo = |queue: &Queue, moves: &Moves| queue.copy(moves.accesses[1].range, moves.accesses[0].range);
        Self::new(smallvec![source, target], Kind::Copy, redo).with_recipe("copy")
    }

    /// Records the command again. `homes` has each block's new place.
    pub fn redo(self, queue: &Queue, homes: &[AddressRange]) -> Result<()> {
        let moved = |touch: &Touch| Access { range: touch.range_in(homes[touch.block]), ..touch.access };
        let moves = Moves {
            homes: self.touches.iter().map(|touch| [touch.home, homes[touch.block]]).collect(),
            accesses: self.touches.iter().map(moved).collect(),
        };
        (self.redo)(queue, &moves)
    }
}

impl Tape {
    /// For a command that computes what it writes.
    fn touches(&mut self, accesses: &[Access]) -> Result<Touches> {
        let touches: Touches = accesses.iter().map(|&access| self.touch(access)).collect::<Result<_>>()?;
        touches.iter().for_each(|touch| self.blocks[touch.block].is_computed |= touch.access.writes());
        Ok(touches)
    }

    /// The same, for work that has its addresses among `words`.
    fn opaque_touches(&mut self, accesses: &[Access], words: &mut impl Words) -> Result<Touches> {
        let mut touches = self.touches(accesses)?;
        let mut values = SmallVec::<[u64; 32]>::new();
        words.for_each_word(&mut |word| values.push(*word));
        let can_follow = |touch: &Touch| {
            self.blocks[touch.block].origin == Origin::Outside || values.iter().any(|&word| touch.home.holds(word))
        };
        ensure!(touches.iter().all(can_follow), "has a kernel whose operands cannot be moved");
        if let Some(assert) = self.asserts.iter().rfind(|assert| values.contains(&assert.slot)) {
            // SAFETY: the slot is pinned for good.
            let home = unsafe { AddressRange::new(assert.slot, SLOT_BYTES) };
            touches.push(Touch { block: ASSERT_SLOT, home, access: Access { range: home, mode: Mode::Update } });
        }
        Ok(touches)
    }
}

/// The pause keeps the steps by which the queue records the command from being noted too.
#[inline]
fn note(entry: impl FnOnce(&mut Tape) -> Result<Entry>) -> Pause {
    if tape::is_running() && !dry_run::is_active() {
        tape::with(|tape| entry(tape).map(|entry| tape.entries.push(entry)));
    }
    tape::pause()
}

#[inline]
pub fn launch<Args: Arguments>(kernel: &Kernel<Args>, grid: Grid, arguments: &Args, accesses: &[Access]) -> Pause {
    note(|tape| {
        let (kernel, mut arguments) = (*kernel, arguments.copied());
        Ok(Entry::new(tape.opaque_touches(accesses, &mut arguments)?, Kind::Submitted, move |queue, moves| {
            moves.apply(&mut arguments);
            // SAFETY: the kernel kept to the accesses, and its addresses have moved with them.
            unsafe { queue.launch(&kernel, grid, &arguments, &moves.accesses) }
        }))
    })
}

#[inline]
pub fn reduce(
    kernel: &Kernel<ReduceArgs>,
    fused: &FusedReduction,
    grid: Grid,
    arguments: &ReduceArgs,
    accesses: &[Access],
) -> Pause {
    note(|tape| {
        let (kernel, fused, mut arguments) = (*kernel, FusedReduction { ..*fused }, *arguments);
        Ok(Entry::new(tape.opaque_touches(accesses, &mut arguments)?, Kind::Submitted, move |queue, moves| {
            moves.apply(&mut arguments);
            let fused = FusedReduction { input: moves.view(&fused.input, 0)?, ..fused };
            // SAFETY: as for a launch.
            unsafe { queue.reduce(&kernel, &fused, grid, &arguments, &moves.accesses) }
        }))
    })
}

#[inline]
pub fn call<const N: usize>(
    accesses: &[Access],
    mut addresses: [Address; N],
    call: &(impl Fn([Address; N]) -> Result<()> + Clone + Send + 'static),
) -> Pause {
    note(|tape| {
        let call = call.clone();
        tape.libraries.push(Box::new(call.clone()));
        Ok(Entry::new(tape.opaque_touches(accesses, &mut addresses)?, Kind::Submitted, move |queue, moves| {
            moves.apply(&mut addresses);
            // SAFETY: as for a launch.
            unsafe { queue.call(&moves.accesses, addresses, call) }
        }))
    })
}

#[inline]
pub fn map(map: &Map, joiner: Option<Joiner>) -> Pause {
    note(|tape| {
        let mut map = map.clone();
        let kind = if is_plain_copy(&map) { Kind::Copy } else { Kind::Waiting };
        let recipe = recipe_of(&map);
        let entry = Entry::new(tape.touches(&map.accesses())?, kind, move |queue, moves| {
            let read = map.inputs.iter_mut().filter_map(|input| match input {
                Input::Memory(view) => Some(view),
                Input::Constant(_) => None,
            });
            for (place, view) in read.chain([&mut map.output]).enumerate() {
                *view = moves.view(view, place)?;
            }
            queue.record_map(map, false, joiner)
        });
        Ok(entry.with_recipe(recipe))
    })
}

fn recipe_of(Map { formula, is_double, inputs, parameters, output }: &Map) -> impl Hash + use<> {
    let inputs = inputs.map(|input| match input {
        Input::Constant(bits) => (Some(bits), None),
        Input::Memory(view) => (None, Some(*view.layout())),
    });
    (*formula, *is_double, inputs, *parameters, *output.layout())
}

/// Wide and well mixed enough that equal digests can be taken for equal things.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn is_plain_copy(Map { formula, inputs, output, .. }: &Map) -> bool {
    let is_alike = |source: &View| source.layout() == output.layout() && output.layout().is_contiguous();
    *formula == COPY
        && matches!(inputs, [Input::Memory(source), Input::Constant(_), Input::Constant(_)] if is_alike(source))
}

/// Lets the launch that was noted last wait for its epilogue, whether or not it waited when it ran.
#[inline]
pub fn offer(offer: Offer) {
    if !tape::is_running() || dry_run::is_active() {
        return;
    }
    tape::with(|tape| {
        let Some(Entry { touches, redo, .. }) = tape.entries.pop() else { return Ok(()) };
        tape.entries.push(Entry::new(touches, Kind::Product, move |queue, moves| {
            queue.state().op.product = Some(Product::Starting);
            // SAFETY: as for the launch.
            let outcome = redo(queue, moves).map(|()| unsafe { queue.offer(offer) });
            queue.state().op.product = None;
            outcome
        }));
        Ok(())
    });
}

#[inline]
pub fn copy(target: AddressRange, source: AddressRange) -> Pause {
    if target.is_empty() {
        return tape::pause();
    }
    note(|tape| {
        let touches = tape.touches(&[Access::read(source), Access::overwrite(target)])?;
        Ok(Entry::copy(touches[0], touches[1]))
    })
}

#[inline]
pub fn fill(target: AddressRange, byte: u8) -> Pause {
    if target.is_empty() {
        return tape::pause();
    }
    note(|tape| Ok(Entry::fill(tape.touch(Access::overwrite(target))?, byte)))
}

/// A replay copies the bytes from a block of constants.
#[inline]
pub fn upload(target: AddressRange, read: impl Fn(usize, &mut [u8]) -> Result<()>) -> Pause {
    if target.is_empty() {
        return tape::pause();
    }
    note(|tape| {
        tape.uploaded += target.len();
        ensure!(tape.uploaded <= MAX_UPLOADED, "uploads more than {} MiB", MAX_UPLOADED >> 20);
        let mut bytes = vec![0; target.len()];
        read(0, &mut bytes)?;
        let block = tape.push(target, Origin::Constant(bytes));
        let source = Touch { block, home: target, access: Access::read(target) };
        Ok(Entry::copy(source, tape.touch(Access::overwrite(target))?))
    })
}

/// A launch that has its slot among its arguments posts to the tape's in a replay.
pub fn assert(assert: &Arc<DeviceAssert>) {
    tape::with(|tape| {
        tape.asserts.push(assert.clone());
        Ok(())
    });
}
