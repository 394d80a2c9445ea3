package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;

/** Adam's inputs are the gradient and its second and first moments. Its integer argument is the iteration. */
final class UpdaterCases extends Cases {
    private static final double[] RATE_BETAS_EPSILON = {0.5, 0.9, 0.999, 1e-8};

    @Override
    protected void define() {
        adam().in(normal(5, 7), filled(0, 5, 7), filled(0, 5, 7)).ints(0).inPlace();
        adam().in(normal(5, 7), uniform(0.1, 1, 5, 7), normal(5, 7)).ints(12).types(FLOATS).inPlace();
        adam().in(normal(1, 100_003), uniform(0.1, 1, 1, 100_003), normal(1, 100_003)).ints(3).types(FLOAT).inPlace();
        op("adam_updater").ints(2)
                .in(normal(7), uniform(0.1, 1, 7), normal(7), scalar(0.5), scalar(0.75), scalar(0.875), scalar(1e-3));
        // In 16 bits the CPU backend loses epsilon and the squared gradient, and gives NaN and Infinity.
        adam().in(values(0, 0x1p-10), filled(0, 2), filled(0, 2)).ints(0).types(FLOAT16)
                .expect(values(0, 0.5), values(0, 0), values(0, 0.1 * 0x1p-10));
        adam().in(normal(3), normal(4), normal(3)).ints(0).fails("adam_updater");
        op("adam_updater").in(normal(3), normal(3), normal(3)).floats(0.5).fails("adam_updater");
    }

    private CustomCase adam() {
        return op("adam_updater").floats(RATE_BETAS_EPSILON);
    }
}
