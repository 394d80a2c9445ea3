//! Attention on tensor cores, by kernels that keep the scores in registers.

use super::{Attended, Attention};
use crate::abi::attention::*;
use crate::abi::common::Array;
use crate::array::{DType, Layout, Order, Tensor};
use crate::compute::gemm::Arithmetic;
use crate::compute::launch::{self, Launch};
use crate::compute::precision::{self, Precision};
use crate::compute::{Fold, Reduce, Term};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;

/// With fewer queries or keys, most of a tile would be padding, and the scores are no larger than the operands.
const MIN_TOKENS: usize = 16;
/// The kernels count tokens with 32 bits.
const MAX_TOKENS: usize = 1 << 30;
const ROW_ALIGNMENT: usize = 16;
/// A split must save more than the launch that joins it costs. This is a whole number of any kernel's tiles.
const SPLIT_ROWS: usize = 512;
const BLOCKS_PER_MULTIPROCESSOR: usize = 2;

const MERGE: Kernel<AttentionMergeArgs> = Kernel::new("attention/merge", "attention_merge");

/// The kernels for factors of one type, with up to `width` features.
struct Kernels {
    dtype: DType,
    width: usize,
    forward: Kernel<AttentionArgs>,
    query_gradients: Kernel<AttentionArgs>,
    key_gradients: Kernel<AttentionArgs>,
}

/// That of `kept` tiles and of four that stream past, with a spare chunk for each row.
const fn shared_bytes(kept: usize, row_bytes: usize) -> usize {
    (kept * ATTENTION_ROWS as usize + 4 * ATTENTION_TILE_BYTES as usize / row_bytes) * (row_bytes + ROW_ALIGNMENT)
}

macro_rules! family {
    ($name:literal, $dtype:ident, $size:literal) => {
        [family!($name, $dtype, $size, 64), family!($name, $dtype, $size, 128)]
    };
    ($name:literal, $dtype:ident, $size:literal, $width:literal) => {
        Kernels {
            dtype: DType::$dtype,
            width: $width,
            forward: family!(@ "forward", $name, $width).with_shared(shared_bytes(1, $width * $size)),
            query_gradients: family!(@ "query_gradients", $name, $width).with_shared(shared_bytes(2, $width * $size)),
            key_gradients: family!(@ "key_gradients", $name, $width).with_shared(shared_bytes(2, $width * $size)),
        }
    };
    (@ $pass:literal, $name:literal, $width:literal) => {
        Kernel::new(concat!("attention/", $name), concat!("attention_", $pass, "_", $name, "_", $width))
    };
}

static HALF: [Kernels; 2] = family!("half", F16, 2);
static BFLOAT16: [Kernels; 2] = family!("bfloat16", BF16, 2);
static TF32: [Kernels; 2] = family!("tf32", F32, 4);
static SPLIT: [Kernels; 2] = family!("split", F32, 4);

/// An attention whose operands are in the form that its kernels take.
pub(super) struct Flash {
    kernels: &'static Kernels,
    attention: Attention,
}

impl Flash {
    /// `None` if no kernel suits.
    pub fn of(attention: &Attention) -> Result<Option<Self>> {
        let Some(kernels) = Self::kernels(attention)? else { return Ok(None) };
        let [queries, keys, values] = attention.operands().map(|operand| kernels.factor(operand));
        let scores = attention.per_query(attention.keys.shape[2]);
        let mask = attention.mask.as_ref().map(|mask| mask.cast(DType::F32)?.broadcast_to(&scores)).transpose()?;
        let attention = Attention { queries: queries?, keys: keys?, values: values?, mask, scale: attention.scale };
        Ok(Some(Self { kernels, attention }))
    }

