//! The updaters, as a few maps each. The queue fuses those with the work on either side, and with other layers'.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Map;
use super::formula::{
    AdaDeltaStep, AdaMaxStep, AdamStep, Maximum, MultiplyAdd, NadamStep, RunningMean, RunningPeak, RunningSquare,
    WeightedDifference, WithinHalf,
};
use super::launch::real_type;
use crate::array::{DType, Tensor};
use crate::error::Result;
use crate::{bail, ensure};

/// Each comment lists the states, and then the settings. A rate includes any correction for bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The velocity; the rate, the momentum.
    Nesterovs,
    /// The sum of squares; the rate, epsilon.
    AdaGrad,
    /// The mean square; the rate, the decay, epsilon.
    RmsProp,
    /// The mean squares of the gradient and of the update; the decay, epsilon.
    AdaDelta,
    /// The mean square, the mean; the rate, beta 1, beta 2, epsilon.
    Adam,
    /// As Adam.
    Nadam,
    /// As Adam, with the variance in place of the mean square.
    AdaBelief,
    /// As Adam, with the decayed peak magnitude in place of the mean square.
    AdaMax,
    /// As Adam, with the peak of the mean square as a third state.
    AmsGrad,
}

impl Rule {
    /// Whether later steps divide by the array in this place.
    fn divides_by(self, place: usize) -> bool {
        match place {
            1 => self != Self::Nesterovs,
            2 => self == Self::AdaDelta,
            _ => place == 3,
        }
    }
}

type Arrays<'a> = SmallVec<[Cow<'a, Tensor>; 4]>;

/// `inputs` are the gradient and the rule's states. `outputs` are the update and the new states, and may be the inputs.
pub fn apply(rule: Rule, settings: &[f64], inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let counts_fit = inputs.len() == outputs.len() && !inputs.is_empty();
    ensure!(counts_fit, "got {} inputs and {} outputs, but each input needs an output", inputs.len(), outputs.len());
    let gradient = &inputs[0];
    inputs.iter().chain(outputs).try_for_each(|array| array.expect_shape("each state and output", &gradient.shape))?;

    let (mut old, mut new, compute_type) = (Arrays::new(), Arrays::new(), real_type(gradient.dtype));
    for (place, (input, output)) in inputs.iter().zip(outputs).enumerate() {
        let is_in_place = |other: usize| other == place && input.is_same_view(output);
        let is_clobbered = (0..outputs.len()).any(|other| input.overlaps(&outputs[other]) && !is_in_place(other));
        old.push(if is_clobbered { Cow::Owned(input.duplicate()?) } else { Cow::Borrowed(input) });
        // Each step reads the results of those before it, which must not have been rounded.
        let wide = (output.dtype != compute_type).then(|| Tensor::allocate(output.arranged_alike(compute_type)));
        new.push(wide.transpose()?.map_or(Cow::Borrowed(output), Cow::Owned));
    }
    record(rule, settings, &old, &new)?;
    for (place, (wide, output)) in new.iter().zip(outputs).enumerate() {
        match wide {
            Cow::Borrowed(_) => {}
            Cow::Owned(wide) if output.dtype == DType::F16 && rule.divides_by(place) => {
                Map::new(WithinHalf).of(wide).write(output)?;
            }
            Cow::Owned(wide) => output.assign(wide)?,
        }
    }
    Ok(())
}

/// An array is written only after the last read of the one that it may replace.
fn record(rule: Rule, settings: &[f64], old: &[Cow<Tensor>], new: &[Cow<Tensor>]) -> Result<()> {
    let map = |formula, inputs: &[&Tensor], parameters: &[f64], output: &Tensor| {
        let map = inputs.iter().fold(Map::new(formula), |map, input| map.of(*input));
        map.parameters(parameters.iter().copied()).write(output)
    };
    let (gradient, update): (&Tensor, &Tensor) = (&old[0], &new[0]);
    match (rule, settings) {
        (Rule::Nesterovs, &[rate, momentum]) => {
            map(WeightedDifference, &[&old[1], gradient], &[momentum, rate], &new[1])?;
            map(WeightedDifference, &[gradient, &new[1]], &[rate, momentum], update)
        }
        (Rule::AdaGrad, &[rate, epsilon]) => {
            map(MultiplyAdd, &[gradient, gradient, &old[1]], &[], &new[1])?;
            map(AdamStep, &[gradient, &new[1]], &[rate, epsilon], update)
        }
        (Rule::RmsProp, &[rate, decay, epsilon]) => {
            map(RunningSquare, &[&old[1], gradient], &[decay], &new[1])?;
            map(AdamStep, &[gradient, &new[1]], &[rate, epsilon], update)
        }
        (Rule::AdaDelta, &[decay, epsilon]) => {
            map(RunningSquare, &[&old[1], gradient], &[decay], &new[1])?;
            map(AdaDeltaStep, &[gradient, &new[1], &old[2]], &[0.0, epsilon], update)?;
            map(RunningSquare, &[&old[2], update], &[decay], &new[2])
        }
        (_, &[rate, beta1, beta2, epsilon]) => {
            let (scale, mean): (&Tensor, &Tensor) = (&new[1], &new[2]);
            map(RunningMean, &[&old[2], gradient], &[beta1], mean)?;
            match rule {
                Rule::AdaMax => map(RunningPeak, &[&old[1], gradient], &[beta2], scale)?,
                Rule::AdaBelief => map(RunningSquare, &[&old[1], gradient, mean], &[beta2, epsilon], scale)?,
                _ => map(RunningSquare, &[&old[1], gradient], &[beta2], scale)?,
            }
            match rule {
                Rule::AdaMax => map(AdaMaxStep, &[mean, scale], &[rate], update),
                Rule::Nadam => map(NadamStep, &[mean, scale, gradient], &[rate, epsilon, beta1], update),
                Rule::AmsGrad => {
                    map(Maximum, &[&old[3], scale], &[], &new[3])?;
                    map(AdamStep, &[mean, &new[3]], &[rate, epsilon], update)
                }
                _ => map(AdamStep, &[mean, scale], &[rate, epsilon], update),
            }
        }
        _ => bail!("{rule:?} cannot take {} settings", settings.len()),
    }
}
