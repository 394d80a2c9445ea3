//! Word2Vec's training step, for a whole batch in one launch. Skip-gram is the case of one word in each context.
//!
//! Examples that run side by side share rows, so results vary a little from run to run, as they do on a CPU.

use super::launch::{Launch, PerReal, real_type};
use crate::abi::common::{Array, AssertSlot};
use crate::abi::words::{MAX_ROWS, Table, WordArgs};
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const LEARN: PerReal<Kernel<WordArgs>> = kernels!("words", "words", PerReal);

/// Every example updates the root of the Huffman tree. With many more blocks at once, all would correct the same error,
/// and together overshoot.
const MAX_BLOCKS: usize = 32;
/// A batch of no more than this runs strictly in order.
const MIN_EXAMPLES_PER_BLOCK: usize = 8;

/// What training changes, in place, and its constant tables. Whatever is not used may be empty.
pub struct Model<'a> {
    /// A row for each word.
    pub vectors: &'a Tensor,
    /// A row for each inner node of the Huffman tree, for hierarchical softmax.
    pub node_weights: &'a Tensor,
    /// A row for each word, for negative sampling.
    pub sample_weights: &'a Tensor,
    /// If there is one, this vector joins each context, and nothing else changes.
    pub inferred: &'a Tensor,
    /// The sigmoid at even steps from -6 to 6.
    pub sigmoids: &'a Tensor,
    /// Words, each as often as it is to be drawn.
    pub noise: &'a Tensor,
}

/// Each tensor has an entry or a row for each example. Rows are padded with negative indices.
pub struct Batch<'a> {
    pub context: Option<&'a Tensor>,
    /// 1 for each context word that must not change.
    pub locks: Option<&'a Tensor>,
    /// How many of the context's last words are labels of a document.
    pub label_counts: Option<&'a Tensor>,
    /// The path through the tree to the word that is to be predicted, and the turns that it takes.
    pub nodes: Option<&'a Tensor>,
    pub codes: Option<&'a Tensor>,
    /// The word that is to be predicted, for negative sampling.
    pub words: Option<&'a Tensor>,
    pub rates: &'a Tensor,
    pub seeds: &'a Tensor,
    pub negative_samples: usize,
    /// If not, only the labels change among the vectors.
    pub trains_words: bool,
    /// ND4J draws from a lone example's seed as a signed number, and from those of a batch as unsigned ones.
    pub signed_seeds: bool,
}

impl Table {
    fn over(array: Array, matrix: &Tensor) -> Self {
        let (rows, columns) = (matrix.shape[0] as i64, matrix.shape[1] as i64);
        Self { array, rows, columns, row_stride: matrix.strides[0] as i64, column_stride: matrix.strides[1] as i64 }
    }
}

/// Makes tables of a launch's read-only operands.
struct Reader<'a> {
    launch: &'a Launch,
}

impl Reader<'_> {
    /// The kernel reads the table as `dtype`. A lone value that the host knows needs no upload.
    fn rows(&self, tensor: &Tensor, rows: usize, dtype: DType, role: &str) -> Result<Table> {
        let fits = !tensor.is_empty() && tensor.len().is_multiple_of(rows);
        ensure!(fits, "{role} must have {rows} rows that are not empty, but are {tensor}");
        let matrix = tensor.reshape(&[rows, tensor.len() / rows])?;
        let array = match matrix.known_value() {
            Some(value) => Array::constant(value, dtype),
            None => Array::reading(&matrix, self.launch)?,
        };
        Ok(Table::over(array, &matrix))
    }

    fn integers(&self, tensor: Option<&Tensor>, rows: usize, role: &str) -> Result<Table> {
        let Some(tensor) = tensor else { return Ok(Table::default()) };
        ensure!(tensor.dtype.is_integer(), "{role} must be integers, but are {tensor}");
        self.rows(tensor, rows, DType::I64, role)
    }
}

