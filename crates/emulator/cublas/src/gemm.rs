//! C = alpha A B + beta C: checked as cuBLAS checks it, and computed by `matrixmultiply`.

use std::ffi::c_void;

use half::{bf16, f16};

use crate::vendor::Span;
use crate::{INVALID_VALUE, NOT_SUPPORTED};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Float,
    Double,
    /// Factors of 16 bits, and a result of their type or of floats.
    Narrow {
        is_bfloat16: bool,
        has_float_result: bool,
    },
}

impl Precision {
    /// From the `cudaDataType` of each matrix, and the `cublasComputeType_t`.
    pub fn new(types: [i32; 3], compute_type: i32) -> Result<Self, i32> {
        match (types, compute_type) {
            // 32F, its pedantic form, and the forms that allow tensor cores to round the inputs.
            ([0, 0, 0], 68 | 69 | 74 | 75 | 77) => Ok(Self::Float),
            ([1, 1, 1], 70 | 71) => Ok(Self::Double),
            ([2, 2, result @ (0 | 2)] | [14, 14, result @ (0 | 14)], 68 | 69) => {
                Ok(Self::Narrow { is_bfloat16: types[0] == 14, has_float_result: result == 0 })
            }
            _ => Err(NOT_SUPPORTED),
        }
    }

    /// Of an element of A, B and C.
    fn bytes(self) -> [isize; 3] {
        match self {
            Self::Narrow { has_float_result, .. } => [2, 2, if has_float_result { 4 } else { 2 }],
            Self::Float => [4; 3],
            Self::Double => [8; 3],
        }
    }
}

/// A batch of operands, after any transposition. Strides are in elements.
#[derive(Clone, Copy)]
pub struct Matrix {
    address: u64,
    shape: [usize; 2],
    strides: [isize; 2],
    batch_stride: isize,
}

impl Matrix {
    pub fn new(address: u64, operation: i32, shape: [i32; 2], leading: i32, batch_stride: i64) -> Result<Self, i32> {
        let (stored_rows, strides) = match operation {
            0 => (shape[0], [1, leading as isize]),
            1 | 2 => (shape[1], [leading as isize, 1]),
            _ => return Err(INVALID_VALUE),
        };
        if shape.iter().any(|&size| size < 0) || leading < stored_rows.max(1) {
            return Err(INVALID_VALUE);
        }
        Ok(Self { address, shape: shape.map(|size| size as usize), strides, batch_stride: batch_stride as isize })
    }

    fn span(&self, batches: usize, element: isize) -> Span {
        if batches == 0 || self.shape.contains(&0) {
            return Span { start: self.address, size: 0 };
        }
        let last = self.offset(self.shape[0] - 1, self.shape[1] - 1);
        let last_batch = self.batch_stride.saturating_mul(batches as isize - 1);
        Span {
            start: self.address.wrapping_add_signed(last_batch.min(0).saturating_mul(element) as i64),
            size: last_batch.saturating_abs().saturating_add(last + 1).saturating_mul(element) as usize,
        }
    }

    fn offset(&self, row: usize, column: usize) -> isize {
        row as isize * self.strides[0] + column as isize * self.strides[1]
    }

    fn batch<T>(&self, index: usize) -> *mut T {
        (self.address as *mut T).wrapping_offset(index as isize * self.batch_stride)
    }

    /// Every element of one batch, by columns.
    fn elements(&self, batch: usize) -> impl Iterator<Item = *mut u16> {
        let (first, [rows, columns]) = (self.batch::<u16>(batch), self.shape);
        (0..columns).flat_map(move |column| (0..rows).map(move |row| first.wrapping_offset(self.offset(row, column))))
    }
}

#[derive(Clone, Copy)]
pub struct Gemm {
    precision: Precision,
    matrices: [Matrix; 3],
    alpha: f64,
    beta: f64,
    batches: usize,
}

/// The signature of `matrixmultiply`'s products, which do not read C when beta is 0.
type Product<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize);

