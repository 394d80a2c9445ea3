//! Convolution in one to three dimensions, and its two gradients. This file checks the operands and chooses the route.
//!
//! Shapes are fixed, and strides are free: every data format and weight layout is a view.

mod depthwise;
mod half;
mod implicit_gemm;
mod indices;
mod mixed;
mod phases;
mod pointwise;
mod problem;
mod scratch;
mod tiling;
mod vendor;
mod winograd;

use smallvec::SmallVec;

pub use self::mixed::bias_gradient;
use super::gemm::Arithmetic;
use super::launch::{self, common_type, copy_if_overlapping, is_indexable, real_type};
use super::window::{self, Window, Windows};
use super::{Map, formula, precision};
use crate::array::{DType, Layout, Shape, Tensor};
use crate::cuda::cublas::Cublas;
use crate::error::Result;
use crate::queue::{self, Mode};
use crate::{device, ensure, settings};

/// Below this many multiplications, a call into one of NVIDIA's libraries takes longer than our whole kernel.
const MIN_VENDOR_WORK: usize = 1 << 27;
/// The same for 16-bit images with their channels last, on Hopper. Ours takes those as they are, and adds the bias.
const MIN_VENDOR_WORK_IN_HALVES: usize = 1 << 33;

/// Which array is computed from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// The output.
    Forward,
    /// The image's gradient, where `output` holds the output's gradient. This is also a transposed convolution.
    Dgrad,
    /// The weights' gradient, where `output` holds the output's gradient.
    Wgrad,
}

#[derive(Clone)]
pub struct Convolution {
    /// `[batch, groups * inputs, sizes..]`
    pub image: Tensor,
    /// `[groups, outputs, inputs, kernel..]`
    pub weights: Tensor,
    /// `[batch, groups * outputs, output_size..]`
    pub output: Tensor,
    pub windows: Windows,
}

impl Convolution {
    /// Writes the array that `pass` names. `bias` is a vector with a value for each channel of that array, which must
    /// not be the weights. HALF and BFLOAT16 accumulate in float32.
    pub fn run(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        self.check(pass, bias)?;
        let result = self.result(pass);
        if result.is_empty() || self.factors(pass).iter().any(|factor| factor.is_empty()) {
            return fill_with_bias(result, bias);
        }
        if mixed::convolve(self, pass, bias)? { Ok(()) } else { self.record(pass, bias) }
    }

    fn record(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        let result = self.result(pass);
        launch::count_multiplications(&self.output, self.weights.shape[2..].iter().product());
        let inputs: SmallVec<[_; 3]> = self.factors(pass).into_iter().chain(bias).collect();
        launch::product((pass, &self.windows), &inputs, (result, Mode::Overwrite), || self.run_apart(pass, bias))
    }

    /// Copies what writing the result could change.
    fn run_apart(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        let result = self.result(pass);
        let bias = bias.map(|bias| copy_if_overlapping(bias, result)).transpose()?;
        let disjoint = self.map_factors(pass, |factor| Ok(copy_if_overlapping(factor, result)?.into_owned()))?;
        disjoint.in_parts(pass, bias.as_deref())
    }

    fn check(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        let Self { image, weights, output, windows } = self;
        window::check_image(image, windows)?;
        let kernel_size = windows.iter().map(|window| window.kernel_size);
        let fits = weights.rank() == windows.len() + 3 && kernel_size.eq(weights.shape[3..].iter().copied());
        ensure!(
            fits && weights.shape[0] * weights.shape[2] == image.shape[1],
            "weights {weights}, as groups, outputs, inputs and kernel sizes, do not fit the image {image}"
        );
        let mut shape = window::pooled_shape(image, windows);
        shape[1] = weights.shape[0] * weights.shape[1];
        output.expect_shape("the output", &shape)?;
        ensure!(bias.is_none() || pass != Pass::Wgrad, "a gradient of weights cannot have a bias");
        bias.map_or(Ok(()), |bias| bias.expect_shape("the bias", &self.result(pass).shape[1..2]))
    }

