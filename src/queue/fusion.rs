//! Decides which commands go to the GPU now, which of them share a launch, and which results are stored.
//!
//! Maps share a launch if each thread needs only its own results: whatever one writes, the others touch as the very
//! same view or not at all. A result is stored only if something outside the launch can still read it.
//!
//! A large result that may still be read, but is wanted now only as a step towards another, is *inlined*: the launch
//! computes it without storing it, and its command stays in the list. If it dies first, it never costs a store. A
//! command is inlined only once, so no result is computed more than twice.

use smallvec::SmallVec;

use super::list::{CommandList, Dependencies, Id, Node, Set};
use super::program::Fused;
use super::{AddressRange, Map, View};
use crate::abi::fused::{MAX_LOADS, MAX_STEPS};
use crate::abi::map::MAP_INPUTS;

pub struct Request<'a> {
    /// Of the work that is about to follow. Its producers' results must be in memory, and its conflicts must have run.
    pub needs: Dependencies,
    /// The one input of that work, if it can compute that input itself.
    pub computable: Option<Computable<'a>>,
    /// Without it, each map gets a launch of its own.
    pub fuses: bool,
}

#[derive(Clone, Copy)]
pub struct Computable<'a> {
    pub view: &'a View,
    /// Whether other work is about to read it too, so that it is better stored than inlined.
    pub is_kept: bool,
}

pub enum Launch<'a> {
    Opaque(Id),
    Maps(&'a [Id], &'a Fused),
}

#[derive(Default)]
pub struct Outcome {
    /// The commands that have run, or are in the prologue, and so leave the list.
    pub finished: Set,
    pub inlined: Set,
    /// The maps that the following work must run itself, to get its input.
    pub prologue: Option<Members>,
}

pub type Members = SmallVec<[Id; MAX_STEPS]>;

/// Calls `emit` for each launch, in order. The list must have no dead commands. Each program is made in `fused`, which
/// ends as the prologue's if there is one.
pub fn plan(list: &CommandList, request: &Request, fused: &mut Fused, emit: impl FnMut(Launch)) -> Outcome {
    let mut selected = list.closure(request.needs.all());
    let mut forced = request.needs.all();
    if request.computable.is_none() {
        forced |= expiring_readers(list, selected) | expiring_companions(list, selected);
        selected = list.closure(forced);
    }
    let outcome = Outcome::default();
    let mut planner = Planner { list, request, selected, forced, current: list.current(), fused, emit, outcome };

    let mut group = Group::default();
    for node in list.nodes().iter().filter(|node| selected.has(node.id)) {
        let Some(map) = list.command(node.id).as_map() else {
            // Other work goes ahead of the group if it can, which lets the group grow.
            if !(node.dependencies.all() & group.set).is_empty() {
                planner.launch(&group.members);
                group.clear();
            }
            (planner.emit)(Launch::Opaque(node.id));
            continue;
        };
        if !(request.fuses && group.try_add(node.id, map)) {
            planner.launch(&group.members);
            group.clear();
            assert!(group.try_add(node.id, map), "an empty group takes any map");
        }
    }
    if !planner.leave_as_prologue(&group.members) {
        planner.launch(&group.members);
    }
    Outcome { finished: selected - planner.outcome.inlined, ..planner.outcome }
}

/// Large maps that read a selected map's result from memory that is about to be reused. That would soon force them out
/// in a launch of their own, so they do better to join this one.
fn expiring_readers(list: &CommandList, selected: Set) -> Set {
    let candidates = (list.expiring() & list.large()) - selected;
    if candidates.is_empty() {
        return candidates;
    }
    let is_map = |id: &Id| list.command(*id).as_map().is_some();
    let maps: Set = list.nodes().iter().map(|node| node.id).filter(|id| selected.has(*id)).filter(is_map).collect();
    let readers = list.nodes().iter().filter(|node| !(node.dependencies.producers & maps).is_empty());
    readers.map(|node| node.id).filter(is_map).collect::<Set>() & candidates
}

