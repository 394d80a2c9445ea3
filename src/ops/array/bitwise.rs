//! Ops on the bits of integers.

use super::broadcastable::zipped_shape;
use crate::array::{DType, Tensor};
use crate::compute::formula::*;
use crate::compute::{Formula, Map};
use crate::ensure;
use crate::error::Result;
use crate::ops::custom::{Body, Call, Composed, Layouts, Tensors, ops};

ops! {
    "bitwise_and":           2 -> 1            => Bits(IntegerAnd);
    "bitwise_or":            2 -> 1            => Bits(IntegerOr);
    "bitwise_xor":           2 -> 1            => Bits(IntegerXor);
    "shift_bits":            2 -> 1            => Bits(ShiftLeft);
    "rshift_bits":           2 -> 1            => Bits(ShiftRight);
    "cyclic_shift_bits":     2 -> 1            => Bits(RotateLeft);
    "cyclic_rshift_bits":    2 -> 1            => Bits(RotateRight);
    "toggle_bits":          -1 -> -1, in_place => Composed(toggle);
    "bits_hamming_distance": 2 -> 1, in_place  => Composed(hamming_distance);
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
