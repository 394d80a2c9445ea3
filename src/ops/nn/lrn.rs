//! Local response normalisation across the last axis: `x / (bias + alpha sum(x^2))^beta`, summed over a window.

use crate::array::Tensor;
use crate::compute::window::{self, Padding, Pooling, Window};
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, ops, shapes};

ops! {
    "lrn" | "local_response_normalization": 1 -> 1, in_place, floats 3, ints 1 => Direct(shapes::like_input, normalize);
    "lrn_bp":                               2 -> 1, in_place, floats 3, ints 1 => Direct(shapes::like_input, gradient);
}

struct Response {
    /// Widened, so that no intermediate is rounded to 16 bits.
    x: Tensor,
    windows: [Window; 2],
    /// The bias, the weight of a window's mean, and beta.
    parameters: [f64; 3],
}

impl Response {
    /// The floating-point arguments are the bias, alpha and beta. The integer one is the window's radius.
    fn of(call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        let [_, _, width, channels] = x.dims("the input")?;
        ensure!(x.dtype.is_float(), "the input must be floating-point, but is {x}");
        let radius = call.size(0, "the radius")?.min(channels) as i64;
        let [bias, alpha, beta] = call.floats_from(0)?;
        let kernel_size = 2 * radius + 1;
        let windows =
            [Window::new(width, 1, 1, 1, Padding::Same)?, Window::new(channels, kernel_size, 1, 1, Padding::Same)?];
        Ok(Self { x: x.cast(x.dtype.widened())?, windows, parameters: [bias, alpha * kernel_size as f64, beta] })
    }

    fn window_means(&self, values: &Tensor) -> Result<Tensor> {
        let means = Tensor::allocate(values.arranged_alike(values.dtype))?;
        window::pool(values, &self.windows, Pooling::AverageWithPadding, 0.0, &means)?;
        Ok(means)
    }
}

fn normalize(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let response = Response::of(call)?;
    let squares = response.window_means(&response.x.square()?)?;
    Map::new(formula::LocalResponse).of(&response.x).of(&squares).parameters(response.parameters).write(&outputs[0])
}

fn gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let response = Response::of(call)?;
    let gradient = call.input(1)?;
    let Response { x, parameters, .. } = &response;
    gradient.expect_shape("the gradient", &x.shape)?;
    let squares = response.window_means(&x.square()?)?;
    let direct = Map::new(formula::LocalResponse).of(gradient).of(&squares).parameters(*parameters).run_as(x.dtype)?;
    let slopes = Map::new(formula::LocalResponseSlope).of(x).of(&squares).of(gradient).parameters(*parameters).run()?;
    Map::new(formula::LocalResponseSum).of(&direct).of(x).of(&response.window_means(&slopes)?).write(&outputs[0])
}
