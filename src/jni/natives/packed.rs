//! `nd4jrs.exec.PackedCall`: an op and all its operands in one call. That class describes the format.

use std::cell::Cell;
use std::slice;

use smallvec::SmallVec;

use super::custom_ops::{output_shapes, run, written};
use super::entries::{self, Operands};
use super::generators::Random;
use super::plan_cache;
use crate::array::Table;
use crate::array::shape_info::{self, ShapeInfo};
use crate::array::{Buffer, DType, Layout, Scalar, Tensor};
use crate::compute::random::Generator;
use crate::compute::{OpPlan, Place};
use crate::error::{Error, Result};
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::ops::framework::{Call, catalogue};
use crate::settings;

natives! { NATIVES:
    Exception {
        fn isSynchronous() -> bool = Ok(settings::get()?.sync);
        fn findEntry(name: String) -> i32 = entries::find(&name);
        fn runEntry(address: i64, length: i32, arrays: i32) =
            // SAFETY: the jar passes its own buffer, with the length that it has filled.
            run_entry(unsafe { Words::at(address, length, arrays) }?);
        fn runCustom(address: i64, length: i32, arrays: i32, generator: i64) -> bool =
            // SAFETY: as above.
            run_custom(unsafe { Words::at(address, length, arrays) }?, Random::at(generator as u64));
        fn findShapes(address: i64, length: i32, arrays: i32) -> Vec<i64> =
            // SAFETY: as above.
            find_shapes(unsafe { Words::at(address, length, arrays) }?);
    }
}

/// An op with more arrays puts its list of them on the heap.
const MAX_PLACES: usize = 10;

type Arrays = SmallVec<[Tensor; 8]>;
type MakeTensor = fn(Option<&Buffer>, Layout) -> Result<Tensor>;

fn on_current_device(buffer: Option<&Buffer>, layout: Layout) -> Result<Tensor> {
    Tensor::from_buffer(buffer, layout)?.into_current_device()
}

/// The words that are still to be read.
#[derive(Clone, Copy)]
struct Words<'a> {
    description: &'a [i64],
    /// Each array's handle and offset.
    places: &'a [[i64; 2]],
}

fn malformed() -> Error {
    Error::Internal("a packed call is malformed".into())
}

#[inline]
fn buffer_at([handle, offset]: [i64; 2]) -> Result<Option<Buffer>> {
    let handle = Handle::<Buffer>::at(handle as u64);
    (!handle.is_null()).then(|| handle.get(|buffer| buffer.shifted_by(offset as usize))).transpose()
}

