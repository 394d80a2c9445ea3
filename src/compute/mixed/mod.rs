//! Mixed precision: under `bf16`, primitives swap their FLOAT operands for BFLOAT16 ones, and run on those.
//!
//! A convolution's result is *packed*: to Java it is a FLOAT array, but the queue keeps its values in BF16, channels
//! last. The layers that follow take a packed image as it is, and pack their own result. Any other op reads floats.
//! So what is rounded follows from the ops that were called, and not from when results were read or work was submitted.
//!
//! HALF and BFLOAT16 images are packed too, whatever the precision. They keep their type, and only move their channels.

mod maps;

use std::cell::RefCell;
use std::sync::Arc;

use smallvec::SmallVec;

pub(super) use self::maps::map;
use super::launch::OCTET;
use super::precision::{self, Precision};
use crate::abi::common::Type;
use crate::array::{Axes, DType, Layout, Storage, Strides, Tensor};
use crate::error::Result;
use crate::queue::{self, Block, Mode, Packed, Packing, Queue, dry_run};

/// Maps count with 32 bits, and unpacking is one.
const MAX_PACKED: usize = i32::MAX as usize;
/// An example, a channel and a pixel.
const MIN_IMAGE_RANK: usize = 3;

/// The 16-bit forms of one primitive's operands. They are good only for as long as this lives.
pub struct Mixed {
    queue: Queue,
    /// Of those forms.
    dtype: DType,
    blocks: RefCell<SmallVec<[Arc<Block>; 4]>>,
}

/// Runs a layer on its image, and on the gradient of its result if it has one. If the image is packed, `body` gets all
/// three arrays in 16 bits, and the output becomes packed.
pub fn layer(
    image: &Tensor,
    gradient: Option<&Tensor>,
    output: &Tensor,
    body: impl FnOnce(&Tensor, Option<&Tensor>, &Tensor) -> Result<()>,
) -> Result<()> {
    let arrays = || [image, output].into_iter().chain(gradient);
    if arrays().all(|array| array.rank() == image.rank())
        && let Some(mixed) = Mixed::of_images(arrays())?
        && let Some(image) = mixed.packed(image)?
    {
        let channels = channels_of(&image);
        let gradient = gradient.map(|gradient| mixed.rounded(gradient, channels)).transpose()?;
        return mixed.write(output, channels, |output| body(&image, gradient.as_ref(), output));
    }
    body(image, gradient, output)
}

/// Copies a packed array by sharing its block. Returns false, having done nothing, unless the two are arranged alike.
pub fn share(source: &Tensor, target: &Tensor) -> Result<bool> {
    let Some(mixed) = Mixed::of_images([source, target])? else { return Ok(false) };
    if !target.is_dense() || target.shape != source.shape || !target.long_axes().eq(source.long_axes()) {
        return Ok(false);
    }
    mixed.value_of(source)?.map_or(Ok(false), |value| mixed.set(target, value).map(|()| true))
}

/// Whether this thread's ops may round and pack their results.
pub fn is_on() -> bool {
    !precision::current().is_ok_and(|precision| precision != Precision::Bf16)
}

/// Whether a map over an array of this layout may keep it packed.
pub fn is_image(layout: &Layout) -> bool {
    layout.rank() >= MIN_IMAGE_RANK
}

/// The axis of a packed image's channels.
pub fn channels_of(packed: &Layout) -> usize {
    packed.fastest_first()[0]
}

/// In c order, but with `channels` the fastest axis.
pub fn channels_last(dtype: DType, shape: &[usize], channels: usize) -> Layout {
    let others = (0..shape.len()).rev().filter(|&axis| axis != channels);
    Layout::packed(dtype, shape, &[channels].into_iter().chain(others).collect::<Axes>())
}

