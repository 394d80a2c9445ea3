//! Ops on the bits of integers.

use super::binary::zipped_shape;
use crate::array::{DType, Shape, Tensor, axis_index};
use crate::compute::formula::*;
use crate::compute::scan::Scan;
use crate::compute::{Fold, Formula, Map, Reduce, Term};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Layouts, Tensors, ops};

ops! {
    "bitwise_and":            2 -> 1            => Bits(IntegerAnd);
    "bitwise_or":             2 -> 1            => Bits(IntegerOr);
    "bitwise_xor":            2 -> 1            => Bits(IntegerXor);
    "shift_bits":             2 -> 1            => Bits(ShiftLeft);
    "rshift_bits":            2 -> 1            => Bits(ShiftRight);
    "cyclic_shift_bits":      2 -> 1            => Bits(RotateLeft);
    "cyclic_rshift_bits":     2 -> 1            => Bits(RotateRight);
    "toggle_bits":           -1 -> -1, in_place => Composed(toggle);
    "bits_hamming_distance":  2 -> 1, in_place  => Composed(hamming_distance);
    "compare_and_bitpack":    2 -> 1            => Composed(compare_and_bitpack);
    "hashcode":               1 -> 1            => Composed(hash);
}

fn expect_integers(inputs: &[Tensor]) -> Result<()> {
    for input in inputs {
        ensure!(input.dtype.is_integer(), "the operands must be integers, but one is {input}");
    }
    Ok(())
}

/// One formula of two arrays that broadcast. Its parameter is the width of the first one's type.
struct Bits(Formula);

impl Body for Bits {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        zipped_shape(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let [x, y] = call.take()?;
        if outputs[0].is_empty() {
            return Ok(());
        }
        expect_integers(call.inputs)?;
        Map::new(self.0).of(x).of(&y.cast(x.dtype)?).parameters([8 * x.dtype.size()]).write(&outputs[0])
    }
}

fn toggle(call: &Call) -> Result<Tensors> {
    expect_integers(call.inputs)?;
    call.inputs.iter().map(|x| x.zip(IntegerXor, -1)).collect()
}

/// The number of bits that differ, over all elements.
fn hamming_distance(call: &Call) -> Result<Tensors> {
    let [x, y] = call.take()?;
    expect_integers(call.inputs)?;
    ensure!(x.dtype == y.dtype && x.len() == y.len(), "{x} and {y} must have the same type and length");
    // Widening a signed type would add copies of its top bit.
    let (x, y) = (x.reinterpret(x.dtype.bits())?, y.reinterpret(y.dtype.bits())?.reshape(&x.shape)?);
    Ok(vec![Map::new(DifferingBits).of(&x).of(&y).run_as(DType::I64)?.total()?])
}

/// Each eight elements along the last axis become a byte, the first as its top bit. BOOL needs no threshold.
fn compare_and_bitpack(call: &Call) -> Result<Tensors> {
    let [x, threshold] = call.take()?;
    let last = axis_index(-1, x.rank())?;
    ensure!(x.shape[last] % 8 == 0, "the last axis of {x} must be a multiple of 8 long");
    let shape: Shape = x.shape[..last].iter().copied().chain([x.shape[last] / 8, 8]).collect();
    let octets = x.reshape(&shape)?;
    let bits = if x.dtype == DType::Bool { octets } else { octets.greater(&threshold.reshape(&[])?)? };
    // In FLOAT, the comparison and the sum share a launch.
    let weights = Tensor::vector::<f32>(&[128.0, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0, 1.0])?;
    let bytes = Tensor::empty(DType::U8, &shape[..=last])?;
    Reduce::new(Fold::Sum).write(&bits.choose(&weights, 0)?, &[last + 1], &bytes)?;
    Ok(vec![bytes.with_order(x.order)])
}

/// The polynomial in `base` that has these coefficients, the highest first, with 64 bits. A long one is a shorter
/// polynomial of its rows, so that the powers stay in the cache.
fn polynomial(coefficients: &Tensor, base: i64) -> Result<Tensor> {
    const ROW: usize = 1 << 10;
    let of_rows = |rows: &Tensor| {
        let factors = Tensor::scalar(DType::I64, base)?.broadcast_to(&rows.shape[1..])?;
        let powers = Scan::PRODUCT.exclusive(true).reverse(true).run(&factors, 0)?;
        let values = Tensor::empty(DType::I64, &rows.shape[..1])?;
        Reduce::new(Fold::Sum).of(Term::Product).write_pairs(rows, Some(&powers), &[1], &values).map(|()| values)
    };
    let (rows, rest) = (coefficients.len() / ROW, coefficients.len() % ROW);
    let highest = of_rows(&coefficients.narrow(0, 0, rest)?.unsqueeze(0)?)?;
    if rows == 0 {
        return highest.squeeze(0);
    }
    let lower = of_rows(&coefficients.narrow(0, rest, rows * ROW)?.reshape(&[rows, ROW])?)?;
    polynomial(&Tensor::joined(&[highest, lower], 0)?, base.wrapping_pow(ROW as u32))
}

/// Java's polynomial in 31, with 64 bits, of the elements in c order. Floats count by their bits.
fn hash(call: &Call) -> Result<Tensors> {
    const BASE: i64 = 31;
    let x = call.input(0)?.flatten()?;
    let words = match x.dtype.widened() {
        DType::F32 => x.cast(DType::F32)?.reinterpret(DType::I32)?,
        _ if x.dtype.size() == 8 => x.reinterpret(DType::I64)?,
        _ => x,
    };
    // The sum starts from 1, which each element multiplies by the base.
    let (high, low) = ((words.len() >> 16) as u32, u32::from(words.len() as u16));
    let start = BASE.wrapping_pow(1 << 16).wrapping_pow(high).wrapping_mul(BASE.wrapping_pow(low));
    Ok(vec![polynomial(&words, BASE)?.add(start)?])
}
