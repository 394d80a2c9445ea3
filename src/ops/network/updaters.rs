//! The updaters. Each turns a gradient and its states into an update and new states, in one kernel.

use crate::array::Tensor;
use crate::compute::update::{self, Rule};
use crate::error::Result;
use crate::ops::custom::{Call, Direct, ops, shapes};

ops! {
    "adam_updater": 3 -> 3, in_place => Direct(shapes::like_inputs::<3>, adam);
}

/// The rate and its kin: scalar inputs after the `arrays`, or else the floating-point arguments.
fn settings<const N: usize>(call: &Call, arrays: usize) -> Result<[f64; N]> {
    if call.inputs.len() <= arrays {
        return call.floats_from(0);
    }
    let mut values = [0.0; N];
    for (index, value) in values.iter_mut().enumerate() {
        *value = call.input(arrays + index)?.item()?;
    }
    Ok(values)
}

/// The states are the second and the first moment. The integer argument is the iteration.
fn adam(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [rate, beta1, beta2, epsilon] = settings(call, 3)?;
    let step = call.int_or(0, 0) as f64 + 1.0;
    let corrected = rate * (1.0 - beta2.powf(step)).sqrt() / (1.0 - beta1.powf(step));
    let rate = if corrected.is_finite() && corrected != 0.0 { corrected } else { epsilon };
    update::apply(Rule::Adam, &[rate, beta1, beta2, epsilon], &call.inputs[..3], outputs)
}
