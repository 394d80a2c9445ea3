//! ND4J's random generator, on the host. `kernels/common/generator.cuh` draws the same values on the GPU.

use std::time::{SystemTime, UNIX_EPOCH};

use super::launch::{Launch, PerReal, real_type};
use super::{Map, formula};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::gaussian::GaussianArgs;
use crate::abi::multinomial::MultinomialArgs;
use crate::abi::shuffle::ShuffleArgs;
use crate::array::{DType, Order, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::queue::replay::tape;
use crate::{ensure, kernels};

const GAUSSIAN: Kernel<GaussianArgs> = Kernel::new("gaussian", "gaussian");
const MULTINOMIAL: PerReal<Kernel<MultinomialArgs>> = kernels!("multinomial", "multinomial", PerReal);
const LINK_SWAPS: Kernel<ShuffleArgs> = Kernel::new("shuffle", "shuffle_link");
const FOLLOW_SWAPS: Kernel<ShuffleArgs> = Kernel::new("shuffle", "shuffle_follow");

/// The most classes that one warp scores for a sample.
const CLASSES_PER_PART: usize = 2048;

const DEFAULT_NODE: u64 = 1_298_567_341;
const SALT: u64 = 0xDEAD_BEEF;

/// It is counter-based: a draw depends on the state and its index alone, and the state advances once per op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    pub root: u64,
    pub node: u64,
}

impl Generator {
    /// A root of 0 stands for the clock, and a node of 0 for a fixed default.
    pub fn new(root: i64, node: i64) -> Self {
        let clock = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(1, |elapsed| elapsed.as_millis() as u64);
        Self {
            root: if root == 0 { clock() } else { root as u64 },
            node: if node == 0 { DEFAULT_NODE } else { node as u64 },
        }
    }

    /// The state that `Random.setSeed` gives.
    pub fn from_seed(seed: i64) -> Self {
        // Java's constant is an `int`, so it is negative.
        Self::new(seed, seed ^ i64::from(SALT as i32))
    }

    /// Comes before any use of the state. A replay would repeat the same draws.
    pub(super) fn note_draw() {
        tape::refuse("draws random numbers");
    }

    pub fn bits(self, index: u64) -> u32 {
        Self::note_draw();
        let counter = index.wrapping_add(2);
        let first = self.root | counter.wrapping_mul(self.node.wrapping_add(24_243_287));
        let second = self.node ^ counter.wrapping_mul(first.wrapping_add(723_829));
        ((first ^ second) as u32).wrapping_mul(0x9E37_79BB).rotate_left(5).wrapping_mul(5)
    }

    /// In [0, 1).
    pub fn float(self, index: u64) -> f32 {
        (self.bits(index) >> 9) as f32 / (1 << 23) as f32
    }

    /// Never negative.
    pub fn int(self, index: u64) -> i32 {
        let bits = self.bits(index);
        i32::try_from(bits).unwrap_or((bits % i32::MAX as u32) as i32)
    }

    /// Never negative.
    pub fn long(self, index: u64) -> i64 {
        let bits = u64::from(self.bits(index)) << 32 | u64::from(self.bits(index.rotate_left(32)));
        i64::try_from(bits).unwrap_or((bits % i64::MAX as u64) as i64)
    }

    /// Fills `output` with normal values, indexed in `order`. The generator does not advance.
    pub fn fill_normal(self, mean: f64, deviation: f64, order: Order, output: &Tensor) -> Result<()> {
        Self::note_draw();
        if output.dtype.widened() != DType::F32 || !output.is_contiguous(order) {
            let draws = Map::new(formula::Gaussian).of(mean).parameters([mean, deviation]);
            return draws.indexed(order).drawing_from(self).write(output);
        }
        let (launch, length, Self { root, node }) = (Launch::new()?, output.len(), self);
        let (output, mean, deviation) = (Array::writing(output, &launch)?, mean as f32, deviation as f32);
        let args = GaussianArgs { output, length: length as u64, root, node, mean, deviation };
        launch.submit(&GAUSSIAN, Grid::covering(length.div_ceil(2 * VEC_SIZE)), &args)
    }

    /// INT64 `[rows, samples]`: classes drawn from the softmax of each row of `logits`, which must not be empty.
    pub fn multinomial(self, logits: &Tensor, samples: usize) -> Result<Tensor> {
        Self::note_draw();
        let [rows, classes] = logits.dims("the logits")?;
        let logits = logits.cast(real_type(logits.dtype))?.contiguous()?;
        let parts = classes.div_ceil(CLASSES_PER_PART);
        let lanes = classes.div_ceil(8).next_power_of_two().min(32);
        let scores = Tensor::empty(logits.dtype, &[rows, samples, parts])?;
        let picks = Tensor::empty(DType::I64, &scores.shape)?;
        let launch = Launch::new()?;
        let args = MultinomialArgs {
            logits: launch.read(&logits)?,
            scores: launch.overwrite(&scores)?,
            picks: launch.overwrite(&picks)?,
            root: self.root,
            node: self.node,
            rows: rows as u64,
            samples: samples as u64,
            classes: classes as u64,
            parts: parts as u64,
            part_length: CLASSES_PER_PART as u32,
            lanes: lanes as u32,
        };
        launch.submit(MULTINOMIAL.get(logits.dtype), Grid::covering(picks.len() * lanes), &args)?;
        if parts == 1 { picks.squeeze(2) } else { picks.gather_along(2, &scores.argmax(&[2], true)?)?.squeeze(2) }
    }

    /// The numbers below `length`, as Fisher and Yates's shuffle leaves them.
    pub fn permutation(self, length: usize) -> Result<Tensor> {
        Self::note_draw();
        ensure!(i32::try_from(length).is_ok(), "cannot shuffle {length} rows: there must be fewer than 2^31");
        let heads = Tensor::zeros(DType::I32, &[length])?;
        let (links, order) = (Tensor::empty(DType::I32, &[length])?, Tensor::empty(DType::I32, &[length])?);
        let (grid, length, Self { root, node }) = (Grid::covering(length), length as u32, self);
        let launch = Launch::new()?;
        let args = ShuffleArgs {
            heads: launch.update(&heads)?,
            links: launch.overwrite(&links)?,
            order: launch.overwrite(&order)?,
            root,
            node,
            length,
        };
        launch.submit(&LINK_SWAPS, grid, &args)?;
        launch.submit(&FOLLOW_SWAPS, grid, &args).map(|()| order.clone())
    }

    /// Moves past an op that made `draws` values.
    pub fn advance(&mut self, draws: u64) {
        Self::note_draw();
        let (low, high) = (self.node as u32, (self.node >> 32) as u32);
        let mixed = low ^ high;
        let (low, high) = (low.rotate_left(26) ^ mixed ^ (mixed << 9), mixed.rotate_left(13));
        self.node = (u64::from(high) << 32 | u64::from(low)) ^ draws ^ SALT;
    }

    /// One value, as `Random.nextInt` and its kin take it.
    pub fn next<T>(&mut self, draw: fn(Self, u64) -> T) -> T {
        let value = draw(*self, 1);
        self.advance(SALT);
        value
    }
}
