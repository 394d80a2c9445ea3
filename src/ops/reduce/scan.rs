//! Running sums and products.

use crate::array::{Axes, Tensor, normalize_axes};
use crate::compute::scan::Scan;
use crate::compute::{Map, formula};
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

    /// The lines of an array, along the last axis.
    fn lines(&self, array: &Tensor) -> Result<Tensor> {
        let (view, shape) = array.grouped(&self.axes)?;
        view.reshape(&shape)
    }

    /// The opposite of [`Path::lines`], for an array like `model`.
    fn restored(&self, lines: &Tensor, model: &Tensor) -> Result<Tensor> {
        let sequence = [&model.other_axes(&self.axes)[..], &self.axes].concat();
        let mut inverse = model.all_axes();
        inverse.sort_by_key(|&place| sequence[place]);
        lines.reshape(&model.pick(&sequence).shape)?.permute(&inverse)
    }

    fn directed(&self, scan: Scan) -> Scan {
        scan.exclusive(self.exclusive).reverse(self.reverse)
    }

    fn write(&self, scan: Scan, x: &Tensor, output: &Tensor) -> Result<()> {
        let lines = self.lines(x)?;
        let write = |target: &Tensor| self.directed(scan).write(&lines, lines.rank() - 1, target);
        output.grouped(&self.axes)?.0.update_as(&lines.shape, write)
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
fn gradients(call: &Call, slopes: fn(&Path, &Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensors> {
    let (x, axes, gradient) = match call.inputs {
        [x, axes, gradient] => (x, Some(axes), gradient),
        _ => (call.input(0)?, None, call.input(1)?),
    };
    gradient.expect_shape("the gradient", &x.shape)?;
    let path = Path::of(call, axes)?;
    let lines = slopes(&path, x, &path.lines(gradient)?)?;
    let result = path.restored(&lines, x)?.with_order(x.order).cast(x.dtype);
    [result].into_iter().chain(axes.map(|axes| Tensor::full(axes.dtype, &axes.shape, 1))).collect()
}

/// Here and below, the gradient and the result are lines.
fn sum_gradient(path: &Path, _: &Tensor, gradient: &Tensor) -> Result<Tensor> {
    path.directed(Scan::SUM).reverse(!path.reverse).run(gradient, gradient.rank() - 1)
}

/// Dividing the products by an element takes it out of them, unless it is zero. So they are made without the line's
/// first zero. Those from before it count for the elements before it, and the others for that zero alone.
fn product_gradient(path: &Path, x: &Tensor, gradient: &Tensor) -> Result<Tensor> {
    let x = path.lines(x)?.cast(x.dtype.floating().widened())?;
    let axis = x.rank() - 1;
    // Counts in floating point fuse with the arithmetic, and only 0 and 1 need be exact.
    let is_zero = Map::new(formula::Equal).of(&x).of(0).run_as(x.dtype)?;
    let earlier_zeros = Scan::SUM.exclusive(true).reverse(path.reverse).run(&is_zero, axis)?;
    let factors = earlier_zeros.choose(&x, &x.add(&is_zero)?)?;
    let terms = path.directed(Scan::PRODUCT).run(&factors, axis)?.mul(gradient)?;
    let has_zero = if path.exclusive { earlier_zeros.clone() } else { earlier_zeros.add(&is_zero)? };
    let at_zero = has_zero.choose(&terms, 0)?.sum(&[axis], true)?;
    let before_zero = sum_gradient(path, &x, &has_zero.choose(0, &terms)?)?;
    earlier_zeros.choose(0, &x.choose(&before_zero.div(&x)?, &at_zero)?)
}
