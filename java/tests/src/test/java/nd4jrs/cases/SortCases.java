package nd4jrs.cases;

import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.transforms.custom.TopK;
import org.nd4j.linalg.factory.Nd4j;

/** Sorts, and the ops that pick by rank or find equal values. Rows of more than 2,048 take the radix sort. */
final class SortCases extends Cases {
    @Override
    protected void define() {
        call("sort", in -> Nd4j.sort(in[0].dup('c'), true)).in(integers(-99, 99, 37)).types(NUMBERS).plain();
        call("sort, descending", in -> Nd4j.sort(in[0].dup('c'), false)).in(normal(5, 7)).plain();
        call("sort in f order", in -> Nd4j.sort(in[0].dup('f'), true)).in(normal(5, 7)).plain();
        call("sort of a column", in -> {
            INDArray x = in[0].dup('c');
            Nd4j.sort(x.getColumn(1), true);
            return x;
        }).in(normal(9, 3)).plain();
        call("sort after a write on the host", in -> Nd4j.sort(in[0].dup().putScalar(1, 9), true))
                .in(normal(4)).plain();
        call("sort of rows", in -> Nd4j.sort(in[0].dup('c'), 1, true)).in(normal(150, 19)).plain();
        call("sort of columns", in -> Nd4j.sort(in[0].dup('c'), 0, false)).in(normal(6, 3, 2)).plain();
        call("radix sort", in -> Nd4j.sort(in[0].dup('c'), true)).in(uniform(-99, 99, 4200))
                .types(FLOAT, FLOAT16, INT8, INT64).plain();
        call("radix sort of rows", in -> Nd4j.sort(in[0].dup('c'), 1, false)).in(normal(2, 4133)).types(FLOAT).plain();
        call("sort of large integers", in -> Nd4j.sort(in[0].dup(), true))
                .in(longs(Long.MAX_VALUE, (1L << 53) + 1, 1L << 53, Long.MIN_VALUE, 0)).types(INT64).plain();
        // The CPU backend leaves NaN wherever its partitions happen to.
        call("sort with NaN", in -> Nd4j.sort(in[0].dup(), true)).in(values(NAN, INF, 1, -INF, NAN, -2)).types(FLOATS)
                .plain().expect(values(-INF, -2, 1, INF, NAN, NAN));

        op("top_k").in(distinct(3, 7)).ints(3).types(SIGNED);
        op("top_k").in(normal(2, 3, 9), indices(4).shape()).ints(1).flags(false);
        op("top_k").in(normal(6)).ints(1);
        op("top_k").in(distinct(2, 4500)).ints(5).types(FLOAT, INT64).plain();
        op("top_k").in(distinct(4200)).ints(200).types(FLOAT).plain();
        op("top_k").in(distinct(300)).ints(300).types(FLOAT).plain();
        // The CPU backend drops an element that equals one it has kept, and reads TopK's switch as k.
        op("top_k").in(values(1, 5, 2, 5, NAN)).ints(3).expect(values(NAN, 5, 5), positions(4, 1, 3));
        op("top_k").in(filled(7, 4500)).ints(3).types(FLOAT).plain().expect(filled(7, 3), positions(0, 1, 2));
        calls("TopK", in -> Nd4j.exec(new TopK(in[0], 2, true))).in(values(3, 9, 1, 4))
                .expect(values(9, 4), positions(1, 3));
        op("top_k").in(normal(2, 3)).ints(4).fails("cannot take 4 elements");
        op("top_k").in(normal(2, 3)).ints(0).fails("k must be positive");
        op("in_top_k").in(distinct(6, 5), indices(0, 1, 2, 3, 4, 7)).ints(3);
        op("in_top_k").in(normal(6, 5), indices(0, 1)).ints(3).fails("the targets must have shape [6]");
        op("nth_element").in(normal(3, 2, 7), indices(2).shape());
        op("nth_element").in(normal(7), indices(1).shape()).ints(1);
        op("nth_element").in(normal(7), indices(7).shape()).fails("has no element 7");

        op("unique").in(integers(0, 9, 20)).types(FLOAT, INT32, INT64);
        op("unique_with_counts").in(integers(-4, 4, 20)).types(DOUBLE, INT32);
        op("unique").in(values(3)).plain();
        op("listdiff").in(values(4, 1, 2, 4, 7, 1), values(1, 9, 7)).types(FLOAT, INT64);
        op("unique_with_counts").in(integers(-700, 700, 2500)).types(FLOAT, INT64).plain();
        // The two zeros are equal, and a NaN equals nothing.
        op("unique").in(values(0.0, NAN, 2, -0.0, NAN, 2)).plain()
                .expect(values(0, NAN, 2, NAN), positions(0, 1, 2, 0, 3, 2));
        op("listdiff").in(integers(0, 900, 1100), integers(0, 900, 300)).types(INT32).plain();
        op("listdiff").in(integers(0, 900, 300), integers(0, 900, 1100)).types(INT32).plain();
        op("listdiff").in(values(NAN, 1, 2), values(2, NAN, 5, 5)).plain().expect(values(NAN, 1), positions(0, 1));
        op("listdiff").in(normal(2, 2), normal(2)).fails("must have rank 1");
    }

    private static Input positions(long... values) {
        return longs(values).as(INT64);
    }
}
