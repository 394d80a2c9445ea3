package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;

/** Ops that limit values or norms, and ops that combine several arrays. */
final class ClipAndMergeCases extends Cases {
    @Override
    protected void define() {
        op("clipbyvalue").in(normal(3, 5)).floats(-0.5, 0.75).types(FLOATS).inPlace();
        op("clipbyvalue").in(normal(3, 5), scalar(-0.5), scalar(0.75));
        op("clipbyvalue").in(normal(3)).floats(2, 1).fails("the lower bound 2 must be below");
        op("clipbynorm").in(normal(3, 5)).floats(1).inPlace();
        op("clipbynorm").in(normal(6, 4)).floats(1.8).ints(1).types(FLOATS);
        op("clipbynorm").in(filled(0, 3)).floats(1).plain();
        op("clipbyavgnorm").in(normal(6, 4)).floats(0.45).ints(1).types(DOUBLE);
        // The CPU backend takes this op only in DOUBLE, and never with the limit as an input.
        op("clipbyavgnorm").in(values(3, 4), scalar(0.5)).expect(values(0.6, 0.8));
        op("clipbynorm_bp").in(normal(6, 4), normal(6, 4)).floats(1.8).ints(1).gradientOf("clipbynorm");
        op("clipbyavgnorm_bp").in(normal(6, 4), normal(6, 4)).floats(0.1).gradientOf("clipbyavgnorm");
        op("clip_by_global_norm").in(normal(3, 2), normal(4)).floats(1);
        op("clip_by_global_norm").in(normal(3, 2)).floats(100).plain();

        for (String name : List.of("mergeadd", "mergeavg", "mergemax")) {
            op(name).in(normal(3, 4), normal(3, 4), normal(3, 4)).types(FLOAT, FLOAT16);
            op(name).in(normal(3)).plain();
            op(name).in(normal(1, 3), normal(1, 1)).fails("their shapes must be equal");
            op(name + "_bp").in(normal(2, 3), normal(2, 3), normal(2, 3), normal(2, 3)).gradientOf(name);
        }
        op("mergemaxindex").in(integers(0, 3, 3, 4), integers(0, 3, 3, 4), integers(0, 3, 3, 4)).types(FLOAT, INT32);
        op("mergemaxindex").in(normal(5), normal(5)).ints(INT64.toInt()).plain();
    }
}
