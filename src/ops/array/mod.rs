//! Custom ops on arrays in general.

super::custom::families! {
    bitwise,
    blas,
    broadcastable,
    broadcastable_gradients,
    creation,
    datatypes,
    diagnostics,
    dropout,
    graph,
    joining,
    masks,
    measures,
    predicates,
    random,
    reduction_gradients,
    reductions,
    reshaping,
    search,
    strided_slice,
    strings,
}
