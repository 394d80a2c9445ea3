//! Word2Vec and ParagraphVectors. Both ops take one example or a batch, and change their inputs in place.
//!
//! The integer arguments are a number of CPU threads, which is ignored, and the number of negative samples.

use crate::array::Tensor;
use crate::compute::words::{Batch, Model};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, ops, shapes};

ops! {
    "skipgram": 12 -> 12, in_place => InPlace(skipgram);
    "cbow":     15 -> 15, in_place => InPlace(cbow);
}

struct InPlace(fn(&Call) -> Result<()>);

impl Body for InPlace {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        Ok(call.inputs.iter().map(shapes::like).collect())
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        for (index, (input, output)) in call.inputs.iter().zip(outputs).enumerate() {
            ensure!(input.is_empty() || input.is_same_view(output), "output {index} must be input {index}, {input}");
        }
        self.0(call)
    }

    fn execute(&self, call: &Call) -> Result<()> {
        self.write(call, call.outputs)
    }
}

fn negative_samples(call: &Call) -> usize {
    call.int_or(1, 0).try_into().unwrap_or(0)
}

fn skipgram(call: &Call) -> Result<()> {
    let [_, _, _, _, vectors, node_weights, sample_weights, sigmoids, noise, rates, seeds, inferred] = call.take()?;
    Model { vectors, node_weights, sample_weights, inferred, sigmoids, noise }.learn(&Batch {
        // An inferred vector stands in for the word.
        context: call.optional(0).filter(|_| inferred.is_empty()),
        locks: None,
        label_counts: None,
        words: call.optional(1),
        nodes: call.optional(2),
        codes: call.optional(3),
        rates,
        seeds,
        negative_samples: negative_samples(call),
        trains_words: true,
        signed_seeds: rates.len() == 1,
    })
}

fn cbow(call: &Call) -> Result<()> {
    let [_, _, context, _, _, vectors, node_weights, sample_weights, sigmoids, noise, rates, seeds, _, _, inferred] =
        call.take()?;
    Model { vectors, node_weights, sample_weights, inferred, sigmoids, noise }.learn(&Batch {
        words: call.optional(1),
        context: call.optional(2),
        nodes: call.optional(3),
        codes: call.optional(4),
        label_counts: call.optional(12),
        locks: call.optional(13),
        rates,
        seeds,
        negative_samples: negative_samples(call),
        trains_words: call.flag_or(0, true),
        signed_seeds: context.rank() < 2,
    })
}
