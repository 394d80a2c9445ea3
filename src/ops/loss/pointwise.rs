//! Losses with a term for each element.

use super::weighted::{Loss, Pair};
use crate::array::Tensor;
use crate::compute::{Formula, Map, formula};
use crate::error::Result;
use crate::ops::framework::Call;

pub struct Pointwise {
    term: Formula,
    by_prediction: Formula,
    /// None for a function of the difference, whose two gradients are opposite.
    by_label: Option<Formula>,
    setting: fn(&Call) -> Result<f64>,
}

pub const ABSOLUTE: Pointwise = Pointwise {
    term: formula::AbsoluteLoss,
    by_prediction: formula::AbsoluteLossByPrediction,
    by_label: None,
    setting: |_| Ok(0.0),
};

pub const SQUARED: Pointwise = Pointwise {
    term: formula::SquaredDifference,
    by_prediction: formula::SquaredLossByPrediction,
    by_label: None,
    setting: |_| Ok(0.0),
};

pub const HUBER: Pointwise = Pointwise {
    term: formula::HuberLoss,
    by_prediction: formula::HuberLossByPrediction,
    by_label: None,
    setting: |call| call.float(0),
};

pub const HINGE: Pointwise = Pointwise {
    term: formula::HingeLoss,
    by_prediction: formula::HingeLossByPrediction,
    by_label: Some(formula::HingeLossByLabel),
    setting: |_| Ok(0.0),
};

pub const LOG: Pointwise = Pointwise {
    term: formula::LogLoss,
    by_prediction: formula::LogLossByPrediction,
    by_label: Some(formula::LogLossByLabel),
    setting: |call| call.float(0),
};

pub const POISSON: Pointwise = Pointwise {
    term: formula::PoissonLoss,
    by_prediction: formula::PoissonLossByPrediction,
    by_label: Some(formula::PoissonLossByLabel),
    setting: |call| Ok(call.is_set(1)?.into()),
};

pub const SIGMOID: Pointwise = Pointwise {
    term: formula::SigmoidLoss,
    by_prediction: formula::SigmoidLossByPrediction,
    by_label: Some(formula::SigmoidLossByLabel),
    setting: |call| call.float(0),
};

impl Pointwise {
    fn map<'a>(&self, formula: Formula, call: &Call, pair: &'a Pair) -> Result<Map<'a>> {
        Ok(Map::new(formula).of(&pair.predictions).of(&pair.labels).parameters([(self.setting)(call)?]))
    }
}

impl Loss for Pointwise {
    fn terms(&self, call: &Call, pair: &Pair) -> Result<Tensor> {
        self.map(self.term, call, pair)?.run()
    }

    fn gradients(&self, call: &Call, pair: &Pair, weights: &Tensor) -> Result<[Tensor; 2]> {
        let gradient = |formula| self.map(formula, call, pair)?.of(weights).run();
        let by_predictions = gradient(self.by_prediction)?;
        let by_labels = self.by_label.map_or_else(|| by_predictions.neg(), gradient)?;
        Ok([by_predictions, by_labels])
    }
}
