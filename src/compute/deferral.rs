//! Leaves a large map as an expression in its output, and takes in the expressions of its inputs.
//!
//! [`crate::array`] keeps the expressions, and says when they are computed.

use std::borrow::Cow;

use super::map::{Function, Operands};
use crate::abi::common::Type;
use crate::array::{Expression, Source, Tensor};
use crate::error::Result;
use crate::queue::Queue;

impl Operands<'_> {
    /// Returns whether the map was deferred. The output must be deferrable.
    pub(super) fn defer(
        &self,
        queue: &Queue,
        (formula, is_double, parameters): Function,
        output: &Tensor,
    ) -> Result<bool> {
        let tensors = || self.tensors.iter().flatten();
        // A program that fills an array expects its memory to be taken.
        if tensors().next().is_none() || !tensors().all(|tensor| tensor.is_private(queue)) {
            return Ok(false);
        }
        let mut inputs = self.values.map(Source::Constant);
        for (index, tensor) in self.tensors.iter().enumerate() {
            let Some(tensor) = tensor else { continue };
            inputs[index] = match tensor.unread_expression().filter(|_| self.is_in_step(index, output)) {
                Some(expression) => Source::Computed(expression),
                None => match self.view(index, tensor, queue, output)? {
                    Some(view) => tensor.as_source(view),
                    None => return Ok(false),
                },
            };
        }
        let (op, dtype, length) = (queue.op_name(), Type::of(output.dtype)?, output.len());
        let expression = Expression { op, formula, is_double, inputs, parameters, dtype, length };
        if !output.can_hold(&expression) {
            return Ok(false);
        }
        tensors().for_each(|tensor| tensor.mark_read());
        output.defer(expression).map(|()| true)
    }

    /// Puts scratch memory in place of deferred inputs, for a map that is not deferred itself.
    pub(super) fn inline(&mut self, queue: &Queue, output: &Tensor) -> Result<()> {
        for index in 0..self.tensors.len() {
            let Some(tensor) = self.tensors[index].as_deref().filter(|tensor| tensor.is_deferred()) else { continue };
            if tensor.overlaps(output) {
                continue;
            }
            let Some(scratch) = tensor.inlined(queue)? else { continue };
            let original = tensor.clone();
            for same in self.tensors.iter_mut().flatten().filter(|other| other.is_same_view(&original)) {
                *same = Cow::Owned(scratch.clone());
            }
        }
        Ok(())
    }
}
