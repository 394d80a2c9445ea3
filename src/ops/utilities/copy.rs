//! Copies between devices.

use crate::array::{DType, Tensor};
use crate::compute::mixed;
use crate::device;
use crate::error::Result;
use crate::ops::perform;

/// Copies elements in c order between arrays on any devices. Call it outside any op.
pub fn assign_anywhere(target: &Tensor, source: &Tensor) -> Result<()> {
    device::on(target.storage().device(), || {
        let source = source.clone().into_current_device()?;
        perform("copy", || match source.dtype {
            DType::Utf8 => target.write_strings(&source.to_strings()?),
            _ if mixed::share(&source, target)? => Ok(()),
            _ => target.assign(&source.reshape(&target.shape)?),
        })
    })
}
