package nd4jrs.exec;

import java.util.Locale;

/**
 * The library's entry points for all but custom ops, with the operands that each takes. Each is looked up by its name
 * in {@code src/jni/natives/entries.rs}.
 */
enum Entry {
    /** x and z, as for the next four. */
    TRANSFORM_STRICT, TRANSFORM_SAME, TRANSFORM_ANY, TRANSFORM_FLOAT, TRANSFORM_BOOL,
    /** x, y and z, as for the next three. */
    PAIRWISE, PAIRWISE_BOOL, SCALAR, SCALAR_BOOL,
    /** x, z and the bits of a scalar of x's type, as for the next. */
    SCALAR_VALUE, SCALAR_BOOL_VALUE,
    /** x, y, z and the axes, as for the next five. */
    SCALAR_ALONG, SCALAR_BOOL_ALONG, BROADCAST, BROADCAST_BOOL, REDUCE3_ALL, REDUCE3,
    /** x, z and the axes, as for the next five. */
    REDUCE_SAME, REDUCE_FLOAT, REDUCE_BOOL, REDUCE_LONG, INDEX_REDUCE, SUMMARY_STATS,
    /** Up to two inputs, and z. */
    RANDOM,
    /** These take the arrays and axes of their methods in {@link Utilities}. */
    PULL_ROWS, TEAR, SORT, SCATTER_UPDATE, ACCUMULATE, AVERAGE;

    final int index = PackedCall.findEntry(name().toLowerCase(Locale.ROOT));
}
