package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.updaters.AdamUpdater;
import org.nd4j.linalg.factory.Nd4j;

/** An updater's inputs are the gradient and its states, squares first. Its integer argument is the iteration. */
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

        Input signed = normal(3, 5);
        Input squares = uniform(0.1, 1, 3, 5);
        for (String name : List.of("nadam_updater", "adabelief_updater", "ada_max_updater")) {
            op(name).in(signed, squares, signed).floats(RATE_BETAS_EPSILON).ints(4).types(FLOATS).plain();
            op(name).in(signed, filled(0, 3, 5), filled(0, 3, 5)).floats(RATE_BETAS_EPSILON).plain();
        }
        op("ams_grad_updater").in(signed, squares, signed, squares).floats(RATE_BETAS_EPSILON).ints(4).inPlace();
        op("nesterovs_updater").in(signed, signed).floats(0.5, 0.9).inPlace();
        op("ada_grad_updater").in(signed, squares).floats(0.5, 1e-6).types(FLOATS).plain();
        op("rms_prop_updater").in(signed, squares).floats(0.5, 0.95, 1e-8).types(FLOATS).plain();
        op("ada_delta_updater").in(signed, squares, squares).floats(0.95, 1e-6).types(FLOATS).plain();
        op("sgd_updater").in(signed).floats(0.1).inPlace();
        op("sgd_updater").in(signed, scalar(0.25)).plain();
        op("sgd_updater").in(signed).fails("needs at least 1 floating-point");
        op("apply_sgd").in(signed, signed).floats(0.1).inPlace();
        op("apply_sgd").in(signed, signed, scalar(0.25)).plain();
        op("apply_sgd").in(signed, normal(5)).floats(0.1).fails("must have shape [3, 5]");

        // The squares are 0, too small for HALF, and too large. The CPU backend gives NaN, Infinity and 0.
        Input extremes = values(0, 0x1p-14, 2048);
        Input zeros = filled(0, 3);
        Input kept = values(0, 0x1p-24, 65504);
        op("ada_grad_updater").in(extremes, zeros).floats(0.5, 1e-8).types(FLOAT16).plain()
                .expect(values(0, 0.5, 0.5), kept);
        op("rms_prop_updater").in(extremes, zeros).floats(0.5, 0.75, 1e-8).types(FLOAT16).plain()
                .expect(values(0, 1, 1), kept);
        op("ada_max_updater").in(extremes, zeros, zeros).floats(0.5, 0.5, 0.75, 1e-8).types(FLOAT16).plain()
                .expect(values(0, 0.5, 0.5), extremes, values(0, 0x1p-15, 1024));
        // Had the first step's square rounded to zero, the second would divide its mean by epsilon alone.
        call("two steps", in -> secondStep(in[0])).in(values(0x1p-9)).types(FLOAT16).plain()
                .expect(values(0.5 * Math.sqrt(1 - 0.999 * 0.999) / (1 - 0.9 * 0.9) * 0.09 * 0x1p-9 / 0x1p-12));
    }

    /** Adam's update for a zero gradient that follows the given one. */
    private static INDArray secondStep(INDArray first) {
        INDArray squares = Nd4j.zerosLike(first);
        INDArray means = Nd4j.zerosLike(first);
        Nd4j.exec(new AdamUpdater(first.dup(), squares, means, 0.5, 0.9, 0.999, 1e-8, 0));
        return Nd4j.exec(new AdamUpdater(Nd4j.zerosLike(first), squares, means, 0.5, 0.9, 0.999, 1e-8, 1))[0];
    }

    private CustomCase adam() {
        return op("adam_updater").floats(RATE_BETAS_EPSILON);
    }
}
