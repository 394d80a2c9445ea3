//! Ops on the bits of integers.

use super::binary::zipped_shape;
use crate::array::{DType, Shape, Tensor, axis_index};
use crate::compute::formula::*;
use crate::compute::scan::Scan;
use crate::compute::{Formula, Map};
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
    let bits = if x.dtype == DType::Bool { x.clone() } else { x.greater(&threshold.reshape(&[])?)? };
    let octets: Shape = x.shape[..last].iter().copied().chain([x.shape[last] / 8, 8]).collect();
    let weights = Tensor::vector::<u8>(&[128, 64, 32, 16, 8, 4, 2, 1])?;
    Ok(vec![weights.mul(&bits.reshape(&octets)?)?.sum(&[last + 1], false)?.with_order(x.order)])
}

/// Java's polynomial in 31, with 64 bits, of the elements in c order. Floats count by their bits.
fn hash(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?.flatten()?;
    let words = match x.dtype.widened() {
        DType::F32 => x.cast(DType::F32)?.reinterpret(DType::I32)?,
        _ if x.dtype.size() == 8 => x.reinterpret(DType::I64)?,
        _ => x,
    };
    let factors = Tensor::scalar(DType::I64, 31)?.broadcast_to(&[words.len() + 1])?;
    let powers = Scan::PRODUCT.exclusive(true).reverse(true).run(&factors, 0)?;
    let terms = powers.narrow(0, 1, words.len())?.mul(&words)?;
    Ok(vec![terms.total()?.add(&powers.select(0, 0)?)?])
}
