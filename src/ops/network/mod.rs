//! Custom ops for neural networks: layers, losses and updaters.

mod windows;

super::custom::families! {
    activations,
    attention,
    broadcast_axes,
    ctc,
    dense,
    layer_norm,
    batch_norm,
    broadcast_axes,
    convolution,
    dense,
    local_response,
    losses,
    patches,
    pooling,
    recurrent,
    softmax,
    updaters,
    upsampling,
}
