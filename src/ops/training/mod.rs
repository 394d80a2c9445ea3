//! Optimisers, and DL4J's other algorithms for training.

mod fake_quant;
mod gradient_compression;
mod tsne;
mod updaters;
mod word2vec;
