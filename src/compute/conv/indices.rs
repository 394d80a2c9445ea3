//! A pass as a matrix product.
//!
//! The axes of a convolution form three indices, each shared by two of its arrays. The index that the result lacks is
//! the one summed over, and the other two are the result's rows and columns.

use smallvec::{SmallVec, smallvec};

use super::phases::Phase;
use super::problem::{IMAGE, OUTPUT, Problem, WEIGHTS};
use super::tiling::{self, Tiling};
use super::{Arithmetic, Pass};
use crate::abi::common::Divisor;
use crate::abi::conv::{AxisPhase, INDEX_AXES, IndexAxis, Masking, ProductIndex};

/// The floats in the unit in which a GPU reads memory.
const SECTOR: usize = 8;

pub struct Product {
    /// Index `i` is the one that array `i` does not have: `indices[WEIGHTS]` is the position.
    pub indices: [Index; 3],
    /// The array with the rows, and the one with the columns.
    pub factors: [usize; 2],
    pub target: usize,
    pub groups: usize,
    /// One for each axis that has two phases.
    pub phase_bits: u32,
}

impl Product {
    pub fn of(Problem { arrays, windows, pass, .. }: &Problem) -> Self {
        // Windows slide over the source, and make a pixel of the other image at each position.
        let (source, made) = if *pass == Pass::Dgrad { (OUTPUT, IMAGE) } else { (IMAGE, OUTPUT) };
        let (made_channels, source_channels) = if *pass == Pass::Dgrad { (2, 1) } else { (1, 2) };
        let weights = &arrays[WEIGHTS];
        // From steps along an axis of both images and one of the weights, to offsets in each array.
        let offsets = |[axis, weight_axis]: [usize; 2], [in_source, in_weights, in_made]: [isize; 3]| {
            let mut offsets = [0; 3];
            offsets[source] = arrays[source].strides[axis].wrapping_mul(in_source);
            offsets[WEIGHTS] = weights.strides[weight_axis].wrapping_mul(in_weights);
            offsets[made] = arrays[made].strides[axis].wrapping_mul(in_made);
            offsets
        };
        let channels = Index::of(weights.shape[made_channels], offsets([1, made_channels], [0, 1, 1]));
        let mut positions = Index::of(arrays[source].shape[0], offsets([0, 0], [1, 0, 1]));
        let mut filter = Index::of(weights.shape[source_channels], offsets([1, source_channels], [1, 1, 0]));

        let (mut first_bit, mut phase_bits) = (0, 0);
        for (axis, window) in windows.iter().enumerate() {
            let phases: SmallVec<[_; 2]> =
                if *pass == Pass::Dgrad { Phase::all(window).collect() } else { smallvec![Phase::whole(window)] };
            let (phase_bit, phases) = (u32::from(phases.len() > 1), [phases[0], phases[phases.len() - 1]]);
            let Phase { window, pixel_step, tap_step, .. } =
                phases[usize::from(phases[1].window.kernel_size > phases[0].window.kernel_size)];
            let overhangs = phases.iter().any(|phase| phase.window.overhangs());
            let masked = |masking| IndexAxis {
                phases: phases.map(|phase| AxisPhase { padding: phase.window.padding as i32, ..AxisPhase::default() }),
                phase_bit: phase_bit << phase_bits,
                masking: if overhangs { masking } else { Masking::Nothing },
                first_bit,
                image_size: window.image_size as u32,
                kernel_size: window.kernel_size as i32,
                stride: window.stride as i32,
                dilation: window.dilation as i32,
                ..IndexAxis::default()
            };
            let along = |steps| offsets([2 + axis, 3 + axis], steps);
            positions.axes.push(Axis {
                sizes: phases.map(|phase| phase.window.output_size),
                starts: phases.map(|phase| along([-phase.window.padding, 0, phase.first_pixel as isize])),
                strides: along([window.stride as isize, 0, pixel_step as isize]),
                kernel: masked(Masking::Position),
            });
            filter.axes.push(Axis {
                sizes: phases.map(|phase| phase.window.kernel_size),
                starts: phases.map(|phase| along([0, phase.first_tap as isize, 0])),
                strides: along([window.dilation as isize, tap_step, 0]),
                kernel: masked(Masking::Tap),
            });
            first_bit += if overhangs { window.kernel_size as u32 } else { 0 };
            phase_bits += phase_bit;
        }
        // The source is read most often, so its arrangement decides the order of the axes.
        for index in [&mut positions, &mut filter] {
            index.axes.sort_by_key(|axis| axis.strides[source].unsigned_abs());
        }

        let indices = if source == IMAGE { [channels, positions, filter] } else { [filter, positions, channels] };
        let (mut factors, target) =
            if *pass == Pass::Wgrad { ([source, made], WEIGHTS) } else { ([source, WEIGHTS], made) };
        // Tiles are never wider than they are tall.
        if indices[factors[1]].count() < indices[factors[0]].count() {
            factors.reverse();
        }
        Self { indices, factors, target, groups: weights.shape[0], phase_bits }
    }