/// The same holds for any small map that reads such memory, if other small maps are going now, and it needs no more.
fn expiring_companions(list: &CommandList, selected: Set) -> Set {
    let candidates = list.expiring() - list.large() - selected;
    if candidates.is_empty() || (selected - list.large()).is_empty() {
        return Set::default();
    }
    let is_ready = |node: &&Node| candidates.has(node.id) && (node.dependencies.all() - selected).is_empty();
    list.nodes().iter().filter(is_ready).map(|node| node.id).collect()
}

#[derive(Default)]
struct Group<'a> {
    members: Members,
    set: Set,
    first: Option<&'a Map>,
    views: SmallVec<[Touched<'a>; MAX_LOADS + MAX_STEPS]>,
    loads: usize,
}

/// A view that a member touches. Its range is repeated here, where a scan is quick.
struct Touched<'a> {
    range: AddressRange,
    view: &'a View,
    is_written: bool,
}

/// How a view lies among those of a group.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    New,
    Known(usize),
    /// It overlaps another, and one of the two is written.
    Crossing,
}

impl<'a> Group<'a> {
    /// Returns false, and changes nothing, if the map cannot share their launch.
    fn try_add(&mut self, id: Id, map: &'a Map) -> bool {
        let is_alike = |first: &Map| {
            first.is_double == map.is_double
                && (!(first.is_large() || map.is_large()) || first.length() == map.length())
        };
        if self.members.len() == MAX_STEPS || !self.first.is_none_or(is_alike) {
            return false;
        }
        let mut loads = SmallVec::<[&View; MAP_INPUTS]>::new();
        for view in map.views_read() {
            match self.standing(view, false) {
                Standing::Crossing => return false,
                Standing::New if !loads.contains(&view) => loads.push(view),
                _ => {}
            }
        }
        let output = self.standing(&map.output, true);
        if output == Standing::Crossing || self.loads + loads.len() > MAX_LOADS {
            return false;
        }
        self.members.push(id);
        self.set |= Set::of(id);
        self.first.get_or_insert(map);
        self.loads += loads.len();
        for &view in loads.iter().filter(|view| ***view != map.output) {
            self.views.push(Touched { range: view.range(), view, is_written: false });
        }
        match output {
            Standing::Known(index) => self.views[index].is_written = true,
            _ => self.views.push(Touched { range: map.output.range(), view: &map.output, is_written: true }),
        }
        true
    }

    fn standing(&self, view: &View, writes: bool) -> Standing {
        let (range, mut standing) = (view.range(), Standing::New);
        for (index, other) in self.views.iter().enumerate().filter(|(_, other)| other.range.overlaps(range)) {
            if other.view == view {
                standing = Standing::Known(index);
            } else if writes || other.is_written {
                return Standing::Crossing;
            }
        }
        standing
    }

    fn clear(&mut self) {
        self.members.clear();
        self.views.clear();
        (self.set, self.first, self.loads) = Default::default();
    }
}

struct Planner<'a, F> {
    list: &'a CommandList,
    request: &'a Request<'a>,
    selected: Set,
    /// Those that must leave the list.
    forced: Set,
    current: Set,
    fused: &'a mut Fused,
    emit: F,
    outcome: Outcome,
}

