use super::common::*;

/// Each output position along an axis is a weighted sum of `count` consecutive input positions.
#[repr(C)]
pub struct Taps {
    /// INT32: the first input position, for each output position.
    pub starts: u64,
    /// In the kernel's own type: `count` for each output position.
    pub weights: u64,
    pub input_stride: i64,
    pub count: u32,
    /// A thread takes the tap of its piece, and each one this much further.
    /// Its neighbours then read neighbouring pixels.
    pub pieces: u32,
}

#[repr(C)]
pub struct ResampleArgs {
    /// The output; the input's image and channel; the row; the column; the piece.
    pub offsets: OffsetCalculator<5>,
    pub output: Array,
    pub input: Array,
    pub rows: Taps,
    pub columns: Taps,
    pub vec_size: u32,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Recolouring {
    /// The parameters are a matrix, with a row for each output channel.
    Linear,
    RgbToHsv,
    HsvToRgb,
    /// Adds the parameter to the hue of an RGB pixel, in turns.
    Hue,
    /// Multiplies the saturation of an RGB pixel by the parameter.
    Saturation,
}

#[repr(C)]
pub struct ColourArgs {
    /// Over pixels: the output and the input.
    pub offsets: OffsetCalculator<2>,
    pub output: Array,
    pub input: Array,
    pub output_stride: i64,
    pub input_stride: i64,
    /// In the kernel's own type.
    pub parameters: [u64; 9],
    pub output_channels: u32,
    pub recolouring: Recolouring,
}

/// Boxes are contiguous, each a top, left, bottom and right edge, with 0 and 1 as the image's first and last pixel.
#[repr(C)]
pub struct CropArgs {
    /// The output; the input's channel; the box; the row; the column.
    pub offsets: OffsetCalculator<5>,
    pub output: Array,
    pub input: Array,
    /// In the kernel's own type.
    pub boxes: u64,
    /// Contiguous: the image that each box is cut from.
    pub sources: Array,
    /// Along the input's images, rows and columns.
    pub sizes: [i64; 3],
    pub strides: [i64; 3],
    pub crop_sizes: [i64; 2],
    pub outside: f64,
    pub assert_slot: AssertSlot,
    pub takes_nearest: u32,
    pub vec_size: u32,
}

#[repr(C)]
pub struct OutlineArgs {
    /// FLOAT: `count` in all.
    pub boxes: u64,
    /// INT32, for each pixel: the last box of its image whose outline it is on, counted from 1, or else 0.
    pub owners: u64,
    pub count: i64,
    pub boxes_of_image: i64,
    pub sizes: [i64; 2],
    /// Of the owners, along the images, rows and columns.
    pub strides: [i64; 3],
    /// Two to this power is the number of threads for each box.
    pub lane_bits: u32,
}

#[repr(C)]
pub struct PaintArgs {
    /// Over pixels: the canvas and the owners.
    pub offsets: OffsetCalculator<2>,
    pub canvas: Array,
    pub owners: u64,
    /// FLOAT: `channels` for each colour.
    pub colours: u64,
    pub colour_count: i64,
    pub channels: i64,
    pub channel_stride: i64,
}
