package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterUpdate.UpdateOp;
import org.nd4j.linalg.factory.Nd4j;

/** Ops that read or write by index. The first flag makes the CPU backend apply updates in order. */
final class GatherScatterCases extends Cases {
    @Override
    protected void define() {
        op("gather").in(integers(0, 99, 5, 6), indices(4, 0, 4)).types(NUMBERS).plain();
        op("gather").in(normal(3, 5, 2), indices(4, 0, 1, 1).shape(2, 2)).ints(1);
        op("gather").in(normal(3, 5), indices(2).shape(), indices(-1).shape()).types(FLOAT);
        op("gather").in(normal(3, 5)).ints(1, 4, 2).plain();
        op("gather").in(normal(3, 5)).ints(0, 2).plain();
        op("gather").in(normal(3, 5), values(2, 0)).plain();
        op("gather").in(normal(3, 5), empty(0).as(INT32)).plain();
        op("gather").in(normal(3, 2), indices(3)).fails("index 3 is out of range");
        op("gather_nd").in(normal(3, 4, 5), indices(2, 3, 0, 1, 2, 0).shape(3, 2));
        op("gather_nd").in(normal(3, 4), indices(2, 3)).plain();
        op("gather_nd").in(normal(3, 2), indices(1, -5).shape(1, 2)).fails("index -5 is out of range");
        op("gather_nd").in(normal(3, 2), indices(1, 1, 1)).fails("must hold a position");

        for (String kind : List.of("upd", "add", "sub", "mul", "div", "min", "max")) {
            String name = "scatter_" + kind;
            op(name).in(normal(4, 6), indices(3, 0, 3, 1, 3), uniform(1, 2, 5, 6)).flags(true).types(FLOAT).inPlace();
            op(name).in(integers(50, 99, 4), indices(3, 0, 3), integers(1, 3, 3)).flags(true).types(INT64).plain();
            // Long runs of one index.
            op(name).in(normal(3, 5), integers(0, 1, 300).as(INT32), uniform(0.9, 1.1, 300, 5)).flags(true)
                    .types(DOUBLE);
        }
        op("scatter_add").in(normal(4, 2, 3), indices(3, 0, 3, 1).shape(2, 2), normal(2, 2, 2, 3)).flags(true)
                .types(FLOATS);
        op("scatter_add").in(normal(4, 3), indices(2).shape(), normal(3)).plain();
        op("scatter_add").in(normal(4, 3), indices(2, 1).shape(1, 2), normal(2, 3)).plain();
        op("scatter_add").in(normal(4, 3), empty(0).as(INT32), empty(0, 3)).plain();
        op("scatter_add").in(normal(3), integers(0, 2, 4500).as(INT64), normal(4500)).flags(true).types(DOUBLE).plain();
        op("scatter_upd").in(normal(700), integers(0, 699, 4500).as(INT32), normal(4500)).types(FLOAT).plain();
        op("scatter_upd").in(normal(300, 2), integers(0, 3, 2100).as(INT64), normal(2100, 2)).flags(true).types(FLOAT)
                .plain();
        // The product of these divisors is too large for a FLOAT.
        op("scatter_div").in(values(0x1p127), filled(0, 256).as(INT32), filled(1.5, 256)).flags(true).types(FLOAT)
                .plain();
        // These are too large for a DOUBLE, and too small.
        op("scatter_div").in(values(1e300), filled(0, 256).as(INT32), filled(20, 256)).flags(true).types(DOUBLE)
                .plain();
        op("scatter_div").in(values(0), filled(0, 4096).as(INT32), filled(0.01, 4096)).flags(true).plain();
        op("scatter_add").in(normal(3, 2), indices(3), normal(1, 2)).fails("index 3 is out of range");
        op("scatter_add").in(normal(3, 2), indices(1), normal(1, 3)).fails("the updates must have shape [1, 2]");
        for (String name : List.of("gather", "scatter_add")) {
            call(name + " at an index that only the GPU knows", in -> Nd4j.exec(new DynamicCustomOp(name,
                    name.equals("gather") ? new INDArray[] {in[0], in[1].mul(1000)}
                            : new INDArray[] {in[0], in[1].mul(1000), in[0]}, null))[0])
                    .in(normal(2, 3), indices(0, 1_000_000)).fails("index 1000000000 is out of range");
        }

        for (String kind : List.of("update", "add", "sub")) {
            op("scatter_nd_" + kind).in(normal(3, 4, 2), indices(2, 3, 0, 1, 2, 3).shape(3, 2), normal(3, 2))
                    .flags(true).types(FLOAT).inPlace();
        }
        op("scatter_nd").in(indices(2, 3, 0, 1, 2, 3).shape(3, 2), normal(3), indices(3, 4)).flags(true);
        op("scatter_nd_add").in(normal(3, 2), indices(-5).shape(1, 1), normal(1, 2)).fails("index -5 is out of range");

        // The CPU backend changes the input rather than the output, and crashes on what Java's class sends.
        op("scatter_update").in(values(1, 2, 3, 4, 5, 6).shape(3, 2), values(10, 20, 30, 40).shape(2, 2))
                .ints(4, 1, 1, 2, 2, 0).inPlace().expect(values(29, 38, 3, 4, 5, 14).shape(3, 2));
        op("scatter_update").in(values(1, 2, 3), indices(2), values(9)).expect(values(1, 2, 9));
        op("scatter_update").in(normal(3, 2), normal(1, 2)).ints(9, 1, 1, 1, 0).fails("9 is not the code");
        for (UpdateOp kind : UpdateOp.values()) {
            call("scatterUpdate " + kind, in -> updated(kind, in, 1))
                    .in(uniform(1, 2, 4, 3), indices(3, 0, 3), uniform(1, 2, 3, 3)).types(FLOAT).plain();
        }
        call("scatterUpdate of columns", in -> updated(UpdateOp.ADD, in, 0))
                .in(normal(4, 3), longs(2, 0).as(INT64), normal(4, 2)).plain();
        call("scatterUpdate", in -> updated(UpdateOp.ADD, in, 1)).in(normal(4, 3), indices(4), normal(1, 3))
                .fails("index 4 is out of range");

        op("dynamic_partition").in(normal(5, 2), indices(1, 0, 2, 1, 0)).ints(3);
        op("dynamic_partition").in(integers(0, 9, 2, 2), indices(1, 0, 1, 1).shape(2, 2)).ints(2).types(INT32);
        op("dynamic_partition").in(normal(2), indices(1, 2)).ints(2).fails("index 2 is out of range");
        op("dynamic_partition_bp").in(normal(3, 2), indices(1, 0, 1), normal(1, 2), normal(2, 2)).ints(2)
                .gradientOf("dynamic_partition", 2);
        op("dynamic_stitch").in(indices(3, 0), indices(1, 2, 0), normal(2, 2), normal(3, 2));
        op("dynamic_stitch").in(indices(1).shape(), indices(0, 2), scalar(5), normal(2)).plain();
        op("dynamic_stitch").in(indices(1, 0), normal(3)).fails("must start with that of its indices");
    }

    /** The target is first written on the host, so that a stale copy on either side would show. */
    @SuppressWarnings("deprecation")
    private static INDArray updated(UpdateOp kind, INDArray[] in, int axis) {
        INDArray target = in[0].dup().putScalar(0, 0, 1.5);
        Nd4j.scatterUpdate(kind, target, in[1], in[2], axis);
        return target;
    }
}
