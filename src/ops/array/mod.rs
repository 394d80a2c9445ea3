//! Custom ops on arrays in general.

super::custom::families! {
    bitwise,
    blas,
    broadcastable,
    broadcastable_gradients,
    creation,
    datatypes,
    diagnostics,
    graph,
    joining,
    masks,
    measures,
    predicates,
    reduction_gradients,
    reductions,
    reshaping,
    search,
    strided_slice,
    strings,
}
