// Several maps in one launch, in DOUBLE. Each type has a module of its own, since they are large.
#include "fused/interpreter.cuh"

KERNEL(fused_map_f64, Program, FUSED_THREADS) { fused_map<double>(args); }