impl Model<'_> {
    fn weights(&self, weights: &Tensor, launch: &Launch, role: &str) -> Result<Table> {
        let ([rows, size], vectors) = (weights.dims(role)?, self.vectors);
        let fits = weights.dtype == vectors.dtype && Some(&size) == vectors.shape.last() && !weights.is_empty();
        ensure!(fits, "{role} must have rows of the type and length of the vectors {vectors}, but is {weights}");
        ensure!(i32::try_from(rows).is_ok(), "{role} must have fewer than 2^31 rows, but is {weights}");
        Ok(Table::over(Array::updating(weights, launch)?, weights))
    }

    pub fn learn(&self, batch: &Batch) -> Result<()> {
        let (examples, dtype) = (batch.rates.len(), real_type(self.vectors.dtype));
        ensure!(self.vectors.dtype.is_float(), "the vectors must be floating-point, but are {}", self.vectors);
        if examples == 0 {
            return Ok(());
        }
        let launch = Launch::new()?;
        let read = Reader { launch: &launch };
        let context = read.integers(batch.context, examples, "the context words")?;
        let codes = read.integers(batch.codes, examples, "the codes")?;
        let nodes = read.integers(batch.codes.and(batch.nodes), examples, "the tree nodes")?;
        ensure!(nodes.columns == codes.columns, "got {} tree nodes for {} codes", nodes.columns, codes.columns);

        let words = batch.words.filter(|_| batch.negative_samples > 0);
        let samples = words.map_or(0, |_| batch.negative_samples.saturating_add(1));
        let most = samples.saturating_add(nodes.columns as usize).max(context.columns as usize);
        ensure!(most <= MAX_ROWS, "an example has {most} context words or predictions, but the limit is {MAX_ROWS}");

        let used = |is_used: bool, weights: &Tensor, role: &str| {
            if is_used { self.weights(weights, &launch, role) } else { Ok(Table::default()) }
        };
        let inferred = self.inferred.reshaped_view(&[1, self.inferred.len()])?;
        let inferred = inferred.as_ref().unwrap_or(self.inferred);
        let examples_per_block = examples.div_ceil(MAX_BLOCKS).max(MIN_EXAMPLES_PER_BLOCK);
        let blocks = examples.div_ceil(examples_per_block);
        let scratch = Tensor::empty(dtype, &[blocks, self.vectors.dims::<2>("syn0")?[1]])?;
        let vocabulary = self.vectors.shape[0];
        let describe = move |index| format!("word or node {index} is out of range for a vocabulary of {vocabulary}");

        let args = WordArgs {
            context,
            nodes,
            codes,
            locks: read.integers(batch.locks, examples, "the locks")?,
            label_counts: read.integers(batch.label_counts, examples, "the counts of labels")?,
            words: read.integers(words, examples, "the predicted words")?,
            seeds: read.integers(words.and(Some(batch.seeds)), examples, "the random values")?,
            rates: read.rows(batch.rates, examples, dtype, "the learning rates")?,
            sigmoids: read.rows(self.sigmoids, 1, dtype, "the sigmoids")?,
            noise: if samples > 0 {
                read.rows(self.noise, 1, DType::F64, "the noise words")?
            } else {
                Table::default()
            },
            vectors: used(true, self.vectors, "syn0")?,
            node_weights: used(nodes.columns > 0, self.node_weights, "syn1")?,
            sample_weights: used(samples > 0, self.sample_weights, "syn1Neg")?,
            inferred: used(!inferred.is_empty(), inferred, "the inference vector")?,
            scratch: launch.overwrite(&scratch)?,
            assert_slot: AssertSlot::attached_to(
                &launch,
                if inferred.is_empty() { self.vectors } else { inferred },
                describe,
            )?,
            examples_per_block: examples_per_block as i64,
            samples: samples as u32,
            trains_words: batch.trains_words.into(),
            signed_seeds: batch.signed_seeds.into(),
        };
        launch.submit(LEARN.get(dtype), Grid::of_blocks(blocks), &args)
    }
}
