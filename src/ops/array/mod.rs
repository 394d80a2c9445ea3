//! Custom ops on arrays in general.

mod bitwise;
mod blas;
mod blocks;
mod broadcastable;
mod broadcastable_gradients;
mod clipping;
mod contractions;
mod counting;
mod creation;
mod cumulative;
mod datatypes;
mod diagnostics;
mod diagonals;
mod dropout;
mod encoding;
mod factorisations;
mod gathering;
mod graph;
mod images;
mod joining;
mod masks;
mod measures;
mod merging;
mod moments;
mod neighbours;
mod padding;
mod partitions;
mod predicates;
mod random;
mod ranking;
mod reduction_gradients;
mod reductions;
mod reordering;
mod repeating;
mod reshaping;
mod scattering;
mod search;
mod segments;
mod sets;
mod solvers;
mod special;
mod splitting;
mod strided_slice;
mod strings;
mod suppression;
mod tensorflow;

super::custom::families! {
    bitwise, blas, blocks, broadcastable, broadcastable_gradients, clipping, contractions, counting, creation,
    cumulative, datatypes, diagnostics, diagonals, dropout, encoding, factorisations, gathering, graph, images, joining,
    masks, measures, merging, moments, neighbours, padding, partitions, predicates, random, ranking,
    reduction_gradients, reductions, reordering, repeating, reshaping, scattering, search, segments, sets, solvers,
    special, splitting, strided_slice, strings, suppression, tensorflow,
}