    /// Halves the batch until the kernels can index it.
    fn in_parts(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        if self.arrays().into_iter().all(|array| is_indexable(array)) {
            return self.route(pass, bias);
        }
        let Self { image, weights, output, .. } = self;
        ensure!(
            image.shape[0] > 1 && is_indexable(weights),
            "one example of {image} or {output}, or the weights {weights}, spans 2^30 elements or more"
        );
        self.in_halves(pass, |half| half.in_parts(pass, bias))
    }

    /// Has `run` do the pass for each half of the batch.
    fn in_halves(&self, pass: Pass, run: impl Fn(&Self) -> Result<()>) -> Result<()> {
        let Self { image, weights, output, .. } = self;
        let batch = image.shape[0];
        let part = |start, count| -> Result<Self> {
            let (image, output) = (image.narrow(0, start, count)?, output.narrow(0, start, count)?);
            Ok(Self { image, output, ..self.clone() })
        };
        run(&part(0, batch / 2)?)?;
        let rest = part(batch / 2, batch - batch / 2)?;
        if pass != Pass::Wgrad {
            return run(&rest);
        }
        let share = Tensor::allocate(weights.arranged_alike(weights.dtype))?;
        run(&rest.with_result(pass, share.clone()))?;
        Map::new(formula::Add).of(weights).of(&share).write(weights)
    }

    fn route(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        let is_large = self.multiplications() >= self.min_vendor_work(pass)?;
        let prefers_cudnn = is_large && self.gains_from_cudnn()? || settings::get()?.is_forced("cudnn");
        let route = if prefers_cudnn && vendor::convolve(self, pass)? {
            "cuDNN"
        } else if is_large && self.gains_from_gemm(pass)? && pointwise::convolve(self, pass)? {
            "gemm"
        } else {
            tracing::debug!(image = %self.image, weights = %self.weights, ?pass, route = "built-in", "convolution");
            return self.built_in(pass, bias);
        };
        tracing::debug!(image = %self.image, weights = %self.weights, ?pass, route, "convolution");
        let result = self.result(pass);
        bias.map_or(Ok(()), |bias| Map::new(formula::Add).of(result).of(&per_channel(bias, result)?).write(result))
    }

    fn min_vendor_work(&self, pass: Pass) -> Result<usize> {
        let is_in_our_form = half::arithmetic(self, pass)?.is_some() && is_channels_last(&self.image);
        Ok(if is_in_our_form && device::current()?.capability == 90 {
            MIN_VENDOR_WORK_IN_HALVES
        } else {
            MIN_VENDOR_WORK
        })
    }

    /// In plain float32, cuDNN's deterministic engines are slower than our kernel.
    fn gains_from_cudnn(&self) -> Result<bool> {
        Ok(self.image.dtype != DType::F32 || precision::current()?.allows_tf32())
    }

    /// Our own product is no faster than our convolution, which also adds the bias. Nor is cuBLAS than split products.
    fn gains_from_gemm(&self, pass: Pass) -> Result<bool> {
        let is_split = matches!(self.arithmetic(pass)?, Arithmetic::FloatOrSplit | Arithmetic::Split);
        Ok(self.image.dtype == DType::F64 || !is_split && queue::vendor::<Cublas>()?.is_some())
    }

    /// For factors that are widened to FLOAT or DOUBLE. TF32 holds every HALF and BFLOAT16 exactly.
    fn arithmetic(&self, pass: Pass) -> Result<Arithmetic> {
        let dtypes = self.factors(pass).map(|factor| factor.dtype);
        if real_type(dtypes.into_iter().fold(self.result(pass).dtype, common_type)) == DType::F64 {
            return Ok(Arithmetic::Double);
        }
        let may_round =
            precision::current()?.allows_tf32() || dtypes.iter().all(|dtype| matches!(dtype, DType::F16 | DType::BF16));
        if may_round && device::current()?.has_tensor_cores() { Ok(Arithmetic::Tf32) } else { Arithmetic::of_float32() }
    }

    fn built_in(&self, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
        match half::arithmetic(self, pass)? {
            _ if depthwise::takes(self, pass)? => depthwise::convolve(self, pass, bias),
            Some(arithmetic) => half::convolve(self, pass, arithmetic, bias),
            None => self.widened(pass, self.arithmetic(pass)?, bias),
        }
    }

