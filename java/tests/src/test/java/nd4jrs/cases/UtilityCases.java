package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Stream;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ndarray.INDArrayStatistics;
import org.nd4j.linalg.factory.Nd4j;

/** What ND4J asks of the native library besides ops. */
final class UtilityCases extends Cases {
    @Override
    protected void define() {
        for (char order : new char[] {'c', 'f'}) {
            calls("average, in order " + order, in -> averaged(copies(in, order)))
                    .in(normal(3, 5), normal(3, 5), normal(3, 5)).types(FLOATS).plain();
        }
        calls("average on the host", in -> withoutPeerAccess(() -> averaged(copies(in, 'c'))))
                .in(normal(3, 5), normal(3, 5), normal(3, 5)).plain();
        calls("average with no target", in -> {
            INDArray[] arrays = copies(in, 'c');
            arrays[1].putScalar(2, 100);
            Nd4j.averageAndPropagate(null, Arrays.asList(arrays));
            return arrays;
        }).in(normal(7), normal(7)).plain();
        // The CPU backend truncates each array's share.
        call("average", in -> Nd4j.averageAndPropagate(copies(in, 'c'))).in(values(1, 3), values(1, 5))
                .types(SIGNED_INTS).plain().expect(values(1, 4));
        call("accumulate", in -> Nd4j.accumulate(in[0].dup(), Arrays.copyOfRange(in, 1, 4)))
                .in(integers(0, 9, 3, 5), integers(0, 9, 3, 5), integers(0, 9, 3, 5), integers(0, 9, 3, 5))
                .types(NUMBERS).plain();

        calls("tear", in -> Nd4j.tear(in[0], 1)).in(normal(3, 5)).types(FLOAT);
        calls("tear", in -> Nd4j.tear(in[0], 2, 0)).in(normal(2, 3, 4)).types(FLOAT);
        call("specialConcat", in -> Nd4j.specialConcat(0, in)).in(normal(2, 3), normal(1, 3), normal(4, 3));
        call("specialConcat", in -> Nd4j.specialConcat(1, in)).in(normal(2, 3, 2), normal(2, 1, 2)).types(FLOAT, INT32);

        call("inspectArray", UtilityCases::statistics).in(values(-3, 0, 1, 2, 2, 9).shape(2, 3)).types(SIGNED)
                .tolerance(1e-6);
        // The CPU backend counts NaN as zero, and gives a lone value as its own deviation.
        call("inspectArray", UtilityCases::statistics).in(values(NAN, INF, -INF, 1e-6))
                .expect(values(NAN, NAN, NAN, NAN, 1, 2, 1, 2, 1).as(DOUBLE));
        call("inspectArray", UtilityCases::statistics).in(scalar(3))
                .expect(values(3, 3, 3, 0, 0, 1, 0, 0, 0).as(DOUBLE));
    }

    private static INDArray[] copies(INDArray[] arrays, char order) {
        return Stream.of(arrays).map(array -> array.dup(order)).toArray(INDArray[]::new);
    }

    /** The mean, and then the arrays, which it replaces. */
    private static INDArray[] averaged(INDArray[] arrays) {
        return Stream.concat(Stream.of(Nd4j.averageAndPropagate(arrays)), Stream.of(arrays)).toArray(INDArray[]::new);
    }

    private static INDArray[] withoutPeerAccess(Supplier<INDArray[]> body) {
        Nd4j.getAffinityManager().allowCrossDeviceAccess(false);
        try {
            return body.get();
        } finally {
            Nd4j.getAffinityManager().allowCrossDeviceAccess(true);
        }
    }

    private static INDArray statistics(INDArray[] in) {
        INDArrayStatistics of = Nd4j.getExecutioner().inspectArray(in[0]);
        return Nd4j.createFromArray(of.getMinValue(), of.getMaxValue(), of.getMeanValue(), of.getStdDevValue(),
                of.getCountZero(), of.getCountPositive(), of.getCountNegative(), of.getCountInf(), of.getCountNaN());
    }
}