    fn kernels(attention: &Attention) -> Result<Option<&'static Kernels>> {
        let (operands, device) = (attention.operands(), device::current()?);
        let fits = |operand: &&Tensor| !operand.is_empty() && (MIN_TOKENS..MAX_TOKENS).contains(&operand.shape[2]);
        if !device.has_tensor_cores() || !operands.iter().all(fits) {
            return Ok(None);
        }
        let in_16_bits = |family| if device.has_warpgroup_products { family } else { &TF32 };
        let family = match (operands.map(|operand| operand.dtype), precision::current()?) {
            ([DType::F16, DType::F16, DType::F16], _) => in_16_bits(&HALF),
            ([DType::BF16, DType::BF16, DType::BF16], _) => in_16_bits(&BFLOAT16),
            (dtypes, _) if dtypes.contains(&DType::F64) => return Ok(None),
            (_, Precision::Bf16) => in_16_bits(&BFLOAT16),
            (_, Precision::Tf32) => &TF32,
            (_, Precision::Float32) if Arithmetic::of_float32()? != Arithmetic::Float => &SPLIT,
            (_, Precision::Float32) => return Ok(None),
        };
        Ok(family.iter().find(|kernels| operands.iter().all(|operand| operand.shape[3] <= kernels.width)))
    }

    pub fn forward(&self, output: &Tensor, statistics: Option<&Tensor>) -> Result<Attended> {
        let in_place = statistics.filter(|statistics| is_in_kernel_form(statistics));
        let written = in_place.cloned().map_or_else(|| Tensor::empty(DType::F32, &self.attention.per_query(2)), Ok)?;
        let splits = Splits::of(output, &self.attention.keys)?;
        let (outputs, partial_statistics) = (splits.partials(output)?, splits.partials(&written)?);
        let launch = Launch::new()?;
        let mut args = self.arguments(&launch, &splits)?;
        args.results[0] = heads(&outputs, Array::writing(&outputs, &launch)?);
        args.statistics = launch.overwrite(&partial_statistics)?;
        self.count_products(2);
        launch.submit(&self.kernels.forward, splits.grid, &args)?;
        if splits.count() > 1 {
            merge([&outputs, &partial_statistics], output, &written)?;
        }
        statistics.map_or(Ok(()), |statistics| statistics.assign(&written))?;
        Ok(Attended { output: output.clone(), statistics: written })
    }

    fn count_products(&self, products: usize) {
        launch::count_multiplications(&self.attention.queries, products * self.attention.keys.shape[2]);
    }

    pub fn backward(&self, attended: &Attended, gradient: &Tensor, results: [&Tensor; 3]) -> Result<()> {
        self.count_products(5);
        let Attended { output, statistics } = attended;
        let statistics = match is_in_kernel_form(statistics) {
            true => statistics.clone(),
            false => statistics.copy_as(Layout::new(DType::F32, &statistics.shape))?,
        };
        let gradient = self.kernels.factor(gradient)?;
        let means = Tensor::empty(DType::F32, &gradient.shape[..3])?;
        Reduce::new(Fold::Sum).of(Term::Product).write_pairs(&gradient, Some(output), &[3], &means)?;
        let passes = [
            (&self.kernels.query_gradients, &results[..1], &self.attention.keys),
            (&self.kernels.key_gradients, &results[1..], &self.attention.queries),
        ];
        passes.into_iter().try_for_each(|(kernel, results, streamed)| {
            let splits = Splits::of(results[0], streamed)?;
            let partials = results.iter().map(|result| splits.partials(result)).collect::<Result<Vec<_>>>()?;
            let launch = Launch::new()?;
            let mut args = self.arguments(&launch, &splits)?;
            args.gradient = heads(&gradient, Array::reading(&gradient, &launch)?);
            (args.statistics, args.means) = (launch.read(&statistics)?, launch.read(&means)?);
            for (place, partial) in args.results.iter_mut().zip(&partials) {
                *place = heads(partial, Array::writing(partial, &launch)?);
            }
            launch.submit(kernel, splits.grid, &args)?;
            partials.iter().zip(results).try_for_each(|(partial, result)| splits.add(partial, result))
        })
    }

    fn arguments(&self, launch: &Launch, splits: &Splits) -> Result<AttentionArgs> {
        let Attention { queries, keys, values, mask, scale } = &self.attention;
        let read = |tensor: &Tensor| Array::reading(tensor, launch).map(|array| heads(tensor, array));
        Ok(AttentionArgs {
            queries: read(queries)?,
            keys: read(keys)?,
            values: read(values)?,
            mask: mask.as_ref().map(read).transpose()?.unwrap_or_default(),
            heads: queries.shape[1] as u32,
            scale: *scale as f32,
            split_rows: splits.rows as u32,
            batches: queries.shape[0] as u32,
            ..AttentionArgs::default()
        })
    }
}