impl<'a, F: FnMut(Launch)> Planner<'a, F> {
    fn map(&self, id: Id) -> &'a Map {
        self.list.command(id).as_map().expect("a group has only maps")
    }

    fn launch(&mut self, members: &[Id]) {
        if members.is_empty() {
            return;
        }
        if let Some(inlined) = self.assemble(members, Set::default()) {
            self.outcome.inlined |= inlined;
            return (self.emit)(Launch::Maps(members, self.fused));
        }
        assert!(members.len() > 1, "one map always fits a program");
        let (head, tail) = members.split_at(members.len() / 2);
        self.launch(head);
        self.launch(tail);
    }

    /// Returns false unless the following work can run this group.
    fn leave_as_prologue(&mut self, members: &[Id]) -> bool {
        let (Some(computable), Some(&last)) = (self.request.computable, members.last()) else { return false };
        let (input, is_kept) = (computable.view, computable.is_kept);
        let Dependencies { producers, conflicts } = self.request.needs;
        let fits = |&id: &Id| {
            !conflicts.has(id) && !self.map(id).is_double && self.map(id).length() == input.layout().length()
        };
        if producers != Set::of(last) || self.map(last).output != *input || !members.iter().all(fits) {
            return false;
        }
        let passed = if is_kept { Set::default() } else { producers };
        let Some(inlined) = self.assemble(members, passed) else { return false };
        self.outcome.inlined |= inlined;
        self.outcome.prologue = Some(members.into());
        true
    }

    /// Makes the program, and returns the members that it inlines. The following work gets the results of `passed` in
    /// registers.
    fn assemble(&mut self, members: &[Id], passed: Set) -> Option<Set> {
        let group: Set = members.iter().copied().collect();
        let inlined = self.inlinable(group, self.forced - passed);
        let finished = group - inlined;
        let mut wanted = self.current | (self.request.needs.producers - passed);
        for node in self.list.nodes().iter().filter(|node| !finished.has(node.id)) {
            wanted |= node.dependencies.producers;
        }
        let steps: SmallVec<[_; MAX_STEPS]> =
            members.iter().map(|&id| (self.map(id), (wanted & finished).has(id))).collect();
        self.fused.assemble(&steps).map(|()| inlined)
    }

    /// The members that can stay in the list, because their inputs will be as they are now.
    fn inlinable(&self, group: Set, forced: Set) -> Set {
        let list = self.list;
        let mut inlined = (group & list.large()) - list.inlined() - list.expiring() - forced;
        let mut before = Set::default();
        while inlined != before && !inlined.is_empty() {
            before = inlined;
            for node in list.nodes().iter().filter(|node| self.selected.has(node.id)) {
                let Dependencies { producers, conflicts } = node.dependencies;
                if !group.has(node.id) {
                    inlined -= producers | conflicts;
                } else if !inlined.has(node.id) {
                    inlined -= conflicts;
                } else if self.map(node.id).is_in_place() && (producers & conflicts & inlined).is_empty()
                    || !(conflicts & (group - inlined)).is_empty()
                {
                    // It changes an array that is in use, which is unlikely to die unread.
                    inlined -= Set::of(node.id);
                }
            }
        }
        inlined
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::queue::Access;
    use crate::queue::fixtures::{A, B, C, copy, floats, large, map_of, product, push};
    use crate::queue::range::range;

    /// Submits what an access needs. Gives each launch's commands, and the starts of the ranges that it stores.
    fn submit(list: &mut CommandList, access: Access) -> Vec<(Vec<Id>, Vec<u64>)> {
        let needs = list.follow_with(&[access]);
        list.drop_dead(needs.producers);
        let mut launches = Vec::new();
        let outcome = plan(list, &Request { needs, computable: None, fuses: true }, &mut Fused::default(), |launch| {
            launches.push(match launch {
                Launch::Opaque(id) => (vec![id], vec![]),
                Launch::Maps(members, fused) => (members.to_vec(), stores(fused)),
            })
        });
        list.mark_inlined(outcome.inlined);
        list.remove(outcome.finished);
        launches
    }

    fn stores(fused: &Fused) -> Vec<u64> {
        fused.accesses.iter().filter(|access| access.writes()).map(|access| access.range.start()).collect()
    }

    fn read(list: &mut CommandList, bytes: Range<u64>) -> Vec<(Vec<Id>, Vec<u64>)> {
        submit(list, Access::read(range(bytes)))
    }

    #[test]
    fn a_copy_that_is_changed_in_place_is_stored_once() {
        let mut list = CommandList::default();
        let ids = vec![copy(&mut list, A, B), push(&mut list, map_of(&[B, C], B))];
        assert_eq!(read(&mut list, B), [(ids, vec![B.start])]);
    }

    #[test]
    fn a_discarded_temporary_is_not_stored() {
        let mut list = CommandList::default();
        let ids = vec![copy(&mut list, A, B), copy(&mut list, B, C)];
        list.discard(range(B));
        assert_eq!(read(&mut list, C), [(ids, vec![C.start])]);
    }

    #[test]
    fn a_shifted_view_of_a_result_needs_a_second_launch() {
        let mut list = CommandList::default();
        copy(&mut list, A, B);
        copy(&mut list, B.start + 4..B.end + 4, C);
        assert_eq!(read(&mut list, C).len(), 2);
    }

    #[test]
    fn unrelated_work_goes_ahead_of_a_group() {
        let mut list = CommandList::default();
        let first = copy(&mut list, A, B);
        let opaque = product(&mut list, A, C);
        let last = push(&mut list, map_of(&[B, C], B));
        assert_eq!(read(&mut list, B), [(vec![opaque], vec![]), (vec![first, last], vec![B.start])]);
    }

    #[test]
    fn a_map_that_must_soon_run_joins_an_unrelated_launch() {
        let mut list = CommandList::default();
        let ids = vec![copy(&mut list, A, B), copy(&mut list, 4000..4064, C)];
        let readers = list.discard(range(A));
        list.mark_expiring(readers);
        assert_eq!(read(&mut list, C), [(ids, vec![B.start, C.start])]);
    }

    #[test]
    fn a_large_intermediate_is_inlined_once_and_stored_the_second_time() {
        let mut list = CommandList::default();
        let middle = copy(&mut list, large(0), large(1));
        copy(&mut list, large(1), large(2));
        assert_eq!(read(&mut list, large(2))[0].1, [large(2).start]);
        assert_eq!(list.pending(), Set::of(middle));
        copy(&mut list, large(1), large(3));
        assert_eq!(read(&mut list, large(3))[0].1, [large(1).start, large(3).start]);
        assert!(list.pending().is_empty());
    }

    #[test]
    fn a_result_whose_input_the_launch_overwrites_is_stored() {
        let mut list = CommandList::default();
        copy(&mut list, large(0), large(1));
        push(&mut list, map_of(&[large(0), large(1)], large(0)));
        assert_eq!(read(&mut list, large(0))[0].1, [large(1).start, large(0).start]);
    }

    #[test]
    fn so_is_an_update_that_replaces_its_gradient() {
        let (mut list, [gradient, mean, weights]) = (CommandList::default(), [0, 1, 2]);
        push(&mut list, map_of(&[large(mean), large(gradient)], large(mean)));
        push(&mut list, map_of(&[large(mean)], large(gradient)));
        push(&mut list, map_of(&[large(weights), large(gradient)], large(weights)));
        assert_eq!(read(&mut list, large(weights))[0].1, [mean, gradient, weights].map(|array| large(array).start));
    }

    #[test]
    fn an_inlined_result_is_stored_before_its_input_changes() {
        let mut list = CommandList::default();
        copy(&mut list, large(0), large(1));
        copy(&mut list, large(1), large(2));
        read(&mut list, large(2));
        assert_eq!(submit(&mut list, Access::overwrite(range(large(0))))[0].1, [large(1).start]);
    }

    #[test]
    fn a_reduction_takes_its_whole_expression_and_stores_only_what_it_is_told_to() {
        let mut list = CommandList::default();
        push(&mut list, map_of(&[large(0), large(1)], large(2)));
        push(&mut list, map_of(&[large(2)], large(3)));
        let needs = list.follow_with(&[Access::read(range(large(3)))]);
        let reduce = |is_kept| {
            let computable = Some(Computable { view: &floats(large(3)), is_kept });
            let (request, mut prologue) = (Request { needs, computable, fuses: true }, Fused::default());
            let outcome = plan(&list, &request, &mut prologue, |_| panic!("nothing is launched"));
            assert!(outcome.prologue.is_some());
            (stores(&prologue), outcome.inlined.len())
        };
        assert_eq!([false, true].map(reduce), [(vec![], 2), (vec![large(3).start], 1)]);
    }
}
