package nd4jrs.harness;

/** The ways in which an operand is laid out in its buffer. */
public enum Layout {
    /** Dense, in c order. */
    C,
    /** Dense, in f order. */
    F,
    /** Dense, in c order, at an address that vector loads cannot use. */
    OFFSET,
    /** Dense rows with room between them, as in a slice of columns. */
    PADDED,
    /** No two elements side by side. */
    GAPPED,
    /** Dense with its axes rotated, yet flagged as c order, as a permuted array is. */
    PERMUTED;

    /** A multiple of every vector width, so that guards alone do not turn a fast path off. */
    static final int GUARD = 16;

    char order() {
        return this == F ? 'f' : 'c';
    }

    /** Elements ahead of the first one. A dense input fills its buffer, so that reading past it leaves the buffer. */
    int margin(boolean output) {
        if (this == OFFSET) {
            return GUARD + 1;
        }
        return output || (this != C && this != F) ? GUARD : 0;
    }

    long[] strides(long[] shape) {
        int rank = shape.length;
        long[] strides = new long[rank];
        long step = this == GAPPED ? 2 : 1;
        for (int i = 0; i < rank; i++) {
            int axis = this == F ? i : this == PERMUTED ? Math.floorMod(rank - 2 - i, rank) : rank - 1 - i;
            strides[axis] = step;
            step *= shape[axis];
            if (i == 0 && (this == PADDED || this == GAPPED)) {
                step += this == PADDED ? 4 : 1;
            }
        }
        return strides;
    }

    /** The offset of each element, in c order. */
    static int[] offsets(long[] shape, long[] strides) {
        int[] offsets = {0};
        for (int axis = 0; axis < shape.length; axis++) {
            int size = (int) shape[axis];
            int[] inner = new int[offsets.length * size];
            for (int i = 0; i < inner.length; i++) {
                inner[i] = offsets[i / size] + i % size * (int) strides[axis];
            }
            offsets = inner;
        }
        return offsets;
    }
}
