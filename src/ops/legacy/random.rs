//! Legacy random ops. A seed gives the stream that it gives on ND4J's CPU backend.

use super::transforms::with_extras;
use super::{conformed, is_in_f_order, table};
use crate::array::{Order, Scalar, Tensor};
use crate::compute::random::Generator;
use crate::compute::{Formula, Map, Operand, formula};
use crate::error::Result;
use crate::invalid;

table!(RANDOM "random": fn(&Draw) -> Result<()> {
    0 UniformDistribution => |draw| draw.map(formula::Uniform).write(draw.z);
    2 DropOutInverted => |draw| draw.map(formula::InvertedDropout).of(draw.x()?).write(draw.z);
    4 Linspace => |draw| draw.map(formula::Linspace).write(draw.z);
    6 GaussianDistribution => |draw| draw.map(formula::Gaussian).of(draw.means()?).write(draw.z);
    7 BernoulliDistribution => |draw| draw.map(formula::Bernoulli).of(draw.x_or_extra(0)?).write(draw.z);
});

/// The operands of a random op. x and y have z's shape.
pub struct Draw<'a> {
    x: Option<&'a Tensor>,
    y: Option<&'a Tensor>,
    z: &'a Tensor,
    extras: &'a [Scalar],
    generator: Generator,
}

impl<'a> Draw<'a> {
    /// Draws are indexed by position in memory if all operands are contiguous in one order, and else in c order.
    fn map(&self, formula: Formula) -> Map<'a> {
        let is_f = [self.x, self.y, Some(self.z)].into_iter().flatten().all(|operand| is_in_f_order(operand));
        with_extras(formula, self.extras).indexed(if is_f { Order::F } else { Order::C }).drawing_from(self.generator)
    }

    fn x(&self) -> Result<&'a Tensor> {
        self.x.ok_or_else(|| invalid!("needs an input array"))
    }

    fn extra(&self, index: usize) -> Result<Operand<'a>> {
        let missing = || invalid!("needs at least {} extra arguments, but got {}", index + 1, self.extras.len());
        self.extras.get(index).map(|&value| value.into()).ok_or_else(missing)
    }

    fn x_or_extra(&self, index: usize) -> Result<Operand<'a>> {
        self.x.map_or_else(|| self.extra(index), |x| Ok(x.into()))
    }

    /// Java passes z as y when there is one mean for all elements.
    fn means(&self) -> Result<Operand<'a>> {
        self.y.filter(|y| !y.is_same_view(self.z)).map_or_else(|| self.extra(0), |y| Ok(y.into()))
    }
}

pub fn draw(
    number: i32,
    generator: &mut Generator,
    [x, y]: [Option<&Tensor>; 2],
    extras: &[Scalar],
    z: &Tensor,
) -> Result<()> {
    RANDOM.run(number, |body| {
        let (x, y) = (x.map(|x| conformed(x, z)).transpose()?, y.map(|y| conformed(y, z)).transpose()?);
        body(&Draw { x: x.as_deref(), y: y.as_deref(), z, extras, generator: *generator })?;
        generator.advance(z.len() as u64);
        Ok(())
    })
}