    /// Runs the pass in FLOAT or DOUBLE.
    fn widened(&self, pass: Pass, arithmetic: Arithmetic, bias: Option<&Tensor>) -> Result<()> {
        let (result, dtype) =
            (self.result(pass), if arithmetic == Arithmetic::Double { DType::F64 } else { DType::F32 });
        let wide = self.map_factors(pass, |factor| factor.cast(dtype))?;
        if result.dtype != dtype {
            let wide_result = Tensor::allocate(result.arranged_alike(dtype))?;
            wide.with_result(pass, wide_result.clone()).widened(pass, arithmetic, bias)?;
            return result.assign(&wide_result);
        }
        match pass {
            _ if depthwise::takes(&wide, pass)? => depthwise::convolve(&wide, pass, bias),
            Pass::Dgrad if !phases::fit_one_launch(&wide.windows) || winograd::suits(&wide, arithmetic)? => {
                phases::one_by_one(&wide, bias, |phase| phase.widened(Pass::Forward, arithmetic, bias))
            }
            Pass::Forward | Pass::Wgrad if winograd::suits(&wide, arithmetic)? => winograd::convolve(&wide, pass, bias),
            _ => implicit_gemm::convolve(&wide, pass, arithmetic, bias),
        }
    }

    fn groups(&self) -> usize {
        self.weights.shape[0]
    }

    fn multiplications(&self) -> usize {
        self.output.len() * self.weights.shape[2..].iter().product::<usize>()
    }

    fn result(&self, pass: Pass) -> &Tensor {
        match pass {
            Pass::Forward => &self.output,
            Pass::Dgrad => &self.image,
            Pass::Wgrad => &self.weights,
        }
    }

    fn factors(&self, pass: Pass) -> [&Tensor; 2] {
        match pass {
            Pass::Forward => [&self.image, &self.weights],
            Pass::Dgrad => [&self.weights, &self.output],
            Pass::Wgrad => [&self.image, &self.output],
        }
    }

    fn with_result(mut self, pass: Pass, result: Tensor) -> Self {
        match pass {
            Pass::Forward => self.output = result,
            Pass::Dgrad => self.image = result,
            Pass::Wgrad => self.weights = result,
        }
        self
    }

    /// The same convolution with one more spatial axis, of size 1.
    fn with_unit_axis(&self, axis: usize) -> Result<Self> {
        let Self { image, weights, output, .. } = self;
        let mut windows = self.windows.clone();
        windows.insert(axis, Window::UNIT);
        let (image, output) = (image.unsqueeze(2 + axis)?, output.unsqueeze(2 + axis)?);
        Ok(Self { image, weights: weights.unsqueeze(3 + axis)?, output, windows })
    }

    fn map_factors(&self, pass: Pass, change: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let operand = |array: &Tensor, made_by: Pass| if made_by == pass { Ok(array.clone()) } else { change(array) };
        Ok(Self {
            image: operand(&self.image, Pass::Dgrad)?,
            weights: operand(&self.weights, Pass::Wgrad)?,
            output: operand(&self.output, Pass::Forward)?,
            windows: self.windows.clone(),
        })
    }
}

/// An image as `[batch, groups, channels of a group, sizes..]`.
fn by_group(image: &Tensor, groups: usize) -> Result<Tensor> {
    let mut layout = image.layout().clone();
    layout.shape[1] /= groups;
    layout.strides.insert(1, layout.strides[1] * layout.shape[1] as isize);
    layout.shape.insert(1, groups);
    image.view(0, layout)
}

/// A vector in the shape that broadcasts along the channels of `image`.
fn per_channel(vector: &Tensor, image: &Layout) -> Result<Tensor> {
    vector.reshape(&(1..image.rank()).map(|axis| if axis == 1 { vector.len() } else { 1 }).collect::<Shape>())
}

fn fill_with_bias(result: &Tensor, bias: Option<&Tensor>) -> Result<()> {
    bias.map_or_else(|| result.fill(0), |bias| result.assign(&per_channel(bias, result)?))
}

/// Whether an image is closer in memory along its channels than along its pixels.
fn is_channels_last(image: &Layout) -> bool {
    image.fastest_first()[0] == 1
}
