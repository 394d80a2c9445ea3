//! Matrix products.

use std::borrow::Cow;

use smallvec::smallvec;

use crate::array::{Layout, Order, Tensor};
use crate::compute::gemm::{gemm, product_shape};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, execute, ops, shapes};
use crate::{bail, ensure};

ops! {
    "matmul" | "dot" | "gemm" | "gemv" | "mMul" | "mmul": 2 -> 1, ints -2 => Matmul;
    "matmul_bp": 3 -> 2, ints -2 => Direct(shapes::like_inputs::<2>, matmul_gradients);
    "batched_gemm": -1 -> -1, ints 9 => Direct(list_shapes, multiply_lists);
    "axpy": 2 -> 1, floats -2 => Direct(axpy_shape, axpy);
}

/// The factors of `matmul` as matrices. The integer arguments ask to transpose a, b and the result.
struct Factors {
    a: Tensor,
    b: Tensor,
    /// Whether each factor came as a vector, so that the result lacks its axis.
    were_vectors: [bool; 2],
}

impl Factors {
    fn of(call: &Call) -> Result<Self> {
        Self::arranged(call, call.take()?)
    }

    /// Views of two arrays that have the shapes of the inputs.
    fn arranged(call: &Call, [a, b]: [&Tensor; 2]) -> Result<Self> {
        ensure!(a.rank() > 0 && b.rank() > 0, "the operands cannot be scalars, but a is {a} and b is {b}");
        let mut left = (a, call.is_set(0)?);
        let mut right = (b, call.is_set(1)?);
        if call.is_set(2)? {
            (left, right) = ((b, !right.1), (a, !left.1));
        }
        let matrix = |(factor, transpose): (&Tensor, bool), unit_axis| match factor.rank() {
            1 => factor.unsqueeze(unit_axis),
            _ if transpose => factor.t(),
            _ => Ok(factor.clone()),
        };
        let were_vectors = [left.0.rank() == 1, right.0.rank() == 1];
        Ok(Self { a: matrix(left, 0)?, b: matrix(right, 1)?, were_vectors })
    }
}

struct Matmul;

impl Body for Matmul {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        matmul_shape(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        matmul(call, outputs)
    }

    fn may_be_planned(&self) -> bool {
        true
    }

    /// Two matrices and a fitting output need no shape worked out beforehand.
    fn execute(&self, call: &Call) -> Result<()> {
        let ([a, b], [c]) = (call.inputs, call.outputs) else { return execute(self, call) };
        if [a, b, c].iter().any(|matrix| matrix.rank() != 2 || matrix.is_empty()) || call.is_set(2)? {
            return execute(self, call);
        }
        let oriented = |matrix, is_transposed| match is_transposed {
            true => Cow::Owned(Tensor::transpose(matrix)),
            false => Cow::Borrowed(matrix),
        };
        let (a, b) = (oriented(a, call.is_set(0)?), oriented(b, call.is_set(1)?));
        if c.shape[..] != [a.shape[0], b.shape[1]] {
            return execute(self, call);
        }
        gemm(call.float_or(0, 1.0), &a, &b, call.float_or(1, 0.0), c)
    }
}

fn matmul_shape(call: &Call) -> Result<Layouts> {
    let [x, y] = call.take()?;
    let Factors { a, b, were_vectors } = Factors::of(call)?;
    let mut shape = product_shape(&a, &b)?;
    let rows = shape.len() - 2;
    for axis in [1, 0].into_iter().filter(|&axis| were_vectors[axis]) {
        shape.remove(rows + axis);
    }
    let order = if x.order == Order::C && y.order == Order::C { Order::C } else { Order::F };
    Ok(smallvec![Layout::ordered(x.dtype.max(y.dtype), &shape, order)])
}

/// The floating-point arguments are alpha and beta.
fn matmul(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let Factors { a, b, were_vectors } = Factors::of(call)?;
    let beta = if call.outputs.is_empty() { 0.0 } else { call.float_or(1, 0.0) };
    if were_vectors == [false; 2] {
        return gemm(call.float_or(0, 1.0), &a, &b, beta, &outputs[0]);
    }
    gemm(call.float_or(0, 1.0), &a, &b, beta, &outputs[0].reshape(&product_shape(&a, &b)?)?)
}

/// The gradient of a product's result in the product's shape. SameDiff passes a scalar for a product that is a loss.
pub(super) fn spread(gradient: &Tensor, shape: &[usize]) -> Result<Tensor> {
    if gradient.len() == 1 {
        return gradient.reshape(&[])?.broadcast_to(shape);
    }
    let long_sizes = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    ensure!(long_sizes(&gradient.shape) == long_sizes(shape), "the gradient {gradient} must have shape {shape:?}");
    gradient.reshape(shape)
}

