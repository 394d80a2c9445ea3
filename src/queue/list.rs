//! The commands that have been recorded but not submitted, and what each depends on.
//!
//! Commands may be submitted in any order that respects their dependencies. A write is *current* until something later
//! overwrites or discards all of its range. A command is *dead* once none of its writes is current and no live command
//! reads what it wrote. Nothing here touches a device.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use smallvec::SmallVec;

use super::command::{Command, Work};
use super::epilogue::Tail;
use super::{Access, AddressRange, Mode};

/// A place in the list. It is reused once its command has left.
pub type Id = u8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(u128);

impl Set {
    pub const CAPACITY: usize = u128::BITS as usize;

    pub fn of(id: Id) -> Self {
        Self(1 << id)
    }

    pub fn has(self, id: Id) -> bool {
        self.0 >> id & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }
}

impl BitOr for Set {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Set {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Set {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl SubAssign for Set {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl FromIterator<Id> for Set {
    fn from_iter<I: IntoIterator<Item = Id>>(ids: I) -> Self {
        ids.into_iter().map(Self::of).fold(Self::default(), BitOr::bitor)
    }
}

/// The earlier commands that a piece of work must follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependencies {
    /// It reads what these write.
    pub producers: Set,
    /// It writes what these read or write.
    pub conflicts: Set,
}

impl Dependencies {
    pub fn all(self) -> Set {
        self.producers | self.conflicts
    }
}

pub struct Node {
    pub id: Id,
    pub dependencies: Dependencies,
}

/// The accesses of all commands lie in two short arrays, which are quicker to scan than a tree is to search.
#[derive(Clone, Copy)]
struct Entry {
    range: AddressRange,
    mode: Mode,
    id: Id,
}

/// Few entries overlap a range, so they are tested several at a time, without a branch.
fn touching(entries: &[Entry], range: AddressRange) -> Set {
    let mut found = Set::default();
    let (groups, rest) = entries.as_chunks::<4>();
    let mut note = |entries: &[Entry]| {
        entries.iter().filter(|entry| entry.range.overlaps(range)).for_each(|entry| found |= Set::of(entry.id));
    };
    for group in groups {
        if group.iter().fold(0, |signs, entry| signs | entry.range.overlap_sign(range)) < 0 {
            note(group);
        }
    }
    note(rest);
    found
}

#[derive(Default)]
pub struct CommandList {
    /// In the order of recording.
    nodes: Vec<Node>,
    /// The writes that are current, in the order of recording.
    current: Vec<Entry>,
    /// The reads, and the writes that are no longer current.
    others: Vec<Entry>,
    commands: Vec<Option<Command>>,
    pending: Set,
    /// Those whose work outweighs a launch.
    large: Set,
    /// Those that a launch has computed without storing their results.
    inlined: Set,
    /// Those that read memory which a workspace is about to hand out again.
    expiring: Set,
    /// Freed blocks, each with the commands that still need its memory.
    held: Vec<(AddressRange, Set)>,
    may_have_dead: bool,
}

impl CommandList {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn command(&self, id: Id) -> &Command {
        self.commands[usize::from(id)].as_ref().expect("a node has a command")
    }

    pub fn last_mut(&mut self) -> Option<&mut Command> {
        self.commands[usize::from(self.nodes.last()?.id)].as_mut()
    }

    /// Has the commands that make a range's value do a map's work on it too. Returns false, and changes nothing, unless
    /// all of them can, nothing reads the value, and an addend is in memory.
    pub fn join(&mut self, range: AddressRange, tail: &Tail, op: &'static str) -> bool {
        let writes = self.current.iter().filter(|entry| entry.range.overlaps(range));
        let mut extended = SmallVec::<[_; 2]>::new();
        for entry in writes {
            let is_whole = entry.range == range && (entry.mode == Mode::Overwrite) == extended.is_empty();
            match is_whole.then(|| self.command(entry.id).arguments_with(tail)).flatten() {
                Some(arguments) => extended.push((entry.id, arguments)),
                None => return false,
            }
        }
        let writers: Set = extended.iter().map(|(id, _)| *id).collect();
        let is_read = |node: &Node| !writers.has(node.id) && !(node.dependencies.producers & writers).is_empty();
        let read = if let Tail::Add(addend) = tail { Some(Access::read(addend.range())) } else { None };
        let is_waiting = |read: Access| {
            self.current.iter().chain(&self.others).any(|it| it.mode != Mode::Read && it.range.overlaps(read.range))
        };
        if writers.is_empty() || self.nodes.iter().any(is_read) || read.is_some_and(is_waiting) {
            return false;
        }
        for (id, arguments) in extended {
            self.others.extend(read.map(|Access { range, mode }| Entry { range, mode, id }));
            self.commands[usize::from(id)].as_mut().expect("a node has a command").extend(op, arguments, read);
        }
        true
    }

