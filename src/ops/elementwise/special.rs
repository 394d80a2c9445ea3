//! Special functions.

use smallvec::smallvec;

use crate::array::{DType, Tensor};
use crate::compute::launch::{common_type, real_type};
use crate::compute::{Fold, Formula, Map, Reduce, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, Unary, ops};

ops! {
    "lgamma":          1 -> 1, in_place => Unary(formula::LogGamma);
    "digamma":         1 -> 1 => Unary(formula::Digamma);
    "polygamma" | "polyGamma" | "PolyGamma": 2 -> 1 =>
        Partial(formula::Polygamma, &[("n", NOT_NEGATIVE), ("x", POSITIVE)]);
    "zeta" | "Zeta": 2 -> 1 => Partial(formula::HurwitzZeta, &[("x", ABOVE_ONE), ("q", POSITIVE)]);
    "betainc" | "betaInc" | "BetaInc": 3 -> 1 =>
        Partial(formula::IncompleteBeta, &[("a", POSITIVE), ("b", POSITIVE), ("x", FRACTION)]);
}

/// An interval, in words and as a test.
struct Domain(&'static str, fn(f64) -> bool);

const POSITIVE: Domain = Domain("positive", |value| value > 0.0);
const NOT_NEGATIVE: Domain = Domain("at least 0", |value| value >= 0.0);
const ABOVE_ONE: Domain = Domain("above 1", |value| value > 1.0);
const FRACTION: Domain = Domain("from 0 to 1", |value| (0.0..=1.0).contains(&value));

/// A formula of inputs of one shape, each with a name and a domain. It gives NaN outside those, so the inputs
/// need a closer look only if a result is NaN. Finding that out waits for the GPU.
struct Partial(Formula, &'static [(&'static str, Domain)]);

impl Partial {
    fn check_domains(&self, inputs: &[Tensor]) -> Result<()> {
        let dtype = inputs.iter().map(|input| real_type(input.dtype)).fold(DType::F32, common_type);
        let extremes = Tensor::empty(dtype, &[inputs.len(), 2])?;
        for (index, input) in inputs.iter().enumerate() {
            for (end, fold) in [Fold::Min, Fold::Max].into_iter().enumerate() {
                Reduce::new(fold).write(input, &input.all_axes(), &extremes.select(0, index)?.select(0, end)?)?;
            }
        }
        for (pair, (name, Domain(words, contains))) in extremes.to_vec::<f64>()?.chunks(2).zip(self.1) {
            for &value in pair {
                ensure!(contains(value), "every element of {name} must be {words}, but one is {value}");
            }
        }
        Ok(())
    }
}

impl Body for Partial {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let first = call.input(0)?;
        for (input, (name, _)) in call.inputs.iter().zip(self.1) {
            input.expect_shape(name, &first.shape)?;
        }
        Ok(smallvec![first.like(first.dtype.floating())])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let output = &outputs[0];
        if output.is_empty() {
            return Ok(());
        }
        let inputs = &call.inputs[..self.1.len()];
        let write = || inputs.iter().fold(Map::new(self.0), |map, input| map.of(input)).write(output);
        if !output.dtype.is_float() || inputs.iter().any(|input| input.overlaps(output)) {
            return self.check_domains(inputs).and_then(|()| write());
        }
        write()?;
        let has_nan = output.max(&output.all_axes(), false)?.item::<f64>()?.is_nan();
        if has_nan { self.check_domains(inputs) } else { Ok(()) }
    }
}
