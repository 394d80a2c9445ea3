//! Custom ops on arrays in general.

super::custom::families! {
    blas,
    broadcastable,
    joining,
    search,
}
