//! Recurrent layers. Whatever layout an op takes, it works on views that are `[time, batch, features]`.

mod gru;
mod gru_cell;
mod lstm;
mod sequences;
mod simple;
mod sru;

use self::lstm::{block, dl4j, layer, projected};
use crate::ops::framework::{Composed, Direct, Planned, ops};

ops! {
    "lstmLayer":                  3 -> 1, floats 1, ints 5 => Composed(layer::sequence);
    "lstmLayer_bp":               4 -> 1, floats 1, ints 5 => Composed(layer::sequence_gradients);
    "lstmLayerCell":              5 -> 2, floats 1, ints 3 => Composed(layer::cell);
    "lstmLayerCellBp":            7 -> 5, floats 1, ints 3 => Composed(layer::cell_gradients);
    "rs_lstm":                    6 -> 3, ints 2 => Planned(Direct(dl4j::shapes, dl4j::forward));
    "rs_lstm_bp":                 8 -> 4, ints 3 => Direct(dl4j::gradient_shapes, dl4j::backward);
    "lstmBlock":                  9 -> 7, floats 2, ints 2 => Composed(block::sequence);
    "lstmBlockCell":              8 -> 7, floats 2, ints 1 => Composed(block::cell);
    "lstm":                       8 -> 2, floats 3, ints 2 => Composed(projected::sequence);
    "lstmCell":                   8 -> 2, floats 3, ints 2 => Composed(projected::cell);

    "gru":                        5 -> 1 => Composed(gru::sequence);
    "gru_bp":                     6 -> 5 => Composed(gru::sequence_gradients);
    "gruCell":                    6 -> 4 => Composed(gru_cell::cell);
    "gruCell_bp":                 10 -> 6 => Composed(gru_cell::cell_gradients);

    "sru":                        5 -> 2 => Composed(sru::sequence);
    "sru_bp":                     8 -> 4, in_place => Composed(sru::sequence_gradients);
    "sru_bi":                     5 -> 2, in_place => Composed(sru::bidirectional);
    "sru_bi_bp":                  8 -> 4, in_place => Composed(sru::bidirectional_gradients);
    "sruCell":                    4 -> 2 => Composed(sru::cell);

    "static_rnn":                 4 -> 2 => Composed(|call| simple::unidirectional(call, true));
    "dynamic_rnn":                4 -> 2 => Composed(|call| simple::unidirectional(call, call.is_set(0)?));
    "static_bidirectional_rnn":   7 -> 3 => Composed(simple::bidirectional_joined);
    "dynamic_bidirectional_rnn":  7 -> 4 => Composed(|call| simple::bidirectional(call, call.is_set(0)?));
}
