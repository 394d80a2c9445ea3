package nd4jrs.cases;

import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** NumPy's basic indexing. The first five integers are the begin, ellipsis, end, new-axis and shrink masks. */
final class StridedSliceCases extends Cases {
    @Override
    protected void define() {
        for (long[] arguments : new long[][] {
            {0, 0, 0, 0, 0, 1, 0, 1, 3, 4, 5, 1, 2, 3}, // [1:3, 0:4:2, 1:5:3]
            {1, 0, 2, 0, 0, 9, -3, 2, 0, 1, 1}, // [:2, -3:]
            {0, 2, 0, 0, 0, 1, 0, -1, 0, 1, 1}, // [1:-1, ...]
            {0, 0, 0, 2, 0, 1, 0, 1, 3, 0, 3, 1, 1, 1}, // [1:3, None, 1:3]
            {0, 0, 0, 0, 2, 0, -1, 2, 0, 1, 1}, // [0:2, -1]
        }) {
            op("strided_slice").in(normal(3, 4, 5)).ints(arguments).types(FLOAT);
        }
        op("strided_slice").in(integers(0, 9, 3, 4), indices(0, 1), indices(3, 4), indices(2, 1)).ints(0, 0, 0, 0, 0)
                .types(DOUBLE, INT64);
        op("strided_slice").in(normal(4)).ints(0, 0, 0, 0, 1, 2, 3, 1).plain();
        op("strided_slice").in(normal(1), indices(1), indices(0), indices(1)).ints(0, 0, 1, 0, 0).plain().needsJar();
        op("strided_slice").in(normal(3, 4)).ints(0, 0, 0, 0, 0, 2, 2, 1).plain();
        // [..., 1:-1]. The CPU backend loses the indices that follow an ellipsis.
        op("strided_slice").in(values(1, 2, 3, 4, 5, 6).shape(2, 1, 3)).ints(0, 1, 0, 0, 0, 0, 1, 0, -1, 1, 1)
                .expect(values(2, 5).shape(2, 1, 1));
        // The CPU backend gives nothing for a negative step, and refuses an end beyond the axis.
        op("strided_slice").in(values(1, 2, 3, 4, 5)).ints(1, 0, 1, 0, 0, 0, 0, -2).expect(values(5, 3, 1));
        op("strided_slice").in(values(1, 2, 3)).ints(0, 0, 0, 0, 0, 1, Long.MAX_VALUE, 1).expect(values(2, 3));
        op("strided_slice").in(normal(3)).ints(0, 0, 0, 0, 1, 3, 4, 1).fails("index 3 is outside");
        op("strided_slice").in(normal(3)).ints(0, 0, 0, 0, 0, 0, 3, 0).fails("a step cannot be 0");
        op("strided_slice").in(normal(3)).ints(0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1).fails("cannot index 2 axes");
        op("strided_slice").in(normal(3)).ints(0, 0, 0, 0, 0, 0, 3, 1, 1).fails("equal in number");

        op("strided_slice_bp").in(normal(3, 5), normal(2, 2)).ints(0, 0, 0, 0, 0, 1, 4, 3, 0, 1, -2)
                .gradientOf("strided_slice");
        op("strided_slice_bp").in(normal(3, 4), scalar(2)).ints(0, 0, 0, 0, 3, 1, 2, 2, 3, 1, 1)
                .gradientOf("strided_slice").plain();
        op("strided_slice_bp").in(normal(3, 4), normal(2, 3), indices(0, 1), indices(3, 4), indices(2, 1))
                .ints(0, 0, 0, 0, 0).plain();

        // SameDiff makes this view itself. Run directly, the CPU backend leaves the output unwritten.
        Input matrix = values(1, 2, 3, 4, 5, 6).shape(2, 3);
        op("create_view").in(matrix, indices(3, 1, 10, 1), indices(0, 1, 1, 1, 1), indices(1, 2, 1, 0, 2, 2, 1))
                .expect(values(4, 6).shape(1, 2));
        op("create_view").in(matrix, indices(7)).fails("[7] does not encode");
    }
}
