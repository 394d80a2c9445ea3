//! How the LSTM ops name their activations.

use crate::compute::lstm::Activation;
use crate::compute::lstm::Curve::{self, *};
use crate::error::Result;
use crate::invalid;
use crate::ops::framework::Call;

const CURVES: [Curve; 11] =
    [Tanh, Relu, Sigmoid, Affine, LeakyRelu, ThresholdedRelu, ScaledTanh, HardSigmoid, Elu, Softsign, Softplus];

/// The activations that `N` integer arguments name, from `first_int` on. Those with an alpha, or an alpha and a beta,
/// take the floating-point arguments from `next_float` on, in turn.
pub fn read<const N: usize>(call: &Call, first_int: usize, mut next_float: usize) -> Result<[Activation; N]> {
    let mut activations = [Activation::plain(Tanh); N];
    for (activation, code) in activations.iter_mut().zip(call.ints_from::<N>(first_int)?) {
        let curve = CURVES.into_iter().find(|&curve| curve as i64 == code);
        let curve = curve.ok_or_else(|| invalid!("an activation's code must be from 0 to 10, but is {code}"))?;
        let mut setting = |is_used: bool| {
            next_float += usize::from(is_used);
            // ND4J holds these as floats in every type.
            if is_used { call.float(next_float - 1).map(|value| value as f32) } else { Ok(0.0) }
        };
        let alpha = setting(matches!(curve, Affine | LeakyRelu | ThresholdedRelu | ScaledTanh | Elu))?;
        *activation = Activation { curve, alpha, beta: setting(matches!(curve, Affine | ScaledTanh))? };
    }
    Ok(activations)
}
