//! Custom ops for neural networks: layers, losses and updaters.

mod windows;

super::custom::families! {
    activations,
    attention,
    batch_norm,
    broadcast_axes,
    convolution,
    ctc,
    compression,
    dense,
    dropout,
    layer_norm,
    local_response,
    losses,
    patches,
    pooling,
    recurrent,
    softmax,
    updaters,
    upsampling,
    words,
}
