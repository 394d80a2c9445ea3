package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** A weighted loss takes predictions, weights and labels. Its first integer argument is the reduction mode. */
final class LossCases extends Cases {
    private static final int UNREDUCED = 0;
    private static final int SUM = 1;
    private static final int MEAN_BY_WEIGHT = 2;
    private static final int MEAN_BY_COUNT = 3;
    private static final String SOFTMAX = "softmax_cross_entropy_loss";
    private static final String SPARSE = "sparse_softmax_cross_entropy_loss_with_logits";
    private static final Input CHANCES = uniform(0.1, 0.9, 2, 3);
    private static final Input LOGITS = normal(2, 3);
    private static final Input PER_ROW = uniform(0.5, 2, 2, 1);

    @Override
    protected void define() {
        // The weights and the modes are shared, so one loss tries them all.
        for (int mode : List.of(UNREDUCED, SUM, MEAN_BY_WEIGHT, MEAN_BY_COUNT)) {
            for (Input weights : List.of(scalar(1.5), values(2, 0, 1).shape(1, 3), integers(0, 2, 2, 3), scalar(0))) {
                op("mean_sqerr_loss").in(LOGITS, weights, CHANCES).ints(mode).types(FLOAT).plain();
                op("mean_sqerr_loss_grad").in(LOGITS, weights, CHANCES).ints(mode).types(FLOAT).plain();
            }
        }
        op("mean_sqerr_loss").in(LOGITS, PER_ROW, CHANCES).ints(MEAN_BY_COUNT).types(FLOATS);
        op("mean_sqerr_loss_grad").in(LOGITS, PER_ROW, CHANCES).ints(MEAN_BY_WEIGHT).types(FLOATS);
        op("mean_sqerr_loss").in(LOGITS, scalar(1), normal(3, 2)).ints(SUM).fails("must have shape [2, 3]");
        op("mean_sqerr_loss").in(LOGITS, normal(2, 2), CHANCES).ints(SUM).fails("do not broadcast");
        op("mean_sqerr_loss_grad").in(LOGITS, scalar(1), CHANCES).ints(4).fails("but is 4");

        loss("mean_sqerr_loss", LOGITS, 0, 0);
        loss("absolute_difference_loss", LOGITS, 0, 0);
        loss("huber_loss", LOGITS, 0.75, 0);
        loss("hinge_loss", uniform(-4, 4, 2, 3), 0, 0);
        loss("log_loss", CHANCES, 1e-3, 0);
        loss("log_poisson_loss", LOGITS, 0, 0);
        loss("log_poisson_loss", LOGITS, 0, 1);
        loss("sigm_cross_entropy_loss", LOGITS, 0.25, 0);
        loss("cosine_distance_loss", LOGITS, 0, -1);
        loss("mean_pairwssqerr_loss", LOGITS, 0, 0);
        // The CPU backend gives NaN for a count of zero.
        op("log_poisson_loss").in(values(0), scalar(1), values(0)).ints(SUM, 1).expect(scalar(1)).plain();
        // It leaves a perfect match out of the count.
        op("cosine_distance_loss").in(values(1, 0, 1, 0).shape(2, 2), filled(1, 2, 1), values(1, 0, 0, 1).shape(2, 2))
                .ints(MEAN_BY_COUNT, 1).expect(scalar(0.5)).plain();
        // It pairs up all of an example's elements, but counts only those along axis 1.
        op("mean_pairwssqerr_loss").in(values(0, 0, 0, 2).shape(1, 2, 2), scalar(1), filled(0, 1, 2, 2)).ints(SUM)
                .expect(scalar(4)).plain();
        // Of a weight for each element it reads only an example's first, so it is right only if they are all alike.
        for (String name : List.of("cosine_distance_loss", "mean_pairwssqerr_loss")) {
            op(name).in(LOGITS, values(2, 2, 2, 3, 3, 3).shape(2, 3), CHANCES).ints(SUM, 1).plain();
            op(name + "_grad").in(LOGITS, uniform(0.5, 2, 2, 3), CHANCES).ints(MEAN_BY_WEIGHT, 1)
                    .gradientOf(name, 0).plain();
        }
        op("cosine_distance_loss").in(filled(0, 1, 2), values(1, 5).shape(1, 2), filled(1, 1, 2)).ints(SUM, 1)
                .expect(scalar(3)).plain();

        crossEntropies();
        op("weighted_cross_entropy_with_logits").in(CHANCES, LOGITS, scalar(2)).inPlace();
        op("weighted_cross_entropy_with_logits").in(CHANCES, LOGITS, uniform(0.5, 2, 3)).plain();
        op("weighted_cross_entropy_with_logits").in(CHANCES, LOGITS, normal(2)).fails("must have shape [3]");
        op("l2_loss").in(normal(3, 4)).types(FLOATS);
    }

