package nd4jrs.cases;

import static nd4jrs.harness.Family.INDEX_REDUCE;
import static nd4jrs.harness.Family.REDUCE_BOOL;
import static nd4jrs.harness.Family.REDUCE_LONG;
import static nd4jrs.harness.Family.REDUCE_SAME;
import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.UINT8;

import java.util.List;
import java.util.stream.IntStream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Arrays whose fastest axis is short or odd, so that vectors of elements cross its end. */
final class ShortAxisCases extends Cases {
    @Override
    protected void define() {
        for (int width : new int[] {2, 3, 4, 5, 8, 31, 129}) {
            call("short rows", in -> in[0].add(in[1]).mul(in[2]))
                    .in(integers(-9, 9, 3, 7, width), integers(-9, 9, width), integers(-9, 9, 7, 1))
                    .types(FLOAT, DOUBLE, FLOAT16, BFLOAT16);
        }
        for (DataType stored : List.of(BOOL, UINT8, INT16, INT32, INT64, FLOAT16, BFLOAT16, FLOAT)) {
            call("short rows of " + stored, in -> in[0].add(in[1].castTo(in[0].dataType())))
                    .in(integers(-9, 9, 9, 3), integers(0, 9, 9, 3).as(stored));
        }

        // Each thread has enough terms to read ahead, which it does only if the rows are whole vectors.
        for (int width : new int[] {31, 32}) {
            legacy(REDUCE_SAME, 0, "Sum").in(integers(0, 9, 1003, width)).along(0).types(FLOAT, INT64);
            legacy(INDEX_REDUCE, 5, "LastIndex").in(normal(1003, width)).extras(2, 1e-5, 3).along(0).types(FLOAT);
            legacy(REDUCE_LONG, 2, "MatchCondition").in(normal(width, 1000)).extras(0, 1e-5, 3).along(1).types(FLOAT);
        }
        // Two or four rows of a large matrix make whole vectors, unless some would be left over.
        for (long[] shape : new long[][] {{1050, 1002}, {1052, 1001}, {1050, 1001}}) {
            calls("totals of joined rows", in -> new INDArray[] {in[0].sum(0), in[0].max(0), in[0].mean(0),
                in[0].norm2(0), in[0].transpose().dup('f').sum(1), in[0].mul(in[0]).sum(0)})
                    .in(integers(-3, 9, shape)).types(FLOAT).plain();
        }
        legacy(REDUCE_SAME, 0, "Sum").in(integers(0, 1, 1000, 33, 35)).along(0).types(FLOAT16, INT32).plain();
        legacy(REDUCE_LONG, 0, "CountNonZero").in(integers(0, 1, 1052, 1001)).along(0).types(FLOAT).plain();
        legacy(REDUCE_BOOL, 1, "All").in(uniform(0.4999, 1, 4001, 8)).along(0).types(BOOL);
        op("sequence_mask").in(integers(0, 5, 1001)).ints(5).types(INT32);
        op("triu").in(normal(2, 170, 3)).ints(-90).types(FLOAT);

        // The CPU backend misplaces elements for the last shift.
        for (int shift : new int[] {1, 11, 120, -343}) {
            op("roll").in(rolled(0)).ints(shift).types(FLOAT).inPlace().expect(rolled(shift));
        }
        op("random_shuffle").in(distinct(2001)).types(FLOAT).plain();
        call("tiles beside a short axis", in -> in[0].dup('f').dup('c')).in(normal(431, 409, 3)).types(FLOAT).plain();
    }

    private static Input rolled(int shift) {
        return values(IntStream.range(0, 1100).mapToDouble(i -> Math.floorMod(i - shift, 1100)).toArray())
                .shape(10, 10, 11);
    }
}