    /// What a range is a copy of, if that copy alone is to write it, and no waiting command makes the original. A later
    /// write there must follow the copy, so the original is as it was.
    pub fn original_of(&self, range: AddressRange) -> Option<AddressRange> {
        let writers = touching(&self.current, range);
        let node =
            self.nodes.iter().find(|node| writers == Set::of(node.id) && node.dependencies.producers.is_empty())?;
        let copy = self.command(node.id).as_map().filter(|map| map.keeps_bits())?;
        let whole = Some(copy.output.range()).filter(|whole| whole.contains(range))?;
        Some(copy.plain_source()?.part((range.start() - whole.start()) as usize, range.len()))
    }

    pub fn pending(&self) -> Set {
        self.pending
    }

    pub fn large(&self) -> Set {
        self.large
    }

    pub fn inlined(&self) -> Set {
        self.inlined
    }

    pub fn expiring(&self) -> Set {
        self.expiring
    }

    /// What makes room in a full list. Its large maps are mostly inlined ones, which cost nothing unless they are
    /// submitted, and its newest commands may be about to die.
    pub fn cheapest_to_submit(&self) -> Set {
        const ENOUGH: usize = Set::CAPACITY / 8;
        let small = self.pending - self.large;
        if small.len() >= ENOUGH {
            return small;
        }
        let mut older: Vec<Id> = self.nodes.iter().rev().skip(2 * ENOUGH).rev().map(|node| node.id).collect();
        older.sort_by_key(|&id| self.command(id).as_map().map_or(0, |map| map.length()));
        older.into_iter().take(ENOUGH).collect()
    }

    /// The commands with a current write.
    pub fn current(&self) -> Set {
        self.current.iter().map(|entry| entry.id).collect()
    }

    /// The ranges of these commands' current writes.
    pub fn results_of(&self, commands: Set) -> impl Iterator<Item = AddressRange> {
        self.current.iter().filter(move |entry| commands.has(entry.id)).map(|entry| entry.range)
    }

    pub fn touching(&self, range: AddressRange) -> Set {
        touching(&self.current, range) | touching(&self.others, range)
    }

    /// Takes note of work that follows everything in the list, and returns what it depends on.
    pub fn follow_with(&mut self, accesses: &[Access]) -> Dependencies {
        let mut dependencies = Dependencies::default();
        let mut ends_values = false;
        for access in accesses {
            let writers = touching(&self.current, access.range);
            if access.reads() {
                dependencies.producers |= writers;
            }
            if access.writes() {
                dependencies.conflicts |= writers | touching(&self.others, access.range);
                ends_values |= access.mode == Mode::Overwrite && !writers.is_empty();
            }
        }
        if ends_values {
            let overwrites = |entry: &Entry, it: &Access| it.mode == Mode::Overwrite && it.range.contains(entry.range);
            let before = self.others.len();
            self.others.extend(self.current.extract_if(.., |entry| accesses.iter().any(|it| overwrites(entry, it))));
            self.may_have_dead |= self.others.len() > before;
        }
        dependencies
    }

    /// There must be room.
    pub fn push(&mut self, command: Command, accesses: &[Access]) -> Id {
        let dependencies = self.follow_with(accesses);
        let id = self.pending.0.trailing_ones() as Id;
        assert!(usize::from(id) < Set::CAPACITY, "the command list is full");
        self.pending |= Set::of(id);
        if !matches!(&command.work, Work::Map(map) if !map.is_large()) {
            self.large |= Set::of(id);
        }
        self.nodes.push(Node { id, dependencies });
        for &Access { range, mode } in accesses {
            if mode == Mode::Read { &mut self.others } else { &mut self.current }.push(Entry { range, mode, id });
        }
        if usize::from(id) == self.commands.len() {
            self.commands.push(None);
        }
        self.commands[usize::from(id)] = Some(command);
        id
    }

    /// Says that nothing later will read what the range holds now. Returns the commands that touch it.
    pub fn discard(&mut self, range: AddressRange) -> Set {
        self.follow_with(&[Access::overwrite(range)]).conflicts
    }

    /// Keeps a block that has been freed until these commands have left.
    pub fn hold(&mut self, block: AddressRange, commands: Set) {
        self.held.push((block, commands));
    }

    pub fn held(&self) -> &[(AddressRange, Set)] {
        &self.held
    }

    /// A block that no command needs any longer.
    pub fn take_unheld(&mut self) -> Option<AddressRange> {
        let index = self.held.iter().position(|(_, commands)| commands.is_empty())?;
        Some(self.held.swap_remove(index).0)
    }

    pub fn mark_expiring(&mut self, commands: Set) {
        self.expiring |= commands;
    }

    pub fn mark_inlined(&mut self, commands: Set) {
        self.inlined |= commands;
    }

