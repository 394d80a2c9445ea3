package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;

/** Running sums and products. */
final class CumulativeCases extends Cases {
    @Override
    protected void define() {
        for (String name : List.of("cumsum", "cumprod")) {
            for (int switches = 0; switches < 4; switches++) {
                int exclusive = switches / 2;
                int reverse = switches % 2;
                op(name).in(normal(3, 6)).ints(exclusive, reverse, 1).types(FLOAT);
                op(name + "_bp").in(values(2, 0, 3, 0, -1, 0.5, 4, 3).shape(2, 4), normal(2, 4))
                        .ints(exclusive, reverse, 1).gradientOf(name).plain();
            }
            op(name).in(normal(3, 4)).ints(0, 0).inPlace();
            op(name).in(normal(3, 2, 4)).ints(0, 1, 0, -1).types(FLOAT);
            op(name).in(uniform(0.5, 2, 5, 3), indices(0)).ints(0, 0).types(FLOATS).plain();
            op(name + "_bp").in(normal(3, 2), indices(0), normal(3, 2)).ints(0, 0).gradientOf(name);
            // A warp for each line; one line in chunks; lines side by side, in chunks.
            op(name).in(uniform(0.99, 1.01, 3, 601)).ints(1, 0, 1).types(DOUBLE).inPlace();
            op(name).in(uniform(0.99, 1.01, 9001)).ints(0, 1, 0).types(DOUBLE).plain();
            op(name).in(uniform(0.99, 1.01, 203, 3)).ints(1, 0, 0).types(DOUBLE).plain();
        }
        op("cumsum").in(scalar(3)).ints(0, 0);
        op("cumsum").in(empty(0, 3)).ints(0, 0, 0).plain();
        // The CPU backend refuses integers.
        op("cumsum").in(values(1, 2, 3)).ints(0, 0, 0).types(INTS).plain().expect(values(1, 3, 6));
        op("cumsum").in(longs(1L << 53, 1)).ints(0, 0, 0).types(INT64).expect(longs(1L << 53, (1L << 53) + 1));
        op("cumsum").in(normal(2, 3)).ints(0, 0, 2).fails("axis 2 is out of range");
    }
}