    /** The loss against the CPU backend, and its three gradients against the loss. */
    private void loss(String name, Input predictions, double setting, int option) {
        op(name).in(predictions, PER_ROW, CHANCES).floats(setting).ints(UNREDUCED, option).plain();
        op(name + "_grad").in(predictions, PER_ROW, CHANCES).floats(setting).ints(MEAN_BY_WEIGHT, option)
                .gradientOf(name, 0).plain();
    }

    private void crossEntropies() {
        op(SOFTMAX).in(LOGITS, scalar(2), CHANCES).floats(0).ints(UNREDUCED);
        op(SOFTMAX).in(LOGITS, values(2, 0), CHANCES).floats(0.25).ints(MEAN_BY_COUNT).types(FLOATS).plain();
        op(SOFTMAX).in(LOGITS, PER_ROW, integers(0, 1, 2, 3).as(INT32)).floats(0).ints(SUM).plain();
        op(SOFTMAX).in(normal(2, 3, 4), normal(1, 3), uniform(0, 1, 2, 3, 4)).floats(0).ints(UNREDUCED).plain();
        op(SOFTMAX).in(normal(4), scalar(2), uniform(0, 1, 4)).floats(0).ints(UNREDUCED).plain();
        // The CPU backend spreads the smoothing over the size of axis 1, even where the classes are along another.
        op(SOFTMAX).in(filled(0, 1, 1, 2), scalar(1), values(1, 0).shape(1, 1, 2)).floats(0.5).ints(SUM)
                .expect(scalar(Math.log(2))).plain();
        op(SOFTMAX + "_grad").in(LOGITS, values(2, 0), CHANCES).floats(0.25).ints(MEAN_BY_COUNT);
        op(SOFTMAX + "_grad").in(normal(2, 2, 3), uniform(1, 2, 1, 2), uniform(0, 1, 2, 2, 3)).floats(0.25)
                .ints(MEAN_BY_WEIGHT).gradientOf(SOFTMAX, 0).plain();

        String unweighted = SOFTMAX + "_with_logits";
        op(unweighted).in(LOGITS, CHANCES);
        op(unweighted).in(normal(2, 3, 4), uniform(0, 1, 2, 3, 4)).ints(1).plain();
        op(unweighted).in(LOGITS, CHANCES).ints(2).fails("axis 2");
        op(unweighted + "_grad").in(LOGITS, CHANCES).ints(0).gradientOf(unweighted, 0).plain();

        op(SPARSE).in(indices(2, 0), LOGITS).types(FLOATS);
        op(SPARSE).in(indices(2, 0, 1, 1).shape(2, 2), normal(2, 2, 3)).plain();
        op(SPARSE).in(indices(3, 0), LOGITS).fails("index 3 is out of range");
        op(SPARSE + "_grad").in(indices(2, 0), LOGITS);
        op(SPARSE + "_grad").in(indices(0, -1), LOGITS).fails("index -1 is out of range");
        op(SPARSE + "_grad").in(indices(0), LOGITS).fails("must have shape [2]");
        // Its one output is the gradient of its second input, which `gradientOf` cannot say.
        // The slopes are differences of probabilities, so up to 1.
        call("sparse gradient by finite differences", in -> sparseSlopeError(in[0], in[1]))
                .in(indices(2, 0), LOGITS).types(DOUBLE).cancels(1).tolerance(1e-7).expect(filled(0, 2)).plain()
                .differentiates(SPARSE + "_grad");
    }

    /** Each example's slope along the logits themselves, from the gradient, less that from central differences. */
    private static INDArray sparseSlopeError(INDArray labels, INDArray logits) {
        double step = 1e-5;
        INDArray above = exec(SPARSE, labels, logits.mul(1 + step));
        INDArray below = exec(SPARSE, labels, logits.mul(1 - step));
        return exec(SPARSE + "_grad", labels, logits).mul(logits).sum(1).sub(above.sub(below).div(2 * step));
    }

    private static INDArray exec(String name, INDArray... inputs) {
        return Nd4j.exec(new DynamicCustomOp(name, inputs, null))[0];
    }
}
