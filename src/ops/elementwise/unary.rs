//! Elementwise ops of one array. The activation functions are in `nn`.

use crate::compute::formula;
use crate::ops::framework::{Unary, ops};

ops! {
    "Floor" | "floor": 1 -> 1, in_place => Unary(formula::Floor);
    "rint":            1 -> 1, in_place => Unary(formula::RoundToEven);
    "square":          1 -> 1, in_place => Unary(formula::Square);
    "Log1p" | "log1p": 1 -> 1, in_place => Unary(formula::Log1p);
    "boolean_not":     1 -> 1, in_place => Unary(formula::Not);
}
