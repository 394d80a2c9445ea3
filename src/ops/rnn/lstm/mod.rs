//! The LSTM, in each of the forms that ND4J has.

mod activations;
mod arguments;
pub mod block;
pub mod dl4j;
pub mod layer;
pub mod projected;
