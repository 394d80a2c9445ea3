//! Ops that throw unless their input is as it should be.

use crate::array::{DType, Tensor};
use crate::compute::{Map, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};
use crate::{bail, ensure};

ops! {
    "Assert":         1 -> 1           => Direct(shapes::like_input, assert);
    "check_numerics": 2 -> 1, in_place => Direct(shapes::like_input, check_numerics);
}

fn assert(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let condition = call.input(0)?;
    ensure!(condition.flatten()?.select(0, 0)?.item()?, "the asserted condition {condition} is false");
    outputs[0].assign(condition)
}

fn check_numerics(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [x, message] = call.take()?;
    let is_faulty = Map::new(formula::IsNotFinite).of(x).run_as(DType::Bool)?.total()?.item::<bool>()?;
    if is_faulty {
        bail!("{x} holds NaN or infinity: {}", String::from_utf8_lossy(&message.to_strings()?.concat()));
    }
    outputs[0].assign(x)
}
