//! Custom ops on arrays in general.

super::custom::families! {
    blas,
    broadcastable,
    broadcastable_gradients,
    creation,
    datatypes,
    joining,
    measures,
    reduction_gradients,
    reductions,
    reshaping,
    search,
    strided_slice,
}
