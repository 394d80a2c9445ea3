//! Legacy random ops. A seed gives the stream that it gives on ND4J's CPU backend.

use super::transforms::with_extras;
use super::{conformed, is_in_f_order, table};
use crate::array::{Order, Scalar, Tensor};
use crate::compute::formula::*;
use crate::compute::launch::real_type;
use crate::compute::random::Generator;
use crate::compute::scan::Scan;
use crate::compute::search::count_below;
use crate::compute::{Map, Operand};
use crate::error::Result;
use crate::{ensure, invalid};

table!(RANDOM "random": fn(&Draw) -> Result<()> {
    0 UniformDistribution(2) => |draw| draw.map(Uniform).write(draw.z);
    1 DropOut(1) => |draw| draw.map(Dropout).of(&draw.x()?).write(draw.z);
    2 DropOutInverted(1) => |draw| draw.map(InvertedDropout).of(&draw.x()?).write(draw.z);
    3 ProbablisticMerge(1) => |draw| draw.map(RandomMerge).of(&draw.x()?).of(&draw.y()?).write(draw.z);
    4 Linspace(2) => |draw| draw.map(Linspace).write(draw.z);
    5 Choice => |draw| draw.choice();
    6 GaussianDistribution(2) => |draw| draw.gaussian();
    7 BernoulliDistribution(1) => |draw| draw.around(Bernoulli, draw.x);
    8 BinomialDistribution(2) => |draw| draw.own_y().map_or_else(|| draw.binomial(), |y| draw.unequal_trials(y));
    9 BinomialDistributionEx(2) => |draw| draw.binomial();
    10 LogNormalDistribution(2) => |draw| draw.around(LogNormal, draw.own_y());
    11 TruncatedNormalDistribution(2) => |draw| draw.around(TruncatedNormal, draw.own_y());
    12 AlphaDropOut(4) => |draw| draw.map(AlphaDropout).of(&draw.x()?).write(draw.z);

    // Given an x, these four draw nothing, and apply a function that is related to the distribution.
    13 ExponentialDistribution(1) => |draw| match draw.x {
        None => draw.map(Exponential).write(draw.z),
        Some(_) => Map::new(Divide).of(&draw.x()?.maximum(0)?).of(draw.extras[0]).write(draw.z),
    };
    14 ExponentialDistributionInv(1) => |draw| {
        let shares = if draw.x.is_some() { draw.x()? } else { draw.units()? };
        draw.map(ExponentialQuantile).of(&shares).write(draw.z)
    };
    15 PoissonDistribution(1) => |draw| match draw.x {
        None => draw.map(PoissonSample).of(draw.extras[0]).write(draw.z),
        Some(_) => draw.where_positive(&draw.x()?.map(Floor)?.zip(IGammac, draw.extras[0])?),
    };
    16 GammaDistribution(2) => |draw| match draw.x {
        None => draw.map(GammaSample).of(draw.extras[0]).of(draw.extras[1]).write(draw.z),
        Some(_) => draw.where_positive(&Map::new(IGamma).of(draw.extras[0]).of(&draw.x()?.mul(draw.extras[1])?).run()?),
    };
});

/// The operands of a random op.
pub struct Draw<'a> {
    x: Option<&'a Tensor>,
    y: Option<&'a Tensor>,
    z: &'a Tensor,
    extras: &'a [Scalar],
    generator: Generator,
}

fn required(operand: Option<&Tensor>) -> Result<&Tensor> {
    operand.ok_or_else(|| invalid!("an input array is missing"))
}

/// Each trial is a draw of its own, as in ND4J, and a kernel cannot be interrupted.
const MAX_TRIALS: f64 = (1 << 24) as f64;

