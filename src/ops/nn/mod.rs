//! Layers of networks. Convolutions and recurrent layers have folders of their own.

mod activations;
mod attention;
mod batch_norm;
mod dense;
mod dropout;
mod gelu;
mod layer_norm;
mod linear;
mod lrn;
mod softmax;
