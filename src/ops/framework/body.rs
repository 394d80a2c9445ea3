//! The kinds of body that a row can have. A family whose ops differ in one value adds a kind of its own.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::{Call, shapes};
use crate::array::{Layout, Tensor};
use crate::compute::{Formula, Map};
use crate::ensure;
use crate::error::{Error, Result};
use crate::queue::dry_run;

pub type Layouts = SmallVec<[Layout; 1]>;
pub type Tensors = Vec<Tensor>;

pub trait Body: Sync {
    /// The dtype, shape and order of each output. This also checks the arguments.
    fn shapes(&self, call: &Call) -> Result<Layouts>;

    /// Writes the outputs. There is one of each shape from [`Body::shapes`], but with any strides and perhaps another
    /// dtype. They start uninitialised, and may overlap the inputs.
    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()>;

    /// This and the next are for `docs/ops.md`, which a test generates.
    #[cfg(test)]
    fn runs_on_host(&self) -> bool {
        false
    }

    #[cfg(test)]
    fn is_refused(&self) -> bool {
        false
    }

    /// Whether its work follows from its arrays' layouts and its arguments alone. A repeat then runs from a
    /// [plan](crate::compute::OpPlan).
    fn may_be_planned(&self) -> bool {
        false
    }

    fn execute(&self, call: &Call) -> Result<()> {
        execute(self, call)
    }
}

/// Works out the shapes, fits or allocates the outputs, and writes them.
pub fn execute(body: &(impl Body + ?Sized), call: &Call) -> Result<()> {
    let layouts = body.shapes(call)?;
    layouts.iter().try_for_each(|layout| call.check_if_empty(layout))?;
    let supplied = call.outputs.get(..layouts.len());
    match supplied.filter(|outputs| outputs.iter().zip(&layouts).all(|(one, other)| one.shape == other.shape)) {
        Some(outputs) => body.write(call, outputs),
        None => {
            let output = |(index, layout): (usize, Layout)| match call.outputs.get(index) {
                Some(output) => fitted(index, output, &layout).map(Cow::into_owned),
                None => Tensor::allocate(layout),
            };
            body.write(call, &layouts.into_iter().enumerate().map(output).collect::<Result<Tensors>>()?)
        }
    }
}

/// A supplied output in the shape that the op gives. Axes of size 1 may differ, as may the shapes of empty arrays.
fn fitted<'a>(index: usize, output: &'a Tensor, wanted: &Layout) -> Result<Cow<'a, Tensor>> {
    if output.shape == wanted.shape {
        return Ok(Cow::Borrowed(output));
    }
    let sizes = |layout: &Layout| layout.shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    let fits = sizes(output) == sizes(wanted) || (output.is_empty() && wanted.is_empty());
    ensure!(fits, "output {index} must have shape {:?}, but is {output}", wanted.shape);
    output.reshape(&wanted.shape).map(Cow::Owned)
}

/// A shape function, and a function that writes straight into the outputs. For ops where an extra copy would cost too
/// much.
pub struct Direct(pub fn(&Call) -> Result<Layouts>, pub fn(&Call, &[Tensor]) -> Result<()>);

impl Body for Direct {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        self.0(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        self.1(call, outputs)
    }
}

/// A [`Direct`] body that [may be planned](Body::may_be_planned).
pub struct Planned(pub Direct);

impl Body for Planned {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        self.0.shapes(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        self.0.write(call, outputs)
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

/// A function that returns its results, which may be views of the inputs. They are then copied to the outputs.
///
/// It needs no shape function: a dry run gives the shapes, and each result's dtype and `order` are the output's. Only
/// if it reads values that it has computed does it run for real to give its shapes.
pub struct Composed(pub fn(&Call) -> Result<Tensors>);

impl Body for Composed {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let results = match dry_run::run(|| self.0(call)) {
            Err(error) if matches!(error.root(), Error::NeedsValues) => self.0(call)?,
            results => results?,
        };
        Ok(results.iter().map(|result| result.like(result.dtype)).collect())
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let mut results = self.0(call)?;
        let targets =
            outputs.iter().zip(&results).enumerate().map(|(index, (output, result))| fitted(index, output, result));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        // Only a target that lies over an input can spoil a later result.
        let mut in_place = SmallVec::<[&Tensor; 2]>::new();
        for (index, result) in results.iter_mut().enumerate().take(targets.len()).skip(1) {
            let earlier = &*targets[index - 1];
            in_place.extend(call.inputs.iter().any(|input| earlier.overlaps(input)).then_some(earlier));
            if in_place.iter().any(|target| target.overlaps(result)) {
                *result = result.duplicate()?;
            }
        }
        targets.iter().zip(&results).filter(|(target, _)| !target.is_empty()).try_for_each(|(to, from)| to.assign(from))
    }

    fn execute(&self, call: &Call) -> Result<()> {
        self.write(call, call.outputs)
    }
}

/// Marks a body that downloads its inputs and computes on the host, and so waits for the GPU.
pub struct OnHost<B>(pub B);

impl<B: Body> Body for OnHost<B> {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        self.0.shapes(call)
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        self.0.write(call, outputs)
    }

    #[cfg(test)]
    fn runs_on_host(&self) -> bool {
        true
    }

    fn execute(&self, call: &Call) -> Result<()> {
        self.0.execute(call)
    }
}

/// An op that works only inside libnd4j's own graph executor. Java needs its name and hash, and never runs it.
pub struct Refused;

impl Refused {
    fn error() -> Error {
        Error::Unsupported("an op that needs the native graph executor".into())
    }
}

impl Body for Refused {
    fn shapes(&self, _: &Call) -> Result<Layouts> {
        Err(Self::error())
    }

    fn write(&self, _: &Call, _: &[Tensor]) -> Result<()> {
        Err(Self::error())
    }

    #[cfg(test)]
    fn is_refused(&self) -> bool {
        true
    }
}

/// One formula of the first input. The floating-point arguments are its parameters.
pub struct Unary(pub Formula);

impl Body for Unary {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        Ok(smallvec![shapes::like(call.input(0)?)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        Map::new(self.0).of(call.input(0)?).parameters(call.floats.iter().copied().take(4)).write(&outputs[0])
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}
