//! Running sums and products.

use crate::array::{Axes, DType, Tensor, normalize_axes};
use crate::compute::scan::Scan;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Composed, Layouts, Tensors, ops, shapes};

ops! {
    "cumsum":     1 -> 1,  in_place, ints 2 => Cumulative(Scan::SUM);
    "cumprod":    1 -> 1,  in_place, ints 2 => Cumulative(Scan::PRODUCT);
    "cumsum_bp":  2 -> -1, in_place, ints 2 => Composed(|call| gradients(call, sum_gradient));
    "cumprod_bp": 2 -> 1,            ints 2 => Composed(|call| gradients(call, product_gradient));
}

/// The axes and the direction of a scan. Several axes are walked as one, in c order, and none means all.
struct Path {
    exclusive: bool,
    reverse: bool,
    axes: Axes,
}

impl Path {
    /// The axes are an input, or follow the two switches among the integer arguments.
    fn of(call: &Call, axes: Option<&Tensor>) -> Result<Self> {
        let [exclusive, reverse] = [call.is_set(0)?, call.is_set(1)?];
        let axes = axes.map_or_else(|| Ok(call.ints.iter().skip(2).copied().collect()), Tensor::to_vec)?;
        let axes = normalize_axes(&axes, call.input(0)?.rank())?;
        Ok(Self { exclusive, reverse, axes })
    }

    fn write(&self, scan: Scan, x: &Tensor, output: &Tensor) -> Result<()> {
        let (x, lines) = x.grouped(&self.axes)?;
        let x = x.reshape(&lines)?;
        let scan = scan.exclusive(self.exclusive).reverse(self.reverse);
        output.grouped(&self.axes)?.0.update_as(&lines, |target| scan.write(&x, lines.len() - 1, target))
    }

    fn run(&self, scan: Scan, x: &Tensor) -> Result<Tensor> {
        let output = Tensor::empty(x.dtype, &x.shape)?;
        self.write(scan, x, &output)?;
        Ok(output)
    }
}

struct Cumulative(Scan);

impl Body for Cumulative {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        shapes::like_input(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        if outputs[0].is_empty() {
            return Ok(());
        }
        Path::of(call, call.inputs.get(1))?.write(self.0, call.input(0)?, &outputs[0])
    }
}

/// Axes that come as an input, before the gradient, get a second output of ones.
fn gradients(call: &Call, formula: fn(&Path, &Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensors> {
    let (x, axes, gradient) = match call.inputs {
        [x, axes, gradient] => (x, Some(axes), gradient),
        _ => (call.input(0)?, None, call.input(1)?),
    };
    gradient.expect_shape("the gradient", &x.shape)?;
    let result = formula(&Path::of(call, axes)?, x, gradient)?.with_order(x.order).cast(x.dtype);
    [result].into_iter().chain(axes.map(|axes| Tensor::full(axes.dtype, &axes.shape, 1))).collect()
}

fn sum_gradient(path: &Path, _: &Tensor, gradient: &Tensor) -> Result<Tensor> {
    Path { reverse: !path.reverse, axes: path.axes.clone(), ..*path }.run(Scan::SUM, gradient)
}

/// Dividing the products by an element takes it out of them, unless it is zero. Then they are made without the line's
/// first zero.
fn product_gradient(path: &Path, x: &Tensor, gradient: &Tensor) -> Result<Tensor> {
    let x = x.cast(x.dtype.floating().widened())?;
    let weighted = |factors: &Tensor| sum_gradient(path, factors, &path.run(Scan::PRODUCT, factors)?.mul(gradient)?);
    let is_zero = x.equal(0)?;
    let inclusive = Path { exclusive: false, axes: path.axes.clone(), ..*path };
    let is_first_zero = inclusive.run(Scan::SUM, &is_zero.cast(DType::I64)?)?.mul(&is_zero)?.equal(1)?;
    is_zero.choose(&weighted(&is_first_zero.choose(1, &x)?)?, &weighted(&x)?.div(&x)?)
}
