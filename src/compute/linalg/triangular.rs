//! Triangles of matrices, and triangular systems. All of it runs on the GPU.

use super::{batch_of, flat_batch};
use crate::abi::substitute::{SUBSTITUTE_ROWS, SubstituteArgs, SubstituteTileArgs, TILE_ROWS, TILE_SIDES};
use crate::array::{Layout, Tensor, broadcast_shapes};
use crate::compute::Map;
use crate::compute::gemm::block_gemm;
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, common_type, count_multiplications, real_type};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const SUBSTITUTE: PerReal<Kernel<SubstituteArgs>> = kernels!("linalg/substitute", "substitute", PerReal);
const SUBSTITUTE_TILE: PerReal<Kernel<SubstituteTileArgs>> = kernels!("linalg/substitute", "substitute_tile", PerReal);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Triangle {
    Lower,
    Upper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Diagonal {
    Stored,
    /// Taken as ones, and not read.
    Unit,
}

impl Triangle {
    /// Where the triangle is after a transposition.
    pub fn opposite(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }

    /// Takes its first input in the triangle, whose edge is `offset` diagonals above the main one, and else its second.
    pub fn choice<'a>(self, offset: i64) -> Map<'a> {
        Map::band(if self == Self::Lower { i64::MIN..=offset } else { offset..=i64::MAX })
    }
}

impl Tensor {
    /// Each matrix with zeros outside a triangle: see [`Triangle::choice`].
    pub fn triangle(&self, triangle: Triangle, offset: i64) -> Result<Tensor> {
        triangle.choice(offset).of(self).of(0).run()
    }

    /// The symmetric matrices that have this triangle.
    pub fn mirrored(&self, triangle: Triangle) -> Result<Tensor> {
        self.square_matrices()?;
        triangle.choice(0).of(self).of(&self.t()?).run()
    }

    /// Fills each matrix with ones on its diagonal and zeros elsewhere.
    pub fn set_identity(&self) -> Result<()> {
        self.fill(0)?;
        self.diagonal()?.fill(1)
    }
}

/// The `x` with `a x = b`. Only one triangle of `a` is read, and the leading axes broadcast.
pub fn solve_triangular(a: &Tensor, triangle: Triangle, diagonal: Diagonal, b: &Tensor) -> Result<Tensor> {
    let ((a_batch, size), (b_batch, [rows, columns])) = (a.square_matrices()?, b.matrices()?);
    ensure!(rows == size, "the right-hand side {b} must have as many rows as the matrix {a}");
    let (batch, dtype) = (broadcast_shapes(a_batch, b_batch)?, common_type(real_type(a.dtype), b.dtype));
    let x = b.copy_as(Layout::new(dtype, &batch_of(&batch, &[rows, columns])))?;
    if !x.is_empty() {
        count_multiplications(&x, size / 2);
        let a = a.cast(dtype)?.broadcast_to(&batch_of(&batch, &[size, size]))?;
        solve_in_place(&flat_batch(&a)?, triangle, diagonal, &flat_batch(&x)?)?;
    }
    Ok(x)
}

/// Halves the system until it fits a kernel, which leaves most of the work to matrix products. It has one leading axis.
pub(super) fn solve_in_place(a: &Tensor, triangle: Triangle, diagonal: Diagonal, x: &Tensor) -> Result<()> {
    let (rows, columns) = (a.rank() - 2, a.rank() - 1);
    let size = a.shape[rows];
    if size <= TILE_ROWS {
        let substitute = if size <= SUBSTITUTE_ROWS { substitute_by_threads } else { substitute_by_blocks };
        return match triangle {
            Triangle::Lower => substitute(a, diagonal, x),
            Triangle::Upper => substitute(&a.flip(rows)?.flip(columns)?, diagonal, &x.flip(rows)?),
        };
    }
    let middle = (size / 2).next_multiple_of(SUBSTITUTE_ROWS);
    let (top, bottom) = ((0, middle), (middle, size - middle));
    let (first, second) = if triangle == Triangle::Lower { (top, bottom) } else { (bottom, top) };
    let part = |tensor: &Tensor, axis, (start, count)| tensor.narrow(axis, start, count);
    let block = |down, across| part(&part(a, rows, down)?, columns, across);
    let (solved, rest) = (part(x, rows, first)?, part(x, rows, second)?);

    solve_in_place(&block(first, first)?, triangle, diagonal, &solved)?;
    block_gemm(-1.0, &block(second, first)?, &solved, 1.0, &rest)?;
    solve_in_place(&block(second, second)?, triangle, diagonal, &rest)
}

fn substitute_by_blocks(lower: &Tensor, diagonal: Diagonal, x: &Tensor) -> Result<()> {
    let [count, rows, sides] = x.dims("the right-hand sides")?;
    let strides = |tensor: &Tensor| [0, 1, 2].map(|axis| tensor.strides[axis] as i64);
    let blocks = sides.div_ceil(TILE_SIDES);
    let launch = Launch::new()?;
    let args = SubstituteTileArgs {
        matrices: launch.read(lower)?,
        solutions: launch.update(x)?,
        matrix_strides: strides(lower),
        solution_strides: strides(x),
        sides: sides as i64,
        blocks_per_matrix: blocks as u32,
        rows: rows as u32,
        unit_diagonal: (diagonal == Diagonal::Unit).into(),
    };
    launch.submit(
        SUBSTITUTE_TILE.get(x.dtype),
        Grid { blocks: [count * blocks, 1, 1], threads: TILE_ROWS as u32 },
        &args,
    )
}

fn substitute_by_threads(lower: &Tensor, diagonal: Diagonal, x: &Tensor) -> Result<()> {
    let rows = x.rank() - 2;
    let sides = x.pick(&x.other_axes(&[rows]));
    let launch = Launch::new()?;
    let (matrices, solutions) = (launch.read(lower)?, launch.update(x)?);
    IterSpace::new(&sides.shape, [&sides.strides, &lower.strides[..rows]]).for_each_launch(1, |sides| {
        let args = SubstituteArgs {
            sides,
            matrices,
            solutions,
            matrix_strides: [lower.strides[rows] as i64, lower.strides[rows + 1] as i64],
            solution_stride: x.strides[rows] as i64,
            rows: x.shape[rows] as u32,
            unit_diagonal: (diagonal == Diagonal::Unit).into(),
        };
        launch.submit(SUBSTITUTE.get(x.dtype), Grid::covering(sides.count as usize), &args)
    })
}
