//! `nd4jrs.PackedCall`: an op and all its operands in one call. That class describes the format.

use std::cell::Cell;

use smallvec::SmallVec;

use super::custom_ops::{output_shapes, run, written};
use super::generators::Random;
use crate::array::shape_info::{self, ShapeInfo};
use crate::array::{DType, Tensor};
use crate::compute::random::Generator;
use crate::error::{Error, Result};
use crate::jni::arrays::operand;
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::jni::marshal::LongArray;
use crate::ops::framework::{Call, catalogue};
use crate::ops::legacy::binary::{BROADCAST, PAIRWISE, PAIRWISE_BOOL, Pairing, SCALAR, SCALAR_BOOL};
use crate::ops::legacy::reductions::{REDUCE_FLOAT, REDUCE_SAME};
use crate::ops::legacy::transforms::{ANY, BOOL, FLOAT, SAME, STRICT};
use crate::settings;

natives! { NATIVES:
    Exception {
        fn isSynchronous() -> bool = Ok(settings::get()?.sync);
        fn runLegacy(entry: i32, number: i32, words: LongArray, length: i32) =
            words.with_first(length, |words| run_legacy(entry as usize, number, Words(words)));
        fn runCustom(hash: i64, in_place: bool, generator: i64, words: LongArray, length: i32) -> bool = {
            // SAFETY: Java passes the handle of the thread's generator.
            let random = unsafe { Random::at(generator as u64) }?;
            words.with_first(length, |words| run_custom(hash, in_place, random, Words(words)))
        };
        fn findShapes(hash: i64, words: LongArray, length: i32) -> Vec<i64> =
            words.with_first(length, |words| find_shapes(hash, Words(words)));
    }
}

type Arrays = SmallVec<[Tensor; 8]>;

/// The words that are still to be read.
struct Words<'a>(&'a [i64]);

fn malformed() -> Error {
    Error::Internal("a packed call is malformed".into())
}

impl<'a> Words<'a> {
    fn word(&mut self) -> Result<i64> {
        self.0.split_off_first().copied().ok_or_else(malformed)
    }

    fn list(&mut self) -> Result<&'a [i64]> {
        let length = self.word()? as usize;
        self.0.split_off(..length).ok_or_else(malformed)
    }

    /// Appends a list of arrays. Returning it would copy a kilobyte several times.
    fn arrays(&mut self, arrays: &mut Arrays) -> Result<()> {
        for _ in 0..self.word()? {
            // SAFETY: Java passes the handle of the array's buffer, or 0.
            let buffer = unsafe { Handle::at(self.word()? as u64) }?;
            arrays.push(operand(buffer, shape_info::parse(self.list()?)?)?.to_current_device()?);
        }
        Ok(())
    }
}

/// `entry` is the position of a constant in `PackedCall.Entry`.
fn run_legacy(entry: usize, number: i32, mut words: Words) -> Result<()> {
    let mut arrays = Arrays::new();
    words.arrays(&mut arrays)?;
    match (entry, &arrays[..]) {
        (0..=4, [x, z]) => [&STRICT, &SAME, &ANY, &FLOAT, &BOOL][entry].transform(number, x, &[], z),
        (5 | 6, [x, y, z]) => [&PAIRWISE, &PAIRWISE_BOOL][entry - 5].combine(number, [x, y, z], Pairing::Elements, &[]),
        (7 | 8, [x, y, z]) => [&SCALAR, &SCALAR_BOOL][entry - 7].combine(number, [x, y, z], Pairing::Scalar, &[]),
        (9, [x, y, z, axes]) => SCALAR.combine(number, [x, y, z], Pairing::ScalarAlong(axes), &[]),
        (10, [x, y, z, axes]) => BROADCAST.combine(number, [x, y, z], Pairing::Along(axes), &[]),
        (11 | 12, [x, z, axes @ ..]) => {
            [&REDUCE_SAME, &REDUCE_FLOAT][entry - 11].reduce(number, x, axes.first(), &[], z)
        }
        _ => Err(malformed()),
    }
}

/// Lends `body` the call that the words describe.
fn with_call<T>(
    mut words: Words,
    in_place: bool,
    generator: Generator,
    body: impl FnOnce(&Call) -> Result<T>,
) -> Result<T> {
    let (mut inputs, mut outputs) = (Arrays::new(), Arrays::new());
    words.arrays(&mut inputs)?;
    words.arrays(&mut outputs)?;
    let ints = words.list()?;
    let floats: SmallVec<[_; 4]> = words.list()?.iter().map(|&bits| f64::from_bits(bits as u64)).collect();
    let flags: SmallVec<[_; 8]> = words.list()?.iter().map(|&flag| flag != 0).collect();
    let dtypes = words.list()?.iter().map(|&code| DType::from_code(code as i32)).collect::<Result<Vec<_>>>()?;
    let (outputs, generator) = (written(in_place, &inputs, &outputs), Cell::new(generator));
    body(&Call { inputs: &inputs, outputs, ints, floats: &floats, flags: &flags, dtypes: &dtypes, generator })
}

/// Returns whether an output's host side has moved.
fn run_custom(hash: i64, in_place: bool, random: Random, words: Words) -> Result<bool> {
    with_call(words, in_place, random.get(|state| *state)?, |call| {
        let host_sides = || call.outputs.iter().map(|output| output.storage().host_address());
        let before: SmallVec<[_; 4]> = host_sides().collect();
        run(catalogue::find(hash)?, call, random)?;
        Ok(!host_sides().eq(before))
    })
}

fn find_shapes(hash: i64, words: Words) -> Result<Vec<i64>> {
    let shapes = with_call(words, false, Generator::new(1, 1), |call| output_shapes(hash, call))?;
    Ok(shapes.into_iter().flat_map(ShapeInfo::words).copied().collect())
}