impl<'a> Words<'a> {
    /// # Safety
    /// `address` must hold so many words for as long as they are used.
    unsafe fn at(address: i64, length: i32, arrays: i32) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let words = unsafe { slice::from_raw_parts(address as *const i64, length as usize) };
        let (description, places) = words.split_at(words.len().checked_sub(2 * arrays as usize).ok_or_else(malformed)?);
        Ok(Self { description, places: places.as_chunks().0 })
    }

    fn word(&mut self) -> Result<i64> {
        self.description.split_off_first().copied().ok_or_else(malformed)
    }

    fn list(&mut self) -> Result<&'a [i64]> {
        let length = self.word()? as usize;
        self.description.split_off(..length).ok_or_else(malformed)
    }

    /// Appends a list of arrays, each made by `make`. Returning it would copy a kilobyte several times.
    fn arrays(&mut self, arrays: &mut Arrays, make: MakeTensor) -> Result<()> {
        for _ in 0..self.word()? {
            let buffer = buffer_at(*self.places.split_off_first().ok_or_else(malformed)?)?;
            arrays.push(make(buffer.as_ref(), shape_info::parse(self.list()?)?)?);
        }
        Ok(())
    }

    /// Runs an op from its plan, or else by `learn`, which may give it one.
    #[inline]
    fn run_planned(self, learn: impl FnOnce() -> Result<Option<OpPlan>>) -> Result<()> {
        if !self.with_places(|places| plan_cache::run(self.description, places))?
            && let Some(plan) = learn()?
        {
            self.with_places(|places| {
                plan_cache::add(self.description, places, plan);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Lends `body` where the arrays start. An empty array has no place, and then no plan fits.
    #[inline]
    fn with_places<T>(self, body: impl FnOnce(&[Place]) -> Result<T>) -> Result<T> {
        let mut held = SmallVec::<[_; MAX_PLACES]>::new();
        for &[handle, offset] in self.places.iter().filter(|[handle, _]| *handle != 0) {
            held.push((Handle::<Buffer>::at(handle as u64).hold()?, offset as usize));
        }
        let mut places = SmallVec::<[_; MAX_PLACES]>::new();
        for (buffer, offset) in &held {
            places.push(Place { storage: &buffer.storage, offset: buffer.offset.saturating_add(*offset) });
        }
        body(&places)
    }
}

fn run_entry(words: Words) -> Result<()> {
    let entry = entries::get(*words.description.first().ok_or_else(malformed)?)?;
    if !entry.may_be_planned() {
        return with_operands(words, entry.leaves_arrays_in_place(), entry.body);
    }
    words.run_planned(|| with_operands(words, false, |call| OpPlan::learn(call.arrays.iter(), || (entry.body)(call))))
}

/// Lends `body` the operands that the words describe.
#[inline(never)]
fn with_operands<T>(mut words: Words, are_left: bool, body: impl FnOnce(&Operands) -> Result<T>) -> Result<T> {
    let (_entry, number, operand) = (words.word()?, words.word()? as i32, words.word()? as u64);
    let mut arrays = Arrays::new();
    words.arrays(&mut arrays, if are_left { Tensor::from_buffer } else { on_current_device })?;
    let axes = words.list()?;
    let dtype = DType::from_code(words.word()? as i32)?;
    let round = |&word: &i64| {
        let value = if dtype.is_float() { Scalar::Real(f64::from_bits(word as u64)) } else { Scalar::Signed(word) };
        Scalar::decode(dtype, &value.bits(dtype).to_le_bytes())
    };
    let extras: SmallVec<[_; 4]> = words.list()?.iter().map(round).collect();
    body(&Operands { number, arrays: &arrays, axes, extras: &extras, operand })
}

/// Lends `body` the call that the words describe.
#[inline(never)]
fn with_call<T>(
    mut words: Words,
    make_input: MakeTensor,
    generator: Generator,
    body: impl FnOnce(&Call) -> Result<T>,
) -> Result<T> {
    let (_hash, in_place) = (words.word()?, words.word()? != 0);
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

/// Returns whether an output's host side has moved. An op that draws nothing may come without a generator.
fn run_custom(words: Words, random: Random) -> Result<bool> {
    let op = catalogue::find(*words.description.first().ok_or_else(malformed)?)?;
    let unused = Generator::new(1, 1);
    if op.body.may_be_planned() {
        let learn = |call: &Call| OpPlan::learn(call.inputs.iter().chain(call.outputs), || op.execute(call));
        return words.run_planned(|| with_call(words, on_current_device, unused, learn)).map(|()| false);
    }
    let generator = if random.is_null() { unused } else { random.get(|state| *state)? };
    with_call(words, on_current_device, generator, |call| {
        let host_sides = || call.outputs.iter().map(|output| output.storage().host_address());
        let before: SmallVec<[_; 4]> = host_sides().collect();
        run(op, call, random)?;
        Ok(!host_sides().eq(before))
    })
}

fn find_shapes(words: Words) -> Result<Vec<i64>> {
    let hash = *words.description.first().ok_or_else(malformed)?;
    let shapes = with_call(words, Tensor::from_buffer_or_meta, Generator::new(1, 1), |call| output_shapes(hash, call))?;
    Ok(shapes.iter().flat_map(ShapeInfo::words).copied().collect())
}
