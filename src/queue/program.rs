//! Turns a group of maps into a program for the fused kernels.

use smallvec::SmallVec;

use super::map::ViewLayout;
use super::{Access, Input, Map, View};
use crate::abi::common::{Divisor, Type, VEC_SIZE};
use crate::abi::fused::*;
use crate::abi::map::{MAP_INPUTS, MAP_PARAMETERS};

/// The alignment of a vector access.
const VECTOR_BYTES: u64 = 16;

#[derive(Default)]
pub struct Fused {
    pub program: Program,
    pub is_double: bool,
    /// How many the program uses.
    slots: usize,
    pub accesses: SmallVec<[Access; 16]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Constant(u64),
    /// A load or a result: see [`Dataflow`].
    Value(usize),
}

impl Fused {
    /// Replaces the program. It is large, so that happens in place.
    ///
    /// Each map comes with whether its result is stored. Views that overlap a written one must equal it. `None` if the
    /// program would need more of anything than it can have, which one map never does.
    pub fn assemble(&mut self, maps: &[(&Map, bool)]) -> Option<()> {
        let is_double = maps.first()?.0.is_double;
        let compute_type = if is_double { Type::F64 } else { Type::F32 };
        let mut dataflow = Dataflow::default();
        dataflow.trace(maps)?;
        let [vector_loads, channel_loads] = dataflow.put_quick_loads_first(compute_type);
        let Dataflow { loads, sources } = &dataflow;
        let mut slots = Slots::new(&dataflow);
        let mut tables = Tables::default();
        let Self { program, accesses, .. } = self;
        (program.load_count, program.step_count, program.length) = (loads.len() as u32, maps.len() as u32, 0);
        (program.vector_loads, program.channel_loads) = (vector_loads as u32, channel_loads as u32);
        let quick = &loads[..vector_loads + channel_loads];
        program.vector_length = quick.iter().map(|(_, view)| view.layout().length()).min().unwrap_or(0);
        accesses.clear();
        accesses.extend(loads.iter().map(|(_, view)| Access::read(view.range())));
        for (load, (_, view)) in program.loads.iter_mut().zip(loads) {
            *load = tables.operand(view)?;
        }
        for (number, (&(map, is_stored), sources)) in maps.iter().zip(sources).enumerate() {
            let step = &mut program.steps[number];
            for (input, &source) in step.inputs.iter_mut().zip(sources) {
                *input = match source {
                    Source::Constant(bits) => FROM_CONSTANT + tables.constants(&[bits])?,
                    Source::Value(value) => slots.source(value, number),
                };
            }
            step.formula = map.formula;
            step.parameters = tables.constants(&map.parameters)?;
            step.slot = slots.keep_result(number)?;
            let output = &mut program.outputs[number];
            *output = Operand { dtype: map.output.layout().dtype, ..Operand::default() };
            step.ending = match is_stored {
                true if is_in_vectors(&map.output, compute_type) => Ending::Vector,
                false if output.dtype == compute_type => Ending::Nothing,
                _ => Ending::Other,
            };
            if is_stored {
                *output = tables.operand(&map.output)?;
                accesses.push(map.output.written());
            }
            program.length = program.length.max(map.length());
        }
        tables.write_into(program);
        (self.is_double, self.slots) = (is_double, slots.used);
        Some(())
    }

    /// The shared memory that a block of this many threads needs.
    pub fn shared_bytes(&self, threads: u32) -> u32 {
        let element = if self.is_double { Type::F64 } else { Type::F32 };
        (self.slots * VEC_SIZE * element.size()) as u32 * threads
    }
}

fn is_in_vectors(view: &View, dtype: Type) -> bool {
    view.layout().dtype == dtype && view.layout().is_contiguous() && view.address().is_multiple_of(VECTOR_BYTES)
}

