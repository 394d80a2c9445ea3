//! `nd4jrs.exec.PackedCall`: an op and all its operands in one call. That class describes the format.

use std::cell::Cell;

use smallvec::SmallVec;

use super::custom_ops::{output_shapes, run, written};
use super::entries::{self, Operands};
use super::generators::Random;
use crate::array::Table;
use crate::array::shape_info::{self, ShapeInfo};
use crate::array::{Buffer, DType, Layout, Scalar, Tensor};
use crate::compute::random::Generator;
use crate::error::{Error, Result};
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::jni::marshal::LongArray;
use crate::ops::framework::{Call, catalogue};
use crate::settings;

natives! { NATIVES:
    Exception {
        fn isSynchronous() -> bool = Ok(settings::get()?.sync);
        fn findEntry(name: String) -> i32 = entries::find(&name);
        fn runEntry(entry: i32, number: i32, operand: i64, words: LongArray, length: i32) =
            words.with_first(length, |words| run_entry(entry, number, operand as u64, Words(words)));
        fn runCustom(hash: i64, in_place: bool, generator: i64, words: LongArray, length: i32) -> bool = {
            let random = Random::at(generator as u64);
            words.with_first(length, |words| run_custom(hash, in_place, random, Words(words)))
        };
        fn findShapes(hash: i64, words: LongArray, length: i32) -> Vec<i64> =
            words.with_first(length, |words| find_shapes(hash, Words(words)));
    }
}

type Arrays = SmallVec<[Tensor; 8]>;
type MakeTensor = fn(Option<&Buffer>, Layout) -> Result<Tensor>;

fn on_current_device(buffer: Option<&Buffer>, layout: Layout) -> Result<Tensor> {
    Tensor::from_buffer(buffer, layout)?.into_current_device()
}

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

    /// Appends a list of arrays, each made by `make`. Returning it would copy a kilobyte several times.
    fn arrays(&mut self, arrays: &mut Arrays, make: MakeTensor) -> Result<()> {
        for _ in 0..self.word()? {
            let (handle, offset) = (Handle::<Buffer>::at(self.word()? as u64), self.word()? as usize);
            let buffer = (!handle.is_null()).then(|| handle.get(|buffer| buffer.shifted_by(offset))).transpose()?;
            arrays.push(make(buffer.as_ref(), shape_info::parse(self.list()?)?)?);
        }
        Ok(())
    }
}

fn run_entry(entry: i32, number: i32, operand: u64, mut words: Words) -> Result<()> {
    let mut arrays = Arrays::new();
    words.arrays(
        &mut arrays,
        if entries::leaves_arrays_in_place(entry) { Tensor::from_buffer } else { on_current_device },
    )?;
    let axes = words.list()?;
    let dtype = DType::from_code(words.word()? as i32)?;
    let round = |&word: &i64| {
        let value = if dtype.is_float() { Scalar::Real(f64::from_bits(word as u64)) } else { Scalar::Signed(word) };
        Scalar::decode(dtype, &value.bits(dtype).to_le_bytes())
    };
    let extras: SmallVec<[_; 4]> = words.list()?.iter().map(round).collect();
    entries::run(entry, &Operands { number, arrays: &arrays, axes, extras: &extras, operand })
}

/// Lends `body` the call that the words describe.
fn with_call<T>(
    mut words: Words,
    make_input: MakeTensor,
    in_place: bool,
    generator: Generator,
    body: impl FnOnce(&Call) -> Result<T>,
) -> Result<T> {
    let (mut inputs, mut outputs) = (Arrays::new(), Arrays::new());
    words.arrays(&mut inputs, make_input)?;
    words.arrays(&mut outputs, on_current_device)?;
    let ints = words.list()?;
    let floats: SmallVec<[_; 4]> = words.list()?.iter().map(|&bits| f64::from_bits(bits as u64)).collect();
    let flags: SmallVec<[_; 8]> = words.list()?.iter().map(|&flag| flag != 0).collect();
    let dtypes = words.list()?.iter().map(|&code| DType::from_code(code as i32)).collect::<Result<Vec<_>>>()?;
    let (outputs, generator) = (written(in_place, &inputs, &outputs), Cell::new(generator));
    body(&Call { inputs: &inputs, outputs, ints, floats: &floats, flags: &flags, dtypes: &dtypes, generator })
}

/// Returns whether an output's host side has moved.
fn run_custom(hash: i64, in_place: bool, random: Random, words: Words) -> Result<bool> {
    with_call(words, on_current_device, in_place, random.get(|state| *state)?, |call| {
        let host_sides = || call.outputs.iter().map(|output| output.storage().host_address());
        let before: SmallVec<[_; 4]> = host_sides().collect();
        run(catalogue::find(hash)?, call, random)?;
        Ok(!host_sides().eq(before))
    })
}

fn find_shapes(hash: i64, words: Words) -> Result<Vec<i64>> {
    let shapes =
        with_call(words, Tensor::from_buffer_or_meta, false, Generator::new(1, 1), |call| output_shapes(hash, call))?;
    Ok(shapes.iter().flat_map(ShapeInfo::words).copied().collect())
}
