//! Matrix products.

use smallvec::smallvec;

use crate::array::{Layout, Order, Tensor};
use crate::compute::gemm::{gemm, product_shape};
use crate::ensure;
use crate::error::Result;
use crate::ops::custom::{Call, Direct, Layouts, ops};

ops! {
    "matmul" | "dot" | "gemm" | "gemv" | "mMul" | "mmul": 2 -> 1, ints -2 => Direct(matmul_shape, matmul);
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
        let [a, b] = call.take()?;
        ensure!(a.rank() > 0 && b.rank() > 0, "the operands cannot be scalars, but a is {a} and b is {b}");
        let (mut left, mut right) = ((a, call.is_set(0)), (b, call.is_set(1)));
        if call.is_set(2) {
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

fn matmul_shape(call: &Call) -> Result<Layouts> {
    let ([x, y], Factors { a, b, were_vectors }) = (call.take()?, Factors::of(call)?);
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
