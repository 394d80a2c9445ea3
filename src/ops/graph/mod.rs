//! Ops that structure, check or debug a SameDiff graph.

mod checks;
mod control_flow;
mod debug;
mod tensor_array;