    pub fn tiling(&self, arithmetic: Arithmetic, multiprocessors: usize) -> Tiling {
        let sides = [1, 0].map(|other| self.indices[self.factors[other]].count());
        let products = self.groups << self.phase_bits;
        tiling::choose(arithmetic, sides, self.indices[self.target].count(), products, multiprocessors)
    }
}

struct Axis {
    /// In each of two phases.
    sizes: [usize; 2],
    starts: [[isize; 3]; 2],
    /// In each array.
    strides: [isize; 3],
    /// How it is masked, and which blocks take its second phase.
    kernel: IndexAxis,
}

impl Axis {
    fn size(&self) -> usize {
        self.sizes[0].max(self.sizes[1])
    }
}

pub struct Index {
    axes: SmallVec<[Axis; INDEX_AXES]>,
}

impl Index {
    fn of(size: usize, strides: [isize; 3]) -> Self {
        Self { axes: smallvec![Axis { sizes: [size; 2], starts: [[0; 3]; 2], strides, kernel: IndexAxis::default() }] }
    }

    /// In the longest phase.
    fn count(&self) -> usize {
        self.axes.iter().map(Axis::size).product()
    }

    fn count_in_block(&self, block: usize) -> usize {
        self.axes.iter().map(|axis| axis.sizes[usize::from(block as u32 & axis.kernel.phase_bit != 0)]).product()
    }

    /// The memory that one step along this index costs in an array, on average: from 1 to a whole sector.
    pub fn spread(&self, array: usize) -> f64 {
        let fastest = self.axes.iter().find(|axis| axis.size() > 1);
        fastest.map_or(f64::INFINITY, |axis| {
            (axis.strides[array].unsigned_abs().min(SECTOR) * (axis.size() - 1) + SECTOR) as f64 / axis.size() as f64
        })
    }

    pub fn leading_into(&self, arrays: [usize; 2]) -> ProductIndex {
        let of_both = |offsets: &[isize; 3]| arrays.map(|array| offsets[array] as u32);
        let counts = std::array::from_fn(|block| self.count_in_block(block) as u32);
        let (count, rank) = (self.count() as u32, self.axes.len() as u32);
        let mut index = ProductIndex { counts, count, rank, ..ProductIndex::default() };
        for (slot, axis) in index.axes.iter_mut().zip(&self.axes) {
            let phases = [0, 1].map(|phase| AxisPhase {
                size: Divisor::new(axis.sizes[phase] as u32),
                starts: of_both(&axis.starts[phase]),
                ..axis.kernel.phases[phase]
            });
            *slot = IndexAxis { phases, strides: of_both(&axis.strides), ..axis.kernel };
        }
        index
    }
}