    /// Drops the dead commands. `read` are those whose results are read by work that is not in the list.
    pub fn drop_dead(&mut self, read: Set) {
        if std::mem::take(&mut self.may_have_dead) {
            let live = self.with_all(self.current() | read, |dependencies| dependencies.producers);
            self.remove(self.pending - live);
        }
    }

    /// These commands, and all that must come before them.
    pub fn closure(&self, roots: Set) -> Set {
        self.with_all(roots & self.pending, Dependencies::all)
    }

    fn with_all(&self, mut found: Set, edges: impl Fn(Dependencies) -> Set) -> Set {
        for node in self.nodes.iter().rev() {
            if found.has(node.id) {
                found |= edges(node.dependencies);
            }
        }
        found
    }

    pub fn remove(&mut self, leaving: Set) {
        if leaving.is_empty() {
            return;
        }
        self.nodes.retain_mut(|Node { id, dependencies }| {
            dependencies.producers -= leaving;
            dependencies.conflicts -= leaving;
            if leaving.has(*id) {
                self.commands[usize::from(*id)] = None;
            }
            !leaving.has(*id)
        });
        self.current.retain(|entry| !leaving.has(entry.id));
        self.others.retain(|entry| !leaving.has(entry.id));
        for set in [&mut self.pending, &mut self.large, &mut self.inlined, &mut self.expiring] {
            *set -= leaving;
        }
        self.held.iter_mut().for_each(|(_, commands)| *commands -= leaving);
        // What stays may have been kept only for what has left.
        self.may_have_dead |= self.others.iter().any(|entry| entry.mode != Mode::Read);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::fixtures::{A, B, C, copy, large};
    use crate::queue::range::range;

    fn survivors(list: &mut CommandList) -> Set {
        list.drop_dead(Set::default());
        list.pending()
    }

    #[test]
    fn a_result_that_is_overwritten_unread_is_dropped() {
        let mut list = CommandList::default();
        copy(&mut list, A, B);
        let last = copy(&mut list, C, B);
        assert_eq!(survivors(&mut list), Set::of(last));
    }

    #[test]
    fn a_full_list_gives_up_its_small_maps_and_then_its_shortest() {
        let mut list = CommandList::default();
        let longest = copy(&mut list, large(0), large(1));
        let half = |number: u64| large(number).start..large(number).start + (1 << 23);
        let halves: Set = (2..113).map(|number| copy(&mut list, half(0), half(number))).collect();
        let small: Set = (0..16).map(|_| copy(&mut list, A, B)).collect();
        assert_eq!(list.cheapest_to_submit(), small);
        list.remove(small);
        assert!(!list.cheapest_to_submit().has(longest) && !(list.cheapest_to_submit() & halves).is_empty());
    }

    #[test]
    fn a_discarded_result_lives_for_as_long_as_its_reader() {
        let mut list = CommandList::default();
        let both = Set::from_iter([copy(&mut list, A, B), copy(&mut list, B, C)]);
        list.discard(range(B));
        assert_eq!(survivors(&mut list), both);
        list.discard(range(C));
        assert!(survivors(&mut list).is_empty());
    }

    #[test]
    fn a_result_that_is_only_partly_overwritten_stays() {
        let mut list = CommandList::default();
        let first = copy(&mut list, A, B);
        list.discard(range(B.start..B.end - 4));
        assert_eq!(survivors(&mut list), Set::of(first));
    }

    #[test]
    fn a_read_needs_only_its_producers_and_a_write_needs_the_readers_too() {
        let mut list = CommandList::default();
        let (to_b, to_c) = (copy(&mut list, A, B), copy(&mut list, A, C));
        assert_eq!(list.follow_with(&[Access::read(range(B))]).all(), Set::of(to_b));
        assert_eq!(list.follow_with(&[Access::overwrite(range(A))]).all(), Set::from_iter([to_b, to_c]));
    }

    #[test]
    fn a_copy_stands_for_its_original_while_that_is_in_memory_and_nothing_else_writes_the_copy() {
        let mut list = CommandList::default();
        copy(&mut list, A, B);
        copy(&mut list, B, C);
        assert_eq!(list.original_of(range(B.start + 4..B.end)), Some(range(A.start + 4..A.end)));
        assert_eq!(list.original_of(range(C)), None);
        copy(&mut list, A.start..A.start + 4, B.start..B.start + 4);
        assert_eq!(list.original_of(range(B)), None);
    }

    #[test]
    fn a_reused_place_inherits_no_dependants() {
        let mut list = CommandList::default();
        let (first, second) = (copy(&mut list, A, B), copy(&mut list, B, C));
        list.remove(Set::of(first));
        assert_eq!(copy(&mut list, A, 4000..4064), first);
        assert_eq!(list.closure(Set::of(second)), Set::of(second));
    }
}
