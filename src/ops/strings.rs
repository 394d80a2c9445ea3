//! Splitting strings, and making a dense array of the sparse result.

use smallvec::smallvec;

use crate::array::{DType, Layout, Tensor};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::on_host;
use crate::compute::scatter::Scatter;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, OnHost, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "split_string":           2 -> 1, in_place => OnHost(Direct(pieces_shape, write_pieces));
    "compat_string_split":    2 -> 2           => OnHost(Direct(sparse_pieces_shapes, write_sparse_pieces));
    "compat_sparse_to_dense": 4 -> 1           => Direct(dense_shape, densify);
}

/// Enough to outweigh handing them to another core.
const STRINGS_PER_TASK: usize = 1 << 12;

/// The pieces of each of the strings. The second input is the delimiter.
fn pieces<'a>(call: &Call, texts: &'a [Vec<u8>]) -> Result<Vec<Vec<&'a [u8]>>> {
    let delimiter = call.input(1)?.to_strings()?.into_iter().next().filter(|delimiter| !delimiter.is_empty());
    let delimiter = delimiter.ok_or_else(|| invalid!("the delimiter cannot be empty"))?;
    let split = |text: &'a Vec<u8>| {
        let mut pieces = Vec::new();
        let mut rest = &text[..];
        while let Some(at) = rest.windows(delimiter.len()).position(|window| window == delimiter) {
            pieces.push(&rest[..at]);
            rest = &rest[at + delimiter.len()..];
        }
        pieces.push(rest);
        pieces
    };
    let tasks = on_host::for_each(texts.chunks(STRINGS_PER_TASK), |texts| texts.iter().map(split).collect::<Vec<_>>())?;
    Ok(tasks.into_iter().flatten().collect())
}

fn pieces_shape(call: &Call) -> Result<Layouts> {
    let count = pieces(call, &call.input(0)?.to_strings()?)?.iter().map(Vec::len).sum();
    Ok(smallvec![Layout::new(DType::Utf8, &[count])])
}

fn write_pieces(call: &Call, outputs: &[Tensor]) -> Result<()> {
    outputs[0].write_strings(&pieces(call, &call.input(0)?.to_strings()?)?.concat())
}

fn sparse_pieces_shapes(call: &Call) -> Result<Layouts> {
    let pieces = pieces_shape(call)?.remove(0);
    Ok(smallvec![Layout::new(DType::I64, &[pieces.len() * (call.input(0)?.rank() + 1)]), pieces])
}

/// The first output has, for each piece, the coordinates of its string and then its own number in that string.
fn write_sparse_pieces(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let texts = Layout::new(DType::Utf8, &call.input(0)?.shape);
    let strings = call.input(0)?.to_strings()?;
    let pieces = pieces(call, &strings)?;
    let mut coordinates = Vec::new();
    on_host::run(|| {
        for (position, pieces) in pieces.iter().enumerate() {
            let place = texts.shape.iter().zip(&texts.strides).map(|(size, &stride)| position / stride as usize % size);
            coordinates.extend((0..pieces.len()).flat_map(|number| place.clone().chain([number])));
        }
    })?;
    outputs[0].assign(&Tensor::vector(&coordinates)?)?;
    outputs[1].write_strings(&pieces.concat())
}

/// The inputs are the coordinates of the values, the shape, the values, and what goes everywhere else.
fn dense_shape(call: &Call) -> Result<Layouts> {
    let [coordinates, shape, values, default] = call.take()?;
    let shape = shapes::from_sizes(&shape.to_vec()?)?;
    ensure!(
        default.dtype == values.dtype && default.len() == 1,
        "the default must be one {}, but is {default}",
        values.dtype
    );
    ensure!(
        coordinates.len() == values.len() * shape.len(),
        "each of the values {values} needs {} coordinates, but those are {coordinates}",
        shape.len()
    );
    Ok(smallvec![Layout::new(values.dtype, &shape)])
}

fn densify(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [coordinates, _, values, default] = call.take()?;
    let output = &outputs[0];
    let coordinates = copy_if_overlapping(coordinates, output)?.reshape(&[values.len(), output.rank()])?;
    if values.dtype != DType::Utf8 {
        let values = copy_if_overlapping(values, output)?.flatten()?;
        output.assign(default)?;
        return Scatter::Assign.at(output, &coordinates, &values);
    }
    // Strings stay on the host. Their numbers in a list, which starts with the default, are scattered instead.
    let list = [default.to_strings()?, values.to_strings()?].concat();
    let numbers = Tensor::zeros(DType::I64, &output.shape)?;
    Scatter::Assign.at(&numbers, &coordinates, &Tensor::sequence(DType::I64, values.len(), 1, 1)?)?;
    output.write_strings(&numbers.to_vec::<usize>()?.into_iter().map(|number| &list[number]).collect::<Vec<_>>())
}