impl Mixed {
    /// `None` unless this thread is in `bf16`, and all the arrays are FLOAT and have elements.
    pub fn of<'a>(arrays: impl IntoIterator<Item = &'a Tensor>) -> Result<Option<Self>> {
        let are_floats = arrays.into_iter().all(|array| array.dtype == DType::F32 && !array.is_empty());
        if !are_floats || precision::current()? != Precision::Bf16 || dry_run::is_active() {
            return Ok(None);
        }
        Ok(Some(Self { queue: queue::current()?, dtype: DType::BF16, blocks: RefCell::default() }))
    }

    /// Also for arrays that all have one 16-bit type, on a card with tensor cores.
    pub fn of_images<'a>(arrays: impl IntoIterator<Item = &'a Tensor, IntoIter: Clone>) -> Result<Option<Self>> {
        let mut arrays = arrays.into_iter();
        let Some(dtype @ (DType::F16 | DType::BF16)) = arrays.clone().next().map(|array| array.dtype) else {
            return Self::of(arrays);
        };
        if dry_run::is_active() || !arrays.all(|array| array.dtype == dtype && !array.is_empty()) {
            return Ok(None);
        }
        let queue = queue::current()?;
        Ok(queue.device.has_tensor_cores().then(|| Self { queue, dtype, blocks: RefCell::default() }))
    }

    /// The same elements in 16 bits, if the image is packed.
    pub fn packed(&self, image: &Tensor) -> Result<Option<Tensor>> {
        if image.rank() < MIN_IMAGE_RANK {
            return Ok(None);
        }
        self.value_of(image)?.map_or(Ok(None), |value| self.view(image, value))
    }

    /// The array in 16 bits with its channels last: as it is if it is packed or in that form, and else as a copy.
    pub fn rounded(&self, array: &Tensor, channels: usize) -> Result<Tensor> {
        if let Some(packed) = self.packed(array)? {
            return Ok(packed);
        }
        let layout = channels_last(self.dtype, &array.shape, channels);
        let is_in_form = array.dtype == self.dtype
            && array.long_axes().eq(layout.long_axes())
            && array.starts_aligned(OCTET * self.dtype.size());
        if is_in_form { Ok(array.clone()) } else { self.copy(array, layout) }
    }

    /// A copy in BFLOAT16, arranged like the array. A matrix and its transpose share one.
    pub fn cast(&self, array: &Tensor) -> Result<Tensor> {
        let layout = array.arranged_alike(DType::BF16);
        if !array.is_dense() || array.reach().0 < 0 {
            return self.copy(array, layout);
        }
        let flat = array.view(0, Layout::new(DType::F32, &[array.len()]))?;
        self.copy(&flat, Layout::new(DType::BF16, &flat.shape))?.view(0, layout)
    }

    /// Has `body` write the output in 16 bits. It stays packed, unless it has gaps.
    pub fn write(&self, output: &Tensor, channels: usize, body: impl FnOnce(&Tensor) -> Result<()>) -> Result<()> {
        if output.is_dense() && output.reach().0 == 0 && output.len() <= MAX_PACKED {
            let block = self.queue.allocate_block(output.len())?;
            let value = Packed { block, packing: packing(output, channels), dtype: Type::of(output.dtype)?, offset: 0 };
            if let Some(packed) = self.view(output, value.clone())? {
                body(&packed)?;
                return self.set(output, value);
            }
        }
        let rounded = Tensor::allocate(channels_last(self.dtype, &output.shape, channels))?;
        body(&rounded)?;
        output.assign(&rounded)
    }

    fn value_of(&self, array: &Tensor) -> Result<Option<Packed>> {
        if array.is_deferred() {
            return Ok(None);
        }
        Ok(self.queue.packed(array.access(&self.queue, Mode::Read)?.range))
    }

    fn set(&self, output: &Tensor, value: Packed) -> Result<()> {
        self.queue.set_packed(output.access(&self.queue, Mode::Overwrite)?.range, value)
    }

    fn view(&self, array: &Layout, value: Packed) -> Result<Option<Tensor>> {
        let first = value.offset / array.dtype.size();
        let has_its_elements = value.dtype == Type::of(array.dtype)? && value.offset.is_multiple_of(array.dtype.size());
        let Some(strides) = packed_strides(array, value.packing, first).filter(|_| has_its_elements) else {
            return Ok(None);
        };
        let layout = Layout { strides, ..Layout::new(self.dtype, &array.shape) };
        self.in_block(value.block, value.packing.place(first), layout).map(Some)
    }

    /// It is made once for each value of the array.
    fn copy(&self, array: &Tensor, layout: Layout) -> Result<Tensor> {
        let (range, form) = (array.access(&self.queue, Mode::Read)?.range, (array.layout(), &layout));
        if let Some(block) = self.queue.rounded_copy(range, form) {
            return self.in_block(block, 0, layout);
        }
        let block = self.queue.allocate_block(array.len())?;
        let copy = self.in_block(block.clone(), 0, layout.clone())?;
        copy.assign(array)?;
        self.queue.keep_rounded_copy(range, form, block);
        Ok(copy)
    }

    /// Like an array in a workspace, the tensor only borrows its memory. So work that it never needs can be dropped.
    fn in_block(&self, block: Arc<Block>, first: usize, layout: Layout) -> Result<Tensor> {
        // SAFETY: the block has these bytes, and is kept for as long as the tensor is good.
        let storage = unsafe { Storage::borrow(block.range.len(), 0, block.range.start())? };
        self.blocks.borrow_mut().push(block);
        Tensor::over(storage, first * self.dtype.size(), layout)
    }
}

/// For a dense array. If its channels are last already, all its elements count as channels, and any view of it fits.
fn packing(array: &Layout, channels: usize) -> Packing {
    match (array.shape[channels], array.strides[channels] as usize) {
        (1, _) | (_, 1) => Packing { channels: array.len(), pixels: 1 },
        (channels, pixels) => Packing { channels, pixels },
    }
}

/// The strides in its block of a view that starts at float `first`. `None` if an axis runs over the end of a plane or
/// of an example, as in a flattened image, or runs backwards.
fn packed_strides(array: &Layout, packing: Packing, first: usize) -> Option<Strides> {
    let [mut last_pixel, mut last_channel, _] = packing.coordinates(first);
    let stride = |(&size, &stride): (&usize, &isize)| {
        let stride = if size == 1 { 0 } else { usize::try_from(stride).ok()? };
        let [pixels, channels, _] = packing.coordinates(stride);
        last_pixel += (size - 1) * pixels;
        last_channel += (size - 1) * channels;
        Some(if size == 1 { 1 } else { packing.place(stride) as isize })
    };
    let strides = array.shape.iter().zip(&array.strides).map(stride).collect::<Option<_>>()?;
    (last_pixel < packing.pixels && last_channel < packing.channels).then_some(strides)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_fits_while_each_axis_keeps_to_pixels_channels_or_examples() {
        let image = Layout::new(DType::F32, &[2, 3, 4, 5]);
        let strides = |view: &Layout, first| packed_strides(view, packing(&image, 1), first).map(|all| all.to_vec());
        assert_eq!(strides(&image, 0), Some(vec![60, 1, 15, 3]));
        let two_channels = Layout { shape: [2, 2, 4, 5].into_iter().collect(), ..image.clone() };
        assert_eq!(strides(&two_channels, 20), Some(vec![60, 1, 15, 3]));
        assert_eq!(strides(&two_channels, 40), None);
        assert_eq!(strides(&Layout::new(DType::F32, &[2, 60]), 0), None);
    }
}
