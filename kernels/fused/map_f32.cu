// Several maps in one launch, in FLOAT. Each type has a module of its own, since they are large.
#include "fused/interpreter.cuh"

KERNEL(fused_map_f32, Program, FUSED_THREADS) { fused_map<float>(args); }
