//! Custom ops for neural networks: layers, losses and updaters.

super::custom::families! {
    activations,
    patches,
    pooling,
    updaters,
}
