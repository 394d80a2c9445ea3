//! Watches what an op records, so that one which comes to a single command can be repeated on other ranges.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::epilogue::Offer;
use super::range::relocated;
use super::values::Number;
use super::{Access, AddressRange, Map, Mode, Queue, dry_run};
use crate::device::counters::Counter;
use crate::device::{Arguments, Words};
use crate::error::Result;

/// Each range's old place, and its new one.
pub type Moves = [[AddressRange; 2]];

// Nearly all are maps, and a box would cost each repeat a load.
#[allow(clippy::large_enum_variant)]
pub enum Recorded {
    Map(Map),
    Launch(KeptLaunch),
}

impl Recorded {
    pub fn accesses(&self) -> SmallVec<[Access; 4]> {
        match self {
            Self::Map(map) => map.accesses(),
            Self::Launch(launch) => launch.accesses[..].into(),
        }
    }
}

pub struct KeptLaunch {
    accesses: Vec<Access>,
    redo: Box<Redo>,
    offer: Option<Offer>,
    product: Option<KeptProduct>,
    multiplications: u64,
}

type Redo = dyn Fn(&Queue, &Moves, &[Access]) -> Result<()>;

pub(super) struct KeptProduct {
    pub description: Number,
    pub inputs: SmallVec<[AddressRange; 3]>,
    pub output: Access,
}

impl KeptLaunch {
    /// With `may_die_unread`, a product that overwrites its output waits in the list.
    ///
    /// # Safety
    /// Each range that it touched must move to one of the same length and alignment. Ranges that did not start together
    /// must have been apart, and those that it writes must still be.
    pub unsafe fn repeat(&self, queue: &Queue, moves: &Moves, may_die_unread: bool) -> Result<()> {
        let range = |range| moves.iter().find(|[old, _]| *old == range).map_or(range, |[_, new]| *new);
        let access = |access: &Access| Access { range: range(access.range), ..*access };
        let accesses: SmallVec<[_; 12]> = self.accesses.iter().map(access).collect();
        let launch = || {
            (self.redo)(queue, moves, &accesses)?;
            // SAFETY: it is the offer that followed this launch.
            self.offer.into_iter().for_each(|offer| unsafe { queue.offer(offer) });
            Ok(())
        };
        Counter::Multiplications.add_many(self.multiplications);
        let Some(KeptProduct { description, inputs, output }) = &self.product else { return launch() };
        let inputs: SmallVec<[_; 3]> = inputs.iter().copied().map(range).collect();
        let may_die_unread = may_die_unread && output.mode == Mode::Overwrite;
        queue.numbered_product(*description, &inputs, access(output), may_die_unread, launch)
    }
}

/// What the op has done so far.
#[derive(Default)]
struct Watch {
    records: usize,
    /// The first command, with the name of its op.
    command: Option<(&'static str, Recorded)>,
    product: Option<KeptProduct>,
    multiplications: u64,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Runs an op. Returns its name and its command, if that was all that it recorded.
pub fn watch(op: impl FnOnce() -> Result<()>) -> Result<Option<(&'static str, Recorded)>> {
    /// A panic is caught further up, and the thread lives on.
    struct Stop;
    impl Drop for Stop {
        fn drop(&mut self) {
            WATCH.set(None);
        }
    }
    let _stop = Stop;
    WATCH.set(Some(Watch::default()));
    op()?;
    let Watch { records, command, product, multiplications } = WATCH.take().unwrap_or_default();
    Ok(match command {
        Some((op, Recorded::Launch(launch))) if records == 1 + usize::from(product.is_some()) => {
            Some((op, Recorded::Launch(KeptLaunch { product, multiplications, ..launch })))
        }
        command => command.filter(|_| records == 1),
    })
}

/// Runs work that is not the op's own, and that a repeat does for itself if it must.
pub fn unwatched<T>(body: impl FnOnce() -> T) -> T {
    let watch = WATCH.take();
    let result = body();
    WATCH.set(watch);
    result
}

#[inline]
fn note(change: impl FnOnce(&mut Watch)) {
    WATCH.with_borrow_mut(|watch| watch.as_mut().filter(|_| !dry_run::is_active()).map(change));
}

pub(super) fn note_record() {
    note(|watch| watch.records += 1);
}

/// For a map that is about to be recorded, as it is before anything that depends on values has rewritten it.
pub fn note_map(queue: &Queue, map: &Map) {
    note(|watch| _ = watch.command.get_or_insert_with(|| (queue.op_name(), Recorded::Map(map.clone()))));
}

/// `redo` records the launch with other arguments and accesses.
#[inline]
pub(super) fn note_launch<Args: Arguments>(
    queue: &Queue,
    arguments: &Args,
    accesses: &[Access],
    redo: impl Fn(&Queue, &Args, &[Access]) -> Result<()> + 'static,
) {
    note(|watch| {
        if watch.command.is_some() {
            return;
        }
        let mut arguments = arguments.copied();
        // A range that is reached in any other way than by an address among the arguments cannot move.
        watch.records += usize::from(!has_addresses_of(&mut arguments, accesses));
        let redo = Box::new(move |queue: &Queue, moves: &Moves, accesses: &[Access]| {
            let mut arguments = arguments.copied();
            arguments.for_each_word(&mut |word| *word = relocated(*word, moves));
            redo(queue, &arguments, accesses)
        });
        let launch = KeptLaunch { accesses: accesses.into(), redo, offer: None, product: None, multiplications: 0 };
        watch.command = Some((queue.op_name(), Recorded::Launch(launch)));
    });
}

fn has_addresses_of(arguments: &mut dyn Words, accesses: &[Access]) -> bool {
    let mut unfound = SmallVec::<[_; 12]>::from(accesses);
    arguments.for_each_word(&mut |word| unfound.retain(|access| !access.range.holds(*word)));
    unfound.is_empty()
}

pub(super) fn note_offer(offer: Offer) {
    note(|watch| {
        if let Some((_, Recorded::Launch(launch))) = &mut watch.command {
            launch.offer = Some(offer);
        }
    });
}

pub(super) fn note_product(description: Number, inputs: &[AddressRange], output: Access) {
    note(|watch| watch.product = Some(KeptProduct { description, inputs: inputs.into(), output }));
}

pub fn note_multiplications(count: u64) {
    note(|watch| watch.multiplications += count);
}
