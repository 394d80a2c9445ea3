//! The two encodings in which DL4J's workers share gradients.
//!
//! A message is INT32. Its header holds a count, the number of elements, the bits of the threshold as a float, and the
//! format. Encoding takes from the gradient what the message carries, and decoding adds it to the first input.

use smallvec::smallvec;

use crate::array::{DType, Layout, Order, Scalar, Tensor};
use crate::compute::compact::list_signs;
use crate::compute::scatter::Scatter;
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "encode_threshold": 1 -> 2, in_place, floats 1 => EncodeThreshold;
    "decode_threshold": 2 -> 1, in_place => Direct(shapes::like_input, decode_threshold);
    "encode_bitmap":    1 -> 3, in_place, floats 1 => Direct(bitmap_shapes, encode_bitmap);
    "decode_bitmap":    2 -> 1, in_place => Direct(shapes::like_input, decode_bitmap);
}

const HEADER: usize = 4;
const ELEMENTS_PER_WORD: usize = 16;

#[derive(Clone, Copy)]
enum Format {
    /// The positions of the elements that move by the threshold: counted from 1, and negative for a move down.
    Threshold = 0,
    /// Two bits for each element; `kernels/map/compression.cu` says which.
    Bitmap = 1,
}

/// The threshold as elements of this type hold it.
fn rounded(threshold: f32, dtype: DType) -> f64 {
    Scalar::decode(dtype, &Scalar::encode_all([threshold], dtype)).to()
}

/// A message counts the elements of an f-order array down its columns.
fn in_message_order(array: &Tensor, model: &Tensor) -> Tensor {
    if model.order == Order::F { array.transpose() } else { array.clone() }
}

/// The gradient, in the order of its message, and the threshold.
fn encoder_input(call: &Call) -> Result<(Tensor, f64)> {
    let x = call.input(0)?;
    let fits = x.dtype.is_float() && i32::try_from(x.len()).is_ok();
    ensure!(fits, "the gradient must be floating-point, with fewer than 2^31 elements, but is {x}");
    Ok((in_message_order(x, x), rounded(call.float(0)? as f32, x.dtype)))
}

/// The header and the body, as views.
fn parts(message: &Tensor) -> Result<[Tensor; 2]> {
    let vector = message.reshaped_view(&[message.len()])?.filter(|_| message.dtype == DType::I32);
    let vector = vector.filter(|vector| vector.len() >= HEADER);
    let vector = vector.ok_or_else(|| invalid!("a message is a vector of {HEADER} or more INT32, not {message}"))?;
    Ok([vector.narrow(0, 0, HEADER)?, vector.narrow(0, HEADER, vector.len() - HEADER)?])
}

fn write_header(call: &Call, header: &Tensor, count: usize, format: Format) -> Result<()> {
    let threshold = (call.float(0)? as f32).to_bits() as i32;
    header.assign(&Tensor::vector(&[count as i32, call.input(0)?.len() as i32, threshold, format as i32])?)
}

/// The count, the threshold and the body of a message that suits the first input.
fn read_message(call: &Call, format: Format) -> Result<(i32, f64, Tensor)> {
    let [x, message] = call.take()?;
    let [header, body] = parts(message)?;
    let header = header.to_vec::<i32>()?;
    ensure!(x.dtype.is_float(), "the target must be floating-point, but is {x}");
    ensure!(header[3] == format as i32, "the message is in format {}, not {}", header[3], format as i32);
    ensure!(usize::try_from(header[1]) == Ok(x.len()), "the message is for {} elements, but got {x}", header[1]);
    Ok((header[0], rounded(f32::from_bits(header[2] as u32), x.dtype), body))
}

/// The integer argument limits the length of the list.
struct EncodeThreshold;

fn threshold_signs(x: &Tensor, threshold: f64) -> Result<Tensor> {
    let signs = Tensor::empty(DType::I8, &x.shape)?;
    Map::new(formula::ThresholdSign).of(x).parameters([threshold]).write(&signs)?;
    Ok(signs)
}