impl Gemm {
    /// # Safety
    /// The scales must be null, or point to doubles for `Precision::Double` and to floats otherwise.
    pub unsafe fn new(
        precision: Precision,
        matrices: [Matrix; 3],
        scales: [*const c_void; 2],
        batches: i32,
    ) -> Result<Self, i32> {
        let misaligned =
            matrices.iter().zip(precision.bytes()).any(|(matrix, bytes)| !matrix.address.is_multiple_of(bytes as u64));
        if batches < 0 || misaligned || scales.iter().any(|scale| scale.is_null()) {
            return Err(INVALID_VALUE);
        }
        // SAFETY: passed on to the caller.
        let [alpha, beta] = scales.map(|scale| unsafe {
            if precision == Precision::Double { *scale.cast::<f64>() } else { f64::from(*scale.cast::<f32>()) }
        });
        Ok(Self { precision, matrices, alpha, beta, batches: batches as usize })
    }

    pub fn spans(&self) -> [Span; 3] {
        let batches = if self.matrices[2].shape.contains(&0) { 0 } else { self.batches };
        std::array::from_fn(|index| self.matrices[index].span(batches, self.precision.bytes()[index]))
    }

    /// # Safety
    /// The spans must be live memory.
    pub unsafe fn run(&self) {
        if self.matrices[2].shape.contains(&0) {
            return;
        }
        for batch in 0..self.batches {
            // SAFETY: each batch lies within the spans.
            unsafe {
                match self.precision {
                    Precision::Float => self.multiply(batch, matrixmultiply::sgemm, |scale| scale as f32),
                    Precision::Double => self.multiply(batch, matrixmultiply::dgemm, |scale| scale),
                    Precision::Narrow { is_bfloat16: false, .. } => {
                        self.multiply_widened(batch, |x| f16::from_bits(x).into(), |x| f16::from_f32(x).to_bits())
                    }
                    Precision::Narrow { is_bfloat16: true, .. } => {
                        self.multiply_widened(batch, |x| bf16::from_bits(x).into(), |x| bf16::from_f32(x).to_bits())
                    }
                }
            }
        }
    }

    #[rustfmt::skip]
    unsafe fn multiply<T>(&self, batch: usize, product: Product<T>, scale: fn(f64) -> T) {
        let [a, b, c] = &self.matrices;
        // SAFETY: the caller vouches for the memory, and the leading dimension keeps C's elements apart.
        unsafe {
            product(
                c.shape[0], a.shape[1], c.shape[1], scale(self.alpha),
                a.batch(batch), a.strides[0], a.strides[1],
                b.batch(batch), b.strides[0], b.strides[1], scale(self.beta),
                c.batch(batch), c.strides[0], c.strides[1],
            );
        }
    }

    /// Multiplies dense float copies of 16-bit matrices, so that the result is rounded once.
    unsafe fn multiply_widened(&self, batch: usize, widen: fn(u16) -> f32, narrow: fn(f32) -> u16) {
        // SAFETY: the caller vouches for the memory.
        let widened = |matrix: Matrix| matrix.elements(batch).map(|element| widen(unsafe { *element })).collect();
        let narrow_ones = self.matrices.iter().zip(self.precision.bytes()).filter(|&(_, bytes)| bytes == 2);
        let mut copies: Vec<Vec<f32>> = narrow_ones.map(|(&matrix, _)| widened(matrix)).collect();
        let mut dense = Self { precision: Precision::Float, batches: 1, ..*self };
        dense.matrices[2].address = self.matrices[2].batch::<f32>(batch) as u64;
        for (matrix, copy) in dense.matrices.iter_mut().zip(&mut copies) {
            (matrix.address, matrix.strides) = (copy.as_mut_ptr() as u64, [1, matrix.shape[0] as isize]);
        }
        // SAFETY: the copies have the shapes of the matrices, and the caller vouches for C.
        unsafe {
            dense.run();
            let results = copies.get(2).into_iter().flatten();
            self.matrices[2].elements(batch).zip(results).for_each(|(element, &value)| *element = narrow(value));
        }
    }
}
