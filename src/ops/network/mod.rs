//! Custom ops for neural networks: layers, losses and updaters.

mod activations;
mod attention;
mod batch_norm;
mod broadcast_axes;
mod compression;
mod convolution;
mod ctc;
mod dense;
mod dropout;
mod layer_norm;
mod local_response;
mod losses;
mod patches;
mod pooling;
mod recurrent;
mod softmax;
mod updaters;
mod upsampling;
mod windows;
mod words;

super::custom::families! {
    activations, attention, batch_norm, broadcast_axes, compression, convolution, ctc, dense, dropout, layer_norm,
    local_response, losses, patches, pooling, recurrent, softmax, updaters, upsampling, words,
}
