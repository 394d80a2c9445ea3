//! Custom ops for neural networks: layers, losses and updaters.

super::custom::families! {
    activations,
    attention,
    broadcast_axes,
    ctc,
    dense,
    layer_norm,
    losses,
    patches,
    pooling,
    recurrent,
    softmax,
    updaters,
}
