//! What a dense layer does with a product before it stores it.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::abi::gemm::GemmActivation;
use crate::array::Tensor;
use crate::compute::formula::{Affine, Erf, Maximum, Tanh};
use crate::compute::{Formula, Map};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Relu,
    /// `x (1 + erf(x / sqrt(2))) / 2`
    Gelu,
    /// `x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2`
    GeluTanh,
}

/// `activation(product + bias) + residual`. Each addend is broadcast to the product's shape.
#[derive(Clone, Default)]
pub struct Epilogue {
    pub bias: Option<Tensor>,
    pub activation: Option<Activation>,
    pub residual: Option<Tensor>,
}

impl Activation {
    pub(super) fn code(activation: Option<Self>) -> GemmActivation {
        match activation {
            None => GemmActivation::None,
            Some(Self::Relu) => GemmActivation::Relu,
            Some(Self::Gelu) => GemmActivation::Gelu,
            Some(Self::GeluTanh) => GemmActivation::GeluTanh,
        }
    }

    fn of(self, x: &Tensor) -> Result<Tensor> {
        const CUBIC: f64 = 0.044715;
        const ROOT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        let affine = |x: &Tensor, slope: f64, offset: f64| Map::new(Affine).of(x).parameters([slope, offset]).run();
        let gated = |formula: Formula, inner: Tensor| affine(&inner.map(formula)?, 0.5, 0.5)?.mul(x);
        match self {
            Self::Relu => x.zip(Maximum, 0),
            Self::Gelu => gated(Erf, x.mul(FRAC_1_SQRT_2)?),
            Self::GeluTanh => gated(Tanh, affine(&x.mul(x)?, CUBIC * ROOT_2_OVER_PI, ROOT_2_OVER_PI)?.mul(x)?),
        }
    }
}

impl Epilogue {
    pub(super) const NONE: Self = Self { bias: None, activation: None, residual: None };

    pub(super) fn is_empty(&self) -> bool {
        self.activation.is_none() && self.addends().next().is_none()
    }

    pub(super) fn addends(&self) -> impl Iterator<Item = &Tensor> {
        self.bias.iter().chain(&self.residual)
    }

    pub(super) fn check(&self, output: &Tensor) -> Result<()> {
        self.addends().try_for_each(|addend| addend.broadcast_strides(&output.shape).map(drop))
    }

    /// The same with other addends.
    pub(super) fn try_map(&self, change: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let changed = |addend: &Option<Tensor>| addend.as_ref().map(&change).transpose();
        Ok(Self { bias: changed(&self.bias)?, activation: self.activation, residual: changed(&self.residual)? })
    }

    /// As maps, which share a launch.
    pub(super) fn apply(&self, sums: &Tensor, output: &Tensor) -> Result<()> {
        let plus = |x: Tensor, addend: &Option<Tensor>| addend.as_ref().map_or(Ok(x.clone()), |addend| x.add(addend));
        let mut result = plus(sums.clone(), &self.bias)?;
        if let Some(activation) = self.activation {
            result = activation.of(&result)?;
        }
        output.assign(&plus(result, &self.residual)?)
    }
}
