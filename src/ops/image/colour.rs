//! Colour spaces and adjustments. The integer argument is the axis of the channels, by default the last.

use smallvec::smallvec;

use crate::array::{Axes, Tensor};
use crate::compute::image::{Recolouring, recolour};
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, shapes};

/// A row for each output channel. The values are TensorFlow's, as ND4J rounds them.
type Matrix = &'static [[f64; 3]];

const LUMA: [f64; 3] = [0.299, 0.587, 0.114];
pub const RGB_TO_YUV: Matrix = &[LUMA, [-0.14714119, -0.2888691, 0.43601035], [0.61497538, -0.51496512, -0.10001026]];
pub const YUV_TO_RGB: Matrix = &[[1.0, 0.0, 1.13988303], [1.0, -0.394642334, -0.58062185], [1.0, 2.03206185, 0.0]];
pub const RGB_TO_YIQ: Matrix = &[LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]];
pub const YIQ_TO_RGB: Matrix =
    &[[1.0, 0.95598634, 0.6208248], [1.0, -0.27201283, -0.64720424], [1.0, -1.10674021, 1.70423049]];
pub const RGB_TO_GREY: Matrix = &[[0.2989f32 as f64, 0.587f32 as f64, 0.114f32 as f64]];

fn apply(recolouring: Recolouring, settings: &[f64], call: &Call, output: &Tensor) -> Result<()> {
    let x = call.input(0)?;
    if x.is_empty() { Ok(()) } else { recolour(recolouring, settings, x, call.axis_or(0, -1, x)?, output) }
}

/// A linear map of the channels.
pub struct Mix(pub Matrix);

impl Body for Mix {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let x = call.input(0)?;
        if self.0.len() == 3 {
            return shapes::like_input(call);
        }
        let mut layout = x.layout().clone();
        layout.shape[call.axis_or(0, -1, x)?] = self.0.len();
        Ok(smallvec![layout.like(x.dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        apply(Recolouring::Linear, self.0.as_flattened(), call, &outputs[0])
    }
}

pub fn rgb_to_hsv(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(Recolouring::RgbToHsv, &[], call, &outputs[0])
}

pub fn hsv_to_rgb(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(Recolouring::HsvToRgb, &[], call, &outputs[0])
}

/// How much to adjust: the second input, or else the floating-point argument.
fn amount(call: &Call) -> Result<f64> {
    let x = call.input(0)?;
    ensure!(x.rank() >= 3 || x.is_empty(), "the images must have rank 3 or more, but are {x}");
    call.inputs.get(1).map_or_else(|| call.float(0), Tensor::item)
}

pub fn adjust_hue(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let turns = amount(call)?;
    ensure!(turns.abs() <= 1.0, "the change of hue must be from -1 to 1, but is {turns}");
    apply(Recolouring::Hue, &[turns], call, &outputs[0])
}

pub fn adjust_saturation(call: &Call, outputs: &[Tensor]) -> Result<()> {
    apply(Recolouring::Saturation, &[amount(call)?], call, &outputs[0])
}

/// Scales each channel about its mean, which is that of one image or of the whole batch.
pub fn adjust_contrast<const PER_IMAGE: bool>(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let x = call.input(0)?;
    let factor = amount(call)?;
    if x.is_empty() {
        return Ok(());
    }
    let axes: Axes = (if PER_IMAGE { x.rank() - 3 } else { 0 }..x.rank() - 1).collect();
    let x = x.cast(x.dtype.floating().widened())?;
    let mean = x.mean(&axes, true)?;
    Map::new(formula::MultiplyAdd).of(&x.sub(&mean)?).of(factor).of(&mean).write(&outputs[0])
}
