package nd4jrs.cases;

import static nd4jrs.harness.Family.TRANSFORM_ANY;
import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;
import static org.nd4j.linalg.api.buffer.DataType.UINT16;
import static org.nd4j.linalg.api.buffer.DataType.UINT64;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Layout;
import nd4jrs.harness.LegacyCase;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Ops that move elements and at most convert them. */
final class CopyCases extends Cases {
    @Override
    protected void define() {
        assign().in(integers(0, 99, 5, 7)).types(ALL);
        assign().in(scalar(3)).types(ALL);
        assign().in(normal(2, 3, 4, 5, 2, 3));
        assign().in(normal(501, 515)).types(FLOAT, DOUBLE, FLOAT16, INT8);
        assign().in(normal(25, 9217)).types(FLOAT);
        for (DataType to : ALL) {
            List<DataType> from = new ArrayList<>(ALL);
            from.removeIf(type -> type == UINT16 && to == FLOAT16);
            assign().in(integers(0, 99, 3, 5)).out(filled(0, 3, 5).as(to)).types(from).exactHalves()
                    .layouts(Layout.GAPPED);
        }
        // The CPU backend takes the bits of a UINT16 for those of a HALF.
        call("castTo FLOAT16", in -> in[0].castTo(FLOAT16)).in(values(0, 19, 40_000)).types(UINT16)
                .expect(values(0, 19, 40_000).as(FLOAT16));
        call("castTo INT32", in -> in[0].castTo(INT32)).in(values(-2.75, -0.5, 0.5, 2.75)).types(FLOATS);
        call("castTo FLOAT16", in -> in[0].castTo(FLOAT16)).in(values(1e-7, 0.1, 65_504, 1e6, -INF, NAN));
        call("castTo UINT64", in -> in[0].castTo(UINT64)).in(longs((1L << 53) + 1)).types(INT64);
        call("dup in f order", in -> in[0].dup('f')).in(normal(33, 65));
        call("permuting dup", in -> in[0].permute(1, 0, 2, 3).dup('c')).in(normal(20, 16, 24, 24)).types(FLOAT);
        call("permuting dup", in -> in[0].permute(0, 2, 3, 1).dup('c')).in(normal(3, 35, 9, 11));

        // Inputs are read as they were before the op, and lengths must match. The CPU backend does neither.
        call("assign from an overlapping view", in -> {
            INDArray x = in[0].dup();
            x.get(NDArrayIndex.interval(1, 4)).assign(x.get(NDArrayIndex.interval(0, 3)));
            return x;
        }).in(values(1, 2, 3, 4)).expect(values(1, 1, 2, 3));
        call("assign from its own transpose", in -> {
            INDArray x = in[0].dup('c');
            return x.assign(x.transpose());
        }).in(values(1, 2, 3, 4).shape(2, 2)).expect(values(1, 3, 2, 4).shape(2, 2));
        assign().in(scalar(7)).out(filled(0, 3)).expect(filled(7, 3));
        assign().in(normal(4)).out(filled(0, 2)).fails("Assign");
        assign().in(normal(2)).out(filled(0, 3)).fails("Assign");

        op("concat").in(integers(0, 9, 2, 3), integers(0, 9, 4, 3)).ints(0).types(ALL);
        op("concat").in(normal(2, 3, 4), normal(2, 1, 4), normal(2, 5, 4)).ints(1);
        op("concat").in(normal(2, 3), normal(2, 2)).ints(-1);
        op("concat").in(normal(2, 3), normal(2, 2), indices(1).shape()).flags(true);
        op("concat").in(scalar(1), scalar(2)).ints(0);
        op("concat").in(empty(0, 3), normal(2, 3)).ints(0);
        op("concat").in(normal(2, 3)).ints(0);
        op("concat").in(normal(2, 3), normal(2, 4)).ints(0).fails("concat");
        op("concat").in(normal(2, 3), normal(2, 3)).ints(2).fails("concat");

        call("pullRows", in -> Nd4j.pullRows(in[0], 1, new int[] {4, 0, 4, 2})).in(normal(5, 7)).types(FLOATS);
        call("pullRows of columns", in -> Nd4j.pullRows(in[0], 0, new int[] {6, 1})).in(normal(5, 7));
        call("tensorAlongDimension", in -> in[0].tensorAlongDimension(7, 1)).in(normal(3, 4, 5));
        call("tensorAlongDimension, copied", in -> in[0].tensorAlongDimension(2, 0, 2).dup()).in(normal(3, 4, 5));
        calls("shuffle", CopyCases::shuffled).in(distinct(21, 5), distinct(21, 2));
        calls("shuffle", CopyCases::shuffled).in(distinct(20, 2), distinct(20, 3)).types(FLOAT).plain();
    }

    private LegacyCase assign() {
        return legacy(TRANSFORM_ANY, 0, "Assign");
    }

    private static INDArray[] shuffled(INDArray[] in) {
        INDArray[] copies = {in[0].dup('c'), in[1].dup('c')};
        Nd4j.shuffle(List.of(copies), new Random(1), 1);
        return copies;
    }
}
