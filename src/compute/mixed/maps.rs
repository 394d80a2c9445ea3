//! The elementwise ops that keep an image packed: those that lie between layers. Those of a loss give floats.

use smallvec::SmallVec;

use super::{Mixed, channels_of, is_image, share};
use crate::array::Tensor;
use crate::compute::Operand;
use crate::compute::formula::{self, Formula};
use crate::error::Result;

/// What a formula takes besides a packed image. Any further input must be a single number.
#[derive(Clone, Copy, PartialEq)]
enum Second {
    Nothing,
    Packed,
    /// It is rounded, if it is not packed.
    Gradient,
}

impl Second {
    /// `None` for the other formulas. Sigmoid and tanh are among those, since a loss may apply them.
    fn of(formula: Formula) -> Option<Self> {
        use formula::*;
        const ACTIVATIONS: [Formula; 9] = [Maximum, Relu6, LeakyRelu, Elu, Selu, Swish, Mish, Gelu, PreciseGelu];
        const DERIVATIVES: [Formula; 4] = [SwishDerivative, MishDerivative, GeluDerivative, PreciseGeluDerivative];
        const GRADIENTS: [Formula; 5] = [ReluGradient, Relu6Gradient, LeakyReluGradient, EluGradient, SeluGradient];
        let kinds: [(&[Formula], Self); 5] = [
            (&[Identity, InvertedDropout], Self::Nothing),
            (&[Add, Multiply], Self::Packed),
            (&ACTIVATIONS, Self::Nothing),
            (&GRADIENTS, Self::Gradient),
            (&DERIVATIVES, Self::Nothing),
        ];
        kinds.into_iter().find(|(formulas, _)| formulas.contains(&formula)).map(|(_, second)| second)
    }
}

/// Returns false, having done nothing, unless the result is packed. `write` runs the map on other operands.
pub fn map(
    formula: Formula,
    inputs: &[Operand],
    output: &Tensor,
    write: &dyn Fn(&[Operand], &Tensor) -> Result<()>,
) -> Result<bool> {
    if !is_image(output) {
        return Ok(false);
    }
    let Some(second) = Second::of(formula) else { return Ok(false) };
    let Some((images, settings)) = inputs.split_at_checked(if second == Second::Nothing { 1 } else { 2 }) else {
        return Ok(false);
    };
    let image = |input: &Operand<'_>| matches!(input, Operand::Tensor(tensor) if tensor.shape == output.shape);
    let setting = |input: &Operand<'_>| !matches!(input, Operand::Tensor(tensor) if tensor.len() != 1);
    if !images.iter().all(image) || !settings.iter().all(setting) {
        return Ok(false);
    }
    let images: SmallVec<[_; 2]> = images.iter().filter_map(Operand::tensor).collect();
    let Some(mixed) = Mixed::of_images(images.iter().copied().chain([output]))? else { return Ok(false) };
    if formula == formula::Identity && share(images[0], output)? {
        return Ok(true);
    }
    let Some(x) = mixed.packed(images[0])? else { return Ok(false) };
    let channels = channels_of(&x);
    let y = match second {
        Second::Nothing => None,
        Second::Packed => mixed.packed(images[1])?,
        Second::Gradient => Some(mixed.rounded(images[1], channels)?),
    };
    if y.is_none() && second == Second::Packed {
        return Ok(false);
    }
    let inputs: SmallVec<[_; 3]> =
        [&x].into_iter().chain(&y).map(Operand::Tensor).chain(settings.iter().copied()).collect();
    mixed.write(output, channels, |output| write(&inputs, output)).map(|()| true)
}
