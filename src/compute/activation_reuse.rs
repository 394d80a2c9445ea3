//! Takes an activation's gradient from its output, where that is still in memory.
//!
//! DL4J overwrites a layer's product with its activation, and computes the product again for the backward pass. If the
//! gradient reads the activation instead, nothing reads the second product, and it is dropped.

use super::formula::{self, Formula};
use crate::abi::common::Type;
use crate::queue::{Input, Map, Queue, View};

struct Rule {
    activation: Formula,
    gradient: Formula,
    /// It must give the very bits of `gradient`.
    from_output: Formula,
    /// The activation's setting, given the gradient's map. `None` if the rule does not hold for it.
    setting: fn(&Map) -> Option<u64>,
    /// Whether it holds for an output that was rounded to 16 bits, if the setting is zero.
    survives_rounding: bool,
}

const RULES: [Rule; 5] = [
    Rule {
        activation: formula::Maximum,
        gradient: formula::ReluGradient,
        from_output: formula::ReluGradient,
        setting: |map| Some(map.parameters[0]),
        survives_rounding: true,
    },
    Rule {
        activation: formula::Relu6,
        gradient: formula::Relu6Gradient,
        from_output: formula::Relu6Gradient,
        setting: third_input,
        survives_rounding: true,
    },
    Rule {
        activation: formula::LeakyRelu,
        gradient: formula::LeakyReluGradient,
        from_output: formula::LeakyReluGradientFromOutput,
        setting: |map| third_input(map).filter(|&bits| value_of(bits, map) > 0.0),
        survives_rounding: false,
    },
    Rule {
        activation: formula::Sigmoid,
        gradient: formula::SigmoidGradient,
        from_output: formula::SigmoidGradientFromOutput,
        setting: |_| Some(0),
        survives_rounding: false,
    },
    Rule {
        activation: formula::Tanh,
        gradient: formula::TanhGradient,
        from_output: formula::TanhGradientFromOutput,
        setting: |_| Some(0),
        survives_rounding: false,
    },
];

fn third_input(map: &Map) -> Option<u64> {
    match map.inputs[2] {
        Input::Constant(bits) => Some(bits),
        Input::Memory(_) => None,
    }
}

fn value_of(bits: u64, map: &Map) -> f64 {
    if map.is_double { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
}

/// Records a map. An activation is remembered, and its gradient reads it if it can.
pub(super) fn record(queue: &Queue, mut map: Map) -> crate::error::Result<()> {
    let code = Some(map.formula);
    let is = |formula: Formula| formula.fused_code == code;
    if RULES.iter().any(|rule| is(rule.activation)) {
        // None of them has parameters, but ND4J repeats a setting there.
        map.parameters = Default::default();
        let is_relu = is(formula::Maximum) && map.inputs[1] == Input::Constant(0);
        return if is_relu { queue.relu(map) } else { queue.map(map, true) };
    }
    if is(formula::Add) {
        return queue.add(map);
    }
    let rewritten = RULES.iter().find(|rule| is(rule.gradient)).and_then(|rule| rule.rewrite(queue, &map));
    queue.map(rewritten.unwrap_or(map), false)
}

impl Rule {
    fn rewrite(&self, queue: &Queue, gradient: &Map) -> Option<Map> {
        let [Input::Memory(x), y, z] = gradient.inputs else { return None };
        let (setting, dtype) = ((self.setting)(gradient)?, x.layout().dtype);
        let is_rounded = dtype != if gradient.is_double { Type::F64 } else { Type::F32 };
        if is_rounded && !(self.survives_rounding && setting == 0) {
            return None;
        }
        let whole = View::contiguous(x.range(), dtype)?;
        let home = queue.find(&Map {
            formula: self.activation.fused_code?,
            inputs: [Input::Memory(whole), Input::Constant(setting), Input::Constant(0)],
            parameters: Default::default(),
            output: whole,
            ..*gradient
        })?;
        let output =
            x.moved_to(home).filter(|view| *view == gradient.output || !home.overlaps(gradient.output.range()))?;
        Some(Map { formula: self.from_output.fused_code?, inputs: [Input::Memory(output), y, z], ..*gradient })
    }
}
