//! Ops that pick or update elements by index, by a condition or by sorting.

pub mod gather;
mod partition;
mod scatter;
mod select;
mod slice;
mod top_k;
mod unique;