/// Where each step's inputs come from. A load's value is numbered from 0, and a step's result from `MAX_LOADS`.
#[derive(Default)]
struct Dataflow<'a> {
    /// The views that are read before any step writes them, each with its value's number.
    loads: SmallVec<[(usize, &'a View); MAX_LOADS]>,
    sources: SmallVec<[[Source; MAP_INPUTS]; MAX_STEPS]>,
}

impl<'a> Dataflow<'a> {
    /// `None` if there are too many steps or loads.
    fn trace(&mut self, maps: &[(&'a Map, bool)]) -> Option<()> {
        for (step, (map, _)) in maps.iter().enumerate() {
            let mut sources = [Source::Constant(0); MAP_INPUTS];
            for (source, input) in sources.iter_mut().zip(&map.inputs) {
                *source = match input {
                    Input::Constant(bits) => Source::Constant(*bits),
                    Input::Memory(view) => Source::Value(self.value_of(view, &maps[..step])),
                };
            }
            self.sources.push(sources);
        }
        (maps.len() <= MAX_STEPS && self.loads.len() <= MAX_LOADS).then_some(())
    }

    fn value_of(&mut self, view: &'a View, earlier: &[(&Map, bool)]) -> usize {
        if let Some(writer) = earlier.iter().rposition(|(map, _)| map.output == *view) {
            return MAX_LOADS + writer;
        }
        self.loads.iter().position(|(_, load)| *load == view).unwrap_or_else(|| {
            self.loads.push((self.loads.len(), view));
            self.loads.len() - 1
        })
    }

    /// Returns how many of the loads can be made as whole vectors, and how many of the next by channel.
    fn put_quick_loads_first(&mut self, compute_type: Type) -> [usize; 2] {
        let vectors = self.move_up(0, |view| is_in_vectors(view, compute_type)).min(MAX_VECTOR_LOADS);
        let mut rest = self.loads[vectors..].iter().map(|&(_, view)| view);
        let model = rest.find(|view| view.layout().dtype == compute_type && view.layout().is_by_channel(VEC_SIZE));
        [vectors, model.map_or(0, |model| self.move_up(vectors, |view| view.layout() == model.layout()))]
    }

    /// Among the loads from `start` on, puts those that suit first, and counts them.
    fn move_up(&mut self, start: usize, suits: impl Fn(&View) -> bool) -> usize {
        let mut count = 0;
        for index in start..self.loads.len() {
            if suits(self.loads[index].1) {
                self.loads.swap(start + count, index);
                count += 1;
            }
        }
        count
    }
}

/// Gives each value that outlives the next step a slot, until its last use.
struct Slots {
    last_uses: [usize; MAX_LOADS + MAX_STEPS],
    holders: [Option<usize>; MAX_SLOTS],
    used: usize,
}

impl Slots {
    fn new(Dataflow { loads, sources }: &Dataflow) -> Self {
        let mut slots = Self { last_uses: [0; _], holders: [None; _], used: loads.len() };
        for (holder, (value, _)) in slots.holders.iter_mut().zip(loads) {
            *holder = Some(*value);
        }
        for (step, sources) in sources.iter().enumerate() {
            for source in sources {
                if let Source::Value(value) = source {
                    slots.last_uses[*value] = step;
                }
            }
        }
        slots
    }

    fn source(&self, value: usize, step: usize) -> u8 {
        if step > 0 && value == MAX_LOADS + step - 1 {
            return FROM_LAST_STEP;
        }
        self.holders.iter().position(|holder| *holder == Some(value)).expect("a value is kept until its last use") as u8
    }

    fn keep_result(&mut self, step: usize) -> Option<u8> {
        let value = MAX_LOADS + step;
        if self.last_uses[value] <= step + 1 {
            return Some(NO_SLOT);
        }
        let slot = self.holders.iter().position(|holder| holder.is_none_or(|held| self.last_uses[held] <= step))?;
        self.holders[slot] = Some(value);
        self.used = self.used.max(slot + 1);
        Some(slot as u8)
    }
}

/// The program's indexers and constants, each held once.
#[derive(Default)]
struct Tables<'a> {
    indexers: SmallVec<[&'a ViewLayout; MAX_INDEXERS]>,
    constants: SmallVec<[u64; MAX_CONSTANTS]>,
}

impl<'a> Tables<'a> {
    fn operand(&mut self, view: &'a View) -> Option<Operand> {
        let layout = view.layout();
        let indexer = if layout.is_contiguous() { CONTIGUOUS } else { self.indexer(layout)? };
        Some(Operand { address: view.address(), length: layout.length(), dtype: layout.dtype, indexer })
    }

    fn indexer(&mut self, layout: &'a ViewLayout) -> Option<u32> {
        let index = self.indexers.iter().position(|known| known.axes == layout.axes).unwrap_or_else(|| {
            self.indexers.push(layout);
            self.indexers.len() - 1
        });
        (index < MAX_INDEXERS).then_some(index as u32)
    }

    /// The index of the first.
    fn constants<const N: usize>(&mut self, values: &[u64; N]) -> Option<u8> {
        let index =
            self.constants.windows(N).position(|known| known.first_chunk() == Some(values)).unwrap_or_else(|| {
                self.constants.extend_from_slice(values);
                self.constants.len() - values.len()
            });
        (self.constants.len() <= MAX_CONSTANTS).then_some(index as u8)
    }

    fn write_into(&self, program: &mut Program) {
        program.constants[..self.constants.len()].copy_from_slice(&self.constants);
        for (indexer, layout) in program.indexers.iter_mut().zip(&self.indexers) {
            indexer.rank = layout.rank as u32;
            for (axis, &(size, stride)) in layout.axes[..layout.rank].iter().enumerate() {
                indexer.sizes[axis] = Divisor::new(size);
                indexer.strides[axis] = stride;
            }
        }
    }
}

const _: () = assert!((FROM_CONSTANT as usize).is_multiple_of(MAX_CONSTANTS));
// One map must always fit.
const _: () = assert!(MAX_INDEXERS > MAP_INPUTS && MAX_CONSTANTS >= MAP_INPUTS + MAP_PARAMETERS);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::fixtures::{A, B, C, map_of};

    fn assemble(maps: &[(&Map, bool)]) -> Option<Fused> {
        let mut fused = Fused::default();
        fused.assemble(maps).map(|()| fused)
    }

    #[test]
    fn a_chain_passes_its_value_in_registers_and_touches_only_its_ends() {
        let (first, second) = (map_of(&[A], B), map_of(&[B, A], C));
        let fused = assemble(&[(&first, false), (&second, true)]).unwrap();
        assert_eq!(fused.program.steps[0].slot, NO_SLOT);
        assert_eq!(fused.program.steps[1].inputs[..2], [FROM_LAST_STEP, 0]);
        assert_eq!(
            fused.accesses[..],
            [Access::read(first.views_read().next().unwrap().range()), second.output.written()]
        );
    }

    #[test]
    fn a_result_takes_the_slot_of_a_value_that_is_finished_with() {
        let maps = [map_of(&[A], B), map_of(&[B], C), map_of(&[B, C], A)];
        let fused = assemble(&maps.each_ref().map(|map| (map, true))).unwrap();
        assert_eq!((fused.program.steps[0].slot, fused.slots), (0, 1));
        assert_eq!(fused.program.steps[2].inputs[..2], [0, FROM_LAST_STEP]);
    }

    #[test]
    fn too_many_live_values_do_not_fit() {
        let array = |number: u64| number * 64..number * 64 + 64;
        let results = (1..=MAX_SLOTS as u64 + 1).map(|number| map_of(&[], array(number)));
        let uses = (1..=MAX_SLOTS as u64 + 1).map(|number| map_of(&[array(number)], array(100)));
        let maps: Vec<_> = results.chain(uses).collect();
        assert!(assemble(&maps.iter().map(|map| (map, false)).collect::<Vec<_>>()).is_none());
    }
}
