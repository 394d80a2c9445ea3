//! Joining and regrouping, made of views and copies.

use super::launch::copy_if_overlapping;
use super::mixed::{Mixed, channels_of};
use crate::array::{Axes, Layout, Shape, Tensor};
use crate::error::Result;
use crate::{ensure, invalid};

/// What joining `parts` along `axis` gives. It has the first part's type and order.
pub fn joined_layout(parts: &[Tensor], axis: usize) -> Result<Layout> {
    let first = parts.first().ok_or_else(|| invalid!("there is no array to join"))?;
    ensure!(axis < first.rank(), "{first} has no axis {axis}");
    let mut joined = first.layout().clone();
    for part in &parts[1..] {
        let agrees = |other: usize| other == axis || part.shape[other] == first.shape[other];
        let fits = part.rank() == first.rank() && (0..first.rank()).all(agrees);
        ensure!(fits, "cannot join {first} and {part} along axis {axis}: their other sizes must be equal");
        joined.shape[axis] = joined.shape[axis].saturating_add(part.shape[axis]);
    }
    Ok(joined.like(first.dtype))
}

/// Writes `parts` one after another along `axis`, with a launch for each.
pub fn join(parts: &[Tensor], axis: usize, output: &Tensor) -> Result<()> {
    output.expect_shape("the output", &joined_layout(parts, axis)?.shape)?;
    if let Some(mixed) = Mixed::of_images(parts.iter().chain([output]))?
        && let Some(packed) = parts.iter().map(|part| mixed.packed(part)).collect::<Result<Option<Vec<_>>>>()?
    {
        return mixed.write(output, channels_of(&packed[0]), |output| join(&packed, axis, output));
    }
    let mut start = 0;
    for part in parts.iter().map(|part| copy_if_overlapping(part, output)).collect::<Result<Vec<_>>>()? {
        output.narrow(axis, start, part.shape[axis])?.assign(&part)?;
        start += part.shape[axis];
    }
    Ok(())
}

impl Tensor {
    /// See [`join`].
    pub fn joined(parts: &[Tensor], axis: usize) -> Result<Tensor> {
        let output = Tensor::allocate(joined_layout(parts, axis)?)?;
        join(parts, axis, &output)?;
        Ok(output)
    }

    /// Joins `parts` along a new axis.
    pub fn stacked(parts: &[Tensor], axis: usize) -> Result<Tensor> {
        Self::joined(&parts.iter().map(|part| part.unsqueeze(axis)).collect::<Result<Vec<_>>>()?, axis)
    }

    /// A view with `axes` last, and the shape that it has once those are merged into one.
    pub fn grouped(&self, axes: &[usize]) -> Result<(Tensor, Shape)> {
        let others = self.other_axes(axes);
        let view = self.permute(&others.iter().chain(axes).copied().collect::<Axes>())?;
        let (kept, merged) = view.shape.split_at(others.len());
        let shape = kept.iter().copied().chain([merged.iter().product()]).collect();
        Ok((view, shape))
    }

    /// Lets `update` change this tensor as if it had another shape, through a copy if the strides need one.
    pub fn update_as(&self, shape: &[usize], update: impl FnOnce(&Tensor) -> Result<()>) -> Result<()> {
        if let Some(view) = self.reshaped_view(shape)? {
            return update(&view);
        }
        let copy = self.reshape(shape)?;
        update(&copy)?;
        self.assign(&copy.reshape(&self.shape)?)
    }
}