impl Body for EncodeThreshold {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let (x, threshold) = encoder_input(call)?;
        let limit = if call.ints.is_empty() { usize::MAX } else { call.size(0, "the limit")? };
        let signs = threshold_signs(&x, threshold)?;
        let found = Reduce::new(Fold::Sum).of(Term::NonZero).run(&signs, &x.all_axes(), false)?;
        let count = found.item::<usize>()?.min(limit);
        // ND4J sends no message for one element.
        let length = HEADER + if count < 2 { 0 } else { count };
        Ok(smallvec![shapes::like(call.input(0)?), Layout::new(DType::I32, &[length])])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let (x, threshold) = encoder_input(call)?;
        let [header, body] = parts(&outputs[1])?;
        outputs[0].expect_shape("the residual", &call.input(0)?.shape)?;
        let signs = threshold_signs(&x, threshold)?;
        let residual = in_message_order(&outputs[0], call.input(0)?);
        list_signs(&signs.flatten()?, &body)?;
        Map::new(formula::MultiplyAdd).of(&signs).of(-threshold).of(&x).write(&residual)?;
        write_header(call, &header, body.len(), Format::Threshold)
    }

    /// A message of any length will do, which saves counting again.
    fn execute(&self, call: &Call) -> Result<()> {
        ensure!(call.outputs.len() >= 2, "needs 2 outputs, but got {}", call.outputs.len());
        self.write(call, call.outputs)
    }
}

fn decode_threshold(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let (count, threshold, body) = read_message(call, Format::Threshold)?;
    let count = usize::try_from(count).ok().filter(|&count| count <= body.len());
    let entries = body.narrow(0, 0, count.ok_or_else(|| invalid!("the message is shorter than its header says"))?)?;
    // An unused entry is 0, and adds nothing to the first element.
    let positions = entries.cast(DType::I64)?.abs()?.sub(1)?.maximum(0)?;
    let steps = entries.sign()?.cast(x.dtype)?.mul(threshold)?;

    outputs[0].assign(x)?;
    let target = in_message_order(&outputs[0], x);
    let flat = target.flatten()?;
    Scatter::Add.along(&flat, 0, &positions, &steps)?;
    target.assign(&flat.reshape(&target.shape)?)
}

fn bitmap_words(x: &Tensor) -> usize {
    x.len() / ELEMENTS_PER_WORD + 1
}

/// The residual, the message, and the number of elements that it moves.
fn bitmap_shapes(call: &Call) -> Result<Layouts> {
    let x = call.input(0)?;
    Ok(smallvec![shapes::like(x), Layout::new(DType::I32, &[HEADER + bitmap_words(x)]), Layout::new(DType::I32, &[])])
}

/// The part of a matrix with a row for each word that has an element of `x`, in that shape.
fn unpadded(padded: &Tensor, x: &Tensor) -> Result<Tensor> {
    padded.flatten()?.narrow(0, 0, x.len())?.reshape(&x.shape)
}

fn encode_bitmap(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (x, threshold) = encoder_input(call)?;
    let [header, body] = parts(&outputs[1])?;
    let bits = Tensor::zeros(DType::I32, &[body.len(), ELEMENTS_PER_WORD])?;
    let map = |formula| Map::new(formula).of(&x).parameters([threshold]);
    map(formula::BitmapBits).indexed(Order::C).write(&unpadded(&bits, &x)?)?;
    map(formula::BitmapResidual).write(&in_message_order(&outputs[0], call.input(0)?))?;
    Reduce::new(Fold::Sum).write(&bits, &[1], &body)?;
    Reduce::new(Fold::Sum).of(Term::NonZero).write(&bits, &[0, 1], &outputs[2])?;
    write_header(call, &header, x.len(), Format::Bitmap)
}

fn decode_bitmap(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let (_, threshold, body) = read_message(call, Format::Bitmap)?;
    let words = x.len().div_ceil(ELEMENTS_PER_WORD);
    ensure!(body.len() >= words, "the message for {x} needs {words} words, but has {}", body.len());
    let steps = Tensor::empty(DType::F32, &[words, ELEMENTS_PER_WORD])?;
    // As FLOAT, a word would lose its low bits.
    let words = body.narrow(0, 0, words)?.cast(DType::F64)?.unsqueeze(1)?;
    Map::new(formula::BitmapStep).of(&words).indexed(Order::C).write(&steps)?;
    let (x, output) = (in_message_order(x, x), in_message_order(&outputs[0], x));
    Map::new(formula::MultiplyAdd).of(&unpadded(&steps, &x)?).of(threshold).of(&x).write(&output)
}
