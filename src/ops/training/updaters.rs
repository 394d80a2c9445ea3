//! The updaters. Each turns a gradient and its states into an update and new states.

use smallvec::SmallVec;

use crate::array::{DType, Tensor};
use crate::compute::update::{self, Rule};
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops, shapes};

ops! {
    "nesterovs_updater": 2 -> 2, in_place => Updater { rule: Rule::Nesterovs, arrays: 2, settings: 2 };
    "ada_grad_updater":  2 -> 2, in_place => Updater { rule: Rule::AdaGrad, arrays: 2, settings: 2 };
    "rms_prop_updater":  2 -> 2, in_place => Updater { rule: Rule::RmsProp, arrays: 2, settings: 3 };
    "ada_delta_updater": 3 -> 3, in_place => Updater { rule: Rule::AdaDelta, arrays: 3, settings: 2 };
    "adam_updater":      3 -> 3, in_place => Updater { rule: Rule::Adam, arrays: 3, settings: 4 };
    "nadam_updater":     3 -> 3, in_place => Updater { rule: Rule::Nadam, arrays: 3, settings: 4 };
    "adabelief_updater": 3 -> 3, in_place => Updater { rule: Rule::AdaBelief, arrays: 3, settings: 4 };
    "ada_max_updater":   3 -> 3, in_place => Updater { rule: Rule::AdaMax, arrays: 3, settings: 4 };
    "ams_grad_updater":  4 -> 4, in_place => Updater { rule: Rule::AmsGrad, arrays: 4, settings: 4 };
    "sgd_updater":       1 -> 1, in_place => Direct(shapes::like_input, sgd);
    "apply_sgd" | "ApplyGradientDescent": 2 -> 1, in_place, floats -2 => Direct(shapes::like_input, descend);
}

/// The inputs are the gradient and the states, and the integer argument is the iteration.
struct Updater {
    rule: Rule,
    arrays: usize,
    settings: usize,
}

impl Body for Updater {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        Ok(call.inputs[..self.arrays].iter().map(shapes::like).collect())
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        // The correction must use the very betas that the kernel does, or the two would not cancel.
        let is_double = call.input(0)?.dtype == DType::F64;
        let rounded = |value: f64| if is_double { value } else { (value as f32).into() };
        let settings = (0..self.settings).map(|index| setting(call, self.arrays, index).map(rounded));
        let mut settings = settings.collect::<Result<SmallVec<[f64; 4]>>>()?;
        if let Ok(adam_like) = settings[..].try_into() {
            settings[0] = corrected_rate(self.rule, adam_like, call.int_or(0, 0));
        }
        update::apply(self.rule, &settings, &call.inputs[..self.arrays], outputs)
    }
}

/// The rate and its kin are scalar inputs after the `arrays`, or else the floating-point arguments.
fn setting(call: &Call, arrays: usize, index: usize) -> Result<f64> {
    if call.inputs.len() > arrays { call.input(arrays + index)?.item() } else { call.float(index) }
}

/// Makes up for running means that start at zero.
fn corrected_rate(rule: Rule, [rate, beta1, beta2, epsilon]: [f64; 4], iteration: i64) -> f64 {
    let share = |beta: f64| 1.0 - beta.powf(iteration as f64 + 1.0);
    let corrected = match rule {
        Rule::Nadam => return rate / share(beta1),
        Rule::AdaMax => rate / share(beta1),
        _ => rate * share(beta2).sqrt() / share(beta1),
    };
    if corrected.is_finite() && corrected != 0.0 { corrected } else { epsilon }
}

fn sgd(call: &Call, outputs: &[Tensor]) -> Result<()> {
    Map::new(formula::Multiply).of(call.input(0)?).of(setting(call, 1, 0)?).write(&outputs[0])
}

fn descend(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [parameters, gradient] = call.take()?;
    gradient.expect_shape("the gradient", &parameters.shape)?;
    Map::new(formula::MultiplyAdd).of(gradient).of(-setting(call, 2, 0)?).of(parameters).write(&outputs[0])
}
