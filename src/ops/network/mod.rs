//! Custom ops for neural networks: layers, losses and updaters.

super::custom::families! {
    activations,
    broadcast_axes,
    dense,
    losses,
    patches,
    pooling,
    softmax,
    updaters,
}