impl Draw<'_> {
    /// Draws are indexed by position in memory if all operands are contiguous in f order, and else in c order.
    fn order(&self) -> Order {
        let alike = [self.x, self.y].into_iter().flatten().filter(|operand| operand.shape == self.z.shape);
        if alike.chain([self.z]).all(|operand| is_in_f_order(operand)) { Order::F } else { Order::C }
    }

    fn drawing<'m>(&self, map: Map<'m>) -> Map<'m> {
        map.indexed(self.order()).drawing_from(self.generator)
    }

    /// A formula whose parameters are the extra arguments.
    fn map<'m>(&self, formula: Formula) -> Map<'m> {
        self.drawing(with_extras(formula, self.extras))
    }

    /// In the output's shape.
    fn x(&self) -> Result<Tensor> {
        Ok(conformed(required(self.x)?, self.z)?.into_owned())
    }

    fn y(&self) -> Result<Tensor> {
        Ok(conformed(required(self.y)?, self.z)?.into_owned())
    }

    /// Java passes z as y when there is one setting for all elements.
    fn own_y(&self) -> Option<&Tensor> {
        self.y.filter(|y| !y.is_same_view(self.z))
    }

    /// Runs a formula of one setting: either an array of them, or the first extra argument.
    fn around(&self, formula: Formula, settings: Option<&Tensor>) -> Result<()> {
        let settings = settings.map(|settings| conformed(settings, self.z)).transpose()?;
        self.map(formula).of(settings.as_deref().map_or(Operand::Value(self.extras[0]), Operand::Tensor)).write(self.z)
    }

    fn gaussian(&self) -> Result<()> {
        match self.own_y() {
            None => self.generator.fill_normal(self.extras[0].to(), self.extras[1].to(), self.order(), self.z),
            means => self.around(Gaussian, means),
        }
    }

    /// A uniform draw in [0, 1) for each element.
    fn units(&self) -> Result<Tensor> {
        let units = Tensor::empty(real_type(self.z.dtype), &self.z.shape)?;
        self.drawing(Map::new(Uniform).parameters([0, 1])).write(&units)?;
        Ok(units)
    }

    fn where_positive(&self, values: &Tensor) -> Result<()> {
        Map::new(Select).of(&self.x()?.greater(0)?).of(values).of(0).write(self.z)
    }

    fn binomial(&self) -> Result<()> {
        let [trials, probability] = [self.extras[0], self.extras[1]];
        let count = trials.to::<f64>();
        ensure!(count <= MAX_TRIALS, "cannot draw {count} trials for each element: the limit is {MAX_TRIALS}");
        Draw { extras: &[probability, 1.into(), trials], ..*self }.around(Successes, self.own_y())
    }

    /// Counts the successes of trials that each have their own probability.
    fn unequal_trials(&self, probabilities: &Tensor) -> Result<()> {
        let trials = self.extras[0].to::<usize>();
        let probabilities = probabilities.flatten()?;
        ensure!(trials <= probabilities.len(), "{trials} trials need a probability each, but got {probabilities}");
        let counts = Tensor::zeros(real_type(self.z.dtype), &self.z.shape)?;
        for trial in 1..=trials {
            let successes = self.drawing(Map::new(Successes).parameters([0, trial, trial]));
            successes.of(&probabilities.select(0, trial - 1)?).of(&counts).write(&counts)?;
        }
        self.z.assign(&counts)
    }

    /// Picks elements of x with the probabilities y.
    fn choice(&self) -> Result<()> {
        let source = required(self.x)?.flatten()?;
        let probabilities = required(self.y)?.flatten()?;
        let count = source.len();
        ensure!(count > 0 && probabilities.len() == count, "cannot choose from {source} by {probabilities}");
        let cumulative = Scan::SUM.run(&probabilities.cast(real_type(probabilities.dtype))?, 0)?;
        let picks = count_below(&cumulative.narrow(0, 0, count - 1)?, &self.units()?)?;
        self.z.assign(&source.gather(0, &picks)?)
    }
}

pub fn draw(
    number: i32,
    generator: &mut Generator,
    [x, y]: [Option<&Tensor>; 2],
    extras: &[Scalar],
    z: &Tensor,
) -> Result<()> {
    RANDOM.run(number, extras, |body| {
        body(&Draw { x, y, z, extras, generator: *generator })?;
        generator.advance(z.len() as u64);
        Ok(())
    })
}