impl Kernels {
    /// The array itself if it has the kernels' type and aligned rows, else such a copy.
    fn factor(&self, array: &Tensor) -> Result<Tensor> {
        if array.dtype == self.dtype && array.has_aligned_runs(3, ROW_ALIGNMENT) {
            return Ok(array.clone());
        }
        let [batch, heads, tokens, features] = array.dims("an operand")?;
        let pitch = features.next_multiple_of(ROW_ALIGNMENT / self.dtype.size());
        // A cast is quickest if it moves nothing, and heads are usually slices of one vector.
        let padded = Tensor::empty(self.dtype, &[batch, tokens, heads, pitch])?.swap_axes(1, 2)?;
        let copy = padded.narrow(3, 0, features)?;
        copy.assign(array)?;
        Ok(copy)
    }
}

fn is_in_kernel_form(statistics: &Tensor) -> bool {
    statistics.dtype == DType::F32 && statistics.is_contiguous(Order::C) && statistics.starts_aligned(8)
}

fn heads(tensor: &Tensor, array: Array) -> Heads {
    let strides = std::array::from_fn(|axis| tensor.strides[axis] as i64);
    Heads { array, strides, rows: tensor.shape[2] as u32, columns: tensor.shape[3] as u32 }
}

/// How a pass is shared among blocks. Where the kept rows alone would leave the GPU idle, the streamed ones are split.
struct Splits {
    grid: Grid,
    /// Streamed rows in each.
    rows: usize,
}

impl Splits {
    fn of(kept: &Tensor, streamed: &Tensor) -> Result<Self> {
        let blocks = kept.shape[0] * kept.shape[1] * kept.shape[2].div_ceil(ATTENTION_ROWS as usize);
        let wanted = (BLOCKS_PER_MULTIPROCESSOR * device::current()?.multiprocessors / blocks).max(1);
        let rows = streamed.shape[2].div_ceil(wanted).next_multiple_of(SPLIT_ROWS);
        let grid = Grid { blocks: [blocks, streamed.shape[2].div_ceil(rows), 1], threads: ATTENTION_THREADS };
        Ok(Self { grid, rows })
    }

    fn count(&self) -> usize {
        self.grid.blocks[1]
    }

    /// Where the kernel writes a result.
    fn partials(&self, result: &Tensor) -> Result<Tensor> {
        if self.count() == 1 {
            return Ok(result.clone());
        }
        Tensor::empty(DType::F32, &[&[self.count() * result.shape[0]], &result.shape[1..]].concat())
    }

    fn add(&self, partials: &Tensor, result: &Tensor) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        Reduce::new(Fold::Sum).write(&partials.reshape(&[&[self.count()], &result.shape[..]].concat())?, &[0], result)
    }
}

fn merge([outputs, partial_statistics]: [&Tensor; 2], output: &Tensor, statistics: &Tensor) -> Result<()> {
    let (launch, queries) = (Launch::new()?, output.shape[..3].iter().product::<usize>());
    let args = AttentionMergeArgs {
        outputs: launch.read(outputs)?,
        partial_statistics: launch.read(partial_statistics)?,
        output: heads(output, Array::writing(output, &launch)?),
        statistics: launch.overwrite(statistics)?,
        heads: output.shape[1] as u32,
        queries: queries as u32,
        splits: (outputs.len() / output.len()) as u32,
    };
    launch.submit(&MERGE, Grid::covering(output.len()), &args)
}
