package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.List;
import java.util.stream.Stream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

final class SpecialFunctionCases extends Cases {
    private static final double EULER = 0.5772156649015329;
    private static final double APERY = 1.2020569031595942;
    private static final double PI_SQUARED = Math.PI * Math.PI;

    @Override
    protected void define() {
        // The CPU backend's series stop short of double precision, so closed forms judge DOUBLE.
        op("Log1p").in(uniform(-0.9, 3, 2, 5)).types(FLOATS).inPlace();
        op("lgamma").in(uniform(0.1, 30, 2, 5)).types(FLOAT, FLOAT16).inPlace();
        op("lgamma").in(values(0.5, 5, -0.5, 0))
                .expect(values(Math.log(Math.PI) / 2, Math.log(24), Math.log(4 * Math.PI) / 2, INF));

        op("digamma").in(uniform(0.1, 30, 2, 5)).types(FLOAT, FLOAT16);
        double atHalf = -EULER - 2 * Math.log(2);
        op("digamma").in(values(1, 0.5, 0.25, -0.75, -2, NAN, 1e20)).expect(values(-EULER, atHalf,
                atHalf - Math.log(2) - Math.PI / 2, atHalf - Math.log(2) - Math.PI / 2 + 4.0 / 3, INF, NAN,
                Math.log(1e20)));

        op("polygamma").in(integers(0, 5, 2, 5), uniform(0.3, 9, 2, 5)).types(FLOAT);
        op("polygamma").in(values(1, 2, 3, 0, 1.5), values(0.5, 1, 1, 1, 1))
                .expect(values(PI_SQUARED / 2, -2 * APERY, PI_SQUARED * PI_SQUARED / 15, -EULER, NAN));
        op("polygamma").in(values(-1), values(1)).fails("every element of n must be at least 0, but one is -1");

        op("zeta").in(uniform(1.1, 9, 2, 5), uniform(0.3, 30, 2, 5)).types(FLOAT);
        op("zeta").in(values(2, 3, 2, 500, 2), values(1, 1, 0.5, 1, 1e9))
                .expect(values(PI_SQUARED / 6, APERY, PI_SQUARED / 2, 1, 1e-9 + 0.5e-18));
        op("zeta").in(values(2, 1), values(1, 1)).fails("every element of x must be above 1, but one is 1");
        op("zeta").in(values(2, 2), values(1)).fails("q must have shape [2]");

        op("betainc").in(uniform(0.3, 3, 2, 5), uniform(0.3, 3, 2, 5), uniform(0, 1, 2, 5)).types(FLOAT);
        op("betainc").in(values(3, 1, 0.5, 1000, 2, 2), values(1, 2, 0.5, 1000, 3, 3),
                values(0.5, 0.75, 0.25, 0.5, 0, 1))
                .expect(values(0.125, 0.9375, 1.0 / 3, 0.5, 0, 1));
        op("betainc").in(uniform(0.1, 12, 200), uniform(0.1, 12, 200), uniform(0, 1, 200)).types(FLOAT).plain();
        // With whole parameters it is a binomial tail: here, at least 55 successes in 104 trials.
        call("betainc of large parameters", in -> Nd4j.exec(new DynamicCustomOp("betainc", in, null))[0])
                .in(values(55, 55), values(50, 50), values(0.5, 0.6))
                .expect(values(0.3120717579223395, 0.942185375950798)).plain();
        op("betainc").in(values(-1), values(1), values(0)).fails("every element of a must be positive");
        op("betainc").in(empty(0, 2), empty(0, 2), empty(0, 2)).expect(empty(0, 2)).plain();
        op("betainc").in(values(1), values(1), values(2)).fails("every element of x must be from 0 to 1");

        // FLOAT has shorter series of its own.
        besideDouble("zeta", uniform(1.001, 20, 400), uniform(0.05, 40, 400));
        besideDouble("polygamma", integers(1, 9, 400), uniform(0.05, 40, 400));
        besideDouble("betainc", uniform(0.01, 9, 400), uniform(0.01, 9, 400), uniform(0.001, 1, 400));
        for (String name : List.of("igamma", "igammac")) {
            besideDouble(name, uniform(0.001, 2, 400), uniform(0.001, 4, 400));
            besideDouble(name, uniform(20, 70, 400), uniform(20, 70, 400));
        }

        op("moments").in(normal(3, 4, 5)).ints(0, 2).types(FLOATS);
        op("moments").in(normal(3, 4), indices(-1)).flags(true);
        op("moments").in(normal(3, 4)).plain();
        op("moments").in(normal(3, 4)).ints(2).fails("axis 2 is out of range");
        op("sufficient_statistics").in(normal(3, 4, 5), indices(0, -1));
        op("sufficient_statistics").in(normal(3, 4), indices(1)).floats(0.5).plain();
    }

    private void besideDouble(String name, Input... inputs) {
        call(name + " in FLOAT over DOUBLE", in -> {
            INDArray[] wide = Stream.of(in).map(array -> array.castTo(DOUBLE)).toArray(INDArray[]::new);
            INDArray narrow = Nd4j.exec(new DynamicCustomOp(name, in, null))[0];
            return narrow.castTo(DOUBLE).div(Nd4j.exec(new DynamicCustomOp(name, wide, null))[0]).castTo(FLOAT);
        }).in(inputs).types(FLOAT).plain().expect(filled(1, 400));
    }
}