fn matmul_gradients(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let Factors { a, b, .. } = Factors::of(call)?;
    let alpha = call.float_or(0, 1.0);
    let targets = Factors::arranged(call, [&outputs[0], &outputs[1]])?;
    let gradient = spread(call.input(2)?, &product_shape(&a, &b)?)?;
    let a = copy_if_overlapping(&a, &targets.a)?;
    let gradient = copy_if_overlapping(&gradient, &targets.a)?;
    let write = |left: &Tensor, right: &Tensor, target: &Tensor| {
        let shape = product_shape(left, right)?;
        if shape == target.shape {
            return gemm(alpha, left, right, 0.0, target);
        }
        // For a matrix that served all batches, the sum over those is part of the inner axis.
        if target.rank() == 2 && left.shape[..left.rank() - 2] == right.shape[..right.rank() - 2] {
            let depth = left.shape[..left.rank() - 2].iter().product::<usize>() * left.shape[left.rank() - 1];
            let left = left.t()?.reshape(&[depth, target.shape[0]])?.transpose();
            return gemm(alpha, &left, &right.reshape(&[depth, target.shape[1]])?, 0.0, target);
        }
        let stretched = Tensor::empty(target.dtype, &shape)?;
        gemm(alpha, left, right, 0.0, &stretched)?;
        target.assign(&stretched.sum_to(&target.shape)?)
    };
    write(&gradient, &b.t()?, &targets.a)?;
    write(&a.t()?, &gradient, &targets.b)
}

/// The factors of `batched_gemm`: every a, then every b, perhaps after a vector of alphas and one of betas.
///
/// The integer arguments are two transpositions, m, n, k, three leading dimensions and the number of products. The
/// arrays' own strides take the place of the leading dimensions.
fn listed_factors(call: &Call) -> Result<Vec<[Tensor; 2]>> {
    let [m, n, k, count] = [(2, "m"), (3, "n"), (4, "k"), (8, "the batch size")].map(|(at, role)| call.size(at, role));
    let m = m?;
    let n = n?;
    let k = k?;
    let count = count?;
    let given = call.inputs.len();
    let fits = count > 0 && given.is_multiple_of(2) && [0, 1].map(|extra| count + extra).contains(&(given / 2));
    ensure!(fits, "{count} products need alphas, betas and {count} pairs of matrices, but there are {given} inputs");

    let (lefts, rights) = call.inputs[given - 2 * count..].split_at(count);
    let oriented = |matrix: &Tensor, argument, sides: [usize; 2]| {
        // CBLAS's codes are allowed too.
        let transposed = match call.int(argument)? {
            0 | 111 => matrix.clone(),
            1 | 112 => matrix.transpose(),
            code => bail!("a transposition must be 0, 1, 111 or 112, but is {code}"),
        };
        transposed.expect_shape("a factor, after any transpose,", &sides).map(|()| transposed)
    };
    lefts.iter().zip(rights).map(|(a, b)| Ok([oriented(a, 0, [m, k])?, oriented(b, 1, [k, n])?])).collect()
}

fn list_shapes(call: &Call) -> Result<Layouts> {
    let shape = |[a, b]: &[Tensor; 2]| Ok(Layout::ordered(a.dtype, &product_shape(a, b)?, Order::F));
    listed_factors(call)?.iter().map(shape).collect()
}

fn multiply_lists(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let mut factors = listed_factors(call)?;
    let count = factors.len();
    let scales = |index, default| match call.inputs.len() > 2 * count {
        true => call.input(index)?.flatten()?.broadcast_to(&[count])?.to_vec(),
        false => Ok(vec![default; count]),
    };
    let alphas = scales(0, 1.0)?;
    let betas = scales(1, 0.0)?;
    for factor in factors.iter_mut().flatten() {
        if outputs.iter().any(|output| output.overlaps(factor)) {
            *factor = factor.duplicate()?;
        }
    }
    for (index, ([a, b], c)) in factors.iter().zip(outputs).enumerate() {
        gemm(alphas[index], a, b, if index < call.outputs.len() { betas[index] } else { 0.0 }, c)?;
    }
    Ok(())
}

fn axpy_shape(call: &Call) -> Result<Layouts> {
    let [x, y] = call.take()?;
    y.expect_shape("y", &x.shape)?;
    shapes::like_input(call)
}

/// `alpha x + y`. Alpha is the third input or the floating-point argument.
fn axpy(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, y] = call.take()?;
    let scaled = Map::new(formula::MultiplyAdd).of(x);
    match call.inputs.get(2) {
        Some(alpha) => scaled.of(&alpha.reshape(&[])?).of(y).write(&outputs[0]),
        None => scaled.of(call.float_or(0, 1.0)).of(y).write(&outputs[0]),
    }
}
