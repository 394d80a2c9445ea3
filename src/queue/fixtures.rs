//! Commands for the tests of the passes, over memory that does not exist.

use std::ops::Range;

use smallvec::smallvec;

use super::command::{Command, Opaque, Work};
use super::list::{CommandList, Id};
use super::range::range;
use super::{Access, Input, Map, View};
use crate::abi::common::Type;

pub const A: Range<u64> = 1024..1088;
pub const B: Range<u64> = 2048..2112;
pub const C: Range<u64> = 3072..3136;

/// One of many arrays that are large enough to be left unstored.
pub fn large(number: u64) -> Range<u64> {
    (number + 1) << 24..(number + 2) << 24
}

pub fn floats(bytes: Range<u64>) -> View {
    View::contiguous(range(bytes), Type::F32).unwrap()
}

pub fn map_of(inputs: &[Range<u64>], output: Range<u64>) -> Map {
    let input = |index| inputs.get(index).cloned().map(floats).map_or(Input::Constant(0), Input::Memory);
    Map { formula: 1, is_double: false, inputs: std::array::from_fn(input), parameters: [0; 4], output: floats(output) }
}

pub fn push(list: &mut CommandList, map: Map) -> Id {
    let accesses = map.accesses();
    list.push(Command::new(Work::Map(map), "map"), &accesses)
}

pub fn copy(list: &mut CommandList, source: Range<u64>, target: Range<u64>) -> Id {
    push(list, Map::copy(floats(source), floats(target)))
}

pub fn product(list: &mut CommandList, source: Range<u64>, target: Range<u64>) -> Id {
    let accesses = [Access::read(range(source)), Access::overwrite(range(target))];
    let work = Work::Opaque(Opaque::Library(Box::new(|_| Ok(()))), smallvec![accesses[0], accesses[1]]);
    list.push(Command::new(work, "product"), &accesses)
}
