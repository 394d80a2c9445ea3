package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The loss takes labels, log probabilities, the lengths of each, and the blank's index. */
final class CtcCases extends Cases {
    private static final Input LABELS = indices(1, 2, 2, 3, 1, 0, 2, 0, 0).shape(3, 3);
    private static final Input LABEL_COUNTS = indices(3, 2, 1);
    private static final Input SCORES = uniform(-3, -0.5, 3, 6, 4);
    private static final double LOG_HALF = Math.log(0.5);

    @Override
    protected void define() {
        op("ctc_loss").in(LABELS, SCORES, LABEL_COUNTS, indices(6, 4, 1)).ints(0).types(FLOAT, DOUBLE, FLOAT16);
        op("ctc_loss_grad").in(LABELS, SCORES, LABEL_COUNTS, indices(6, 6, 6)).ints(0);
        // More states than a block has threads.
        op("ctc_loss").in(integers(1, 8, 1, 260).as(INT32), uniform(-3, -0.5, 1, 330, 9), indices(260), indices(330))
                .ints(0).types(DOUBLE).plain();
        // More states than a warp has threads, and each class many times.
        op("ctc_loss_grad").in(integers(1, 4, 2, 20).as(INT32), uniform(-3, -0.5, 2, 40, 5), indices(20, 17),
                indices(40, 40)).ints(0).types(DOUBLE).plain();
        // More examples than share a block.
        op("ctc_loss_grad").in(integers(1, 3, 35, 3).as(INT32), uniform(-3, -0.5, 35, 6, 4), filled(3, 35).as(INT32),
                filled(6, 35).as(INT32)).ints(0).types(DOUBLE).plain();
        // The gradients are differences of probabilities, so up to 1.
        call("ctc_loss_grad, less finite differences", CtcCases::gradientError)
                .in(LABELS, normal(3, 6, 4), LABEL_COUNTS, indices(6, 4, 2)).types(DOUBLE).cancels(1).tolerance(1e-7)
                .expect(filled(0, 3, 6, 4)).plain().differentiates("ctc_loss_grad");

        // The CPU backend gives minus infinity for no labels, drops labels that cannot fit, and compares the blank's
        // index with the number of labels.
        Input even = filled(LOG_HALF, 3, 2, 2);
        op("ctc_loss").in(indices(0, 0, 0, 0, 0, 0).shape(3, 2), even, indices(0, 1, 2), indices(2, 2, 1)).ints(-1)
                .expect(values(-2 * LOG_HALF, -Math.log(0.75), INF));
        op("ctc_loss_grad").in(indices(0, 0, 0, 0, 0, 0).shape(3, 2), even, indices(0, 1, 2), indices(2, 1, 2)).ints(1)
                .expect(values(0.5, -0.5, 0.5, -0.5, -0.5, 0.5, 0, 0, 0, 0, 0, 0).shape(3, 2, 2));

        op("ctc_beam").in(SCORES, indices(6, 4, 2)).ints(-1, 200, 3).plain();
        op("ctc_beam").in(normal(2, 5, 3), indices(5, 3)).ints(0, 2, 2).types(FLOAT).plain();
        // The CPU backend's softmax starts from an uninitialised maximum. These frames become (1/4, 3/4) and halves.
        op("ctc_beam").in(values(3, 3 + Math.log(3), -2, -2).shape(1, 2, 2), indices(2)).ints(0, 2, 2).flags(true)
                .expect(indices(1, 0, 0, 0).shape(1, 2, 2), values(Math.log(0.875), 3 * LOG_HALF).shape(1, 2),
                        indices(1, 0).shape(1, 2));
        op("ctc_beam").in(normal(2, 4, 3), longs(4, 9).as(INT64)).plain();
        op("ctc_beam").in(filled(LOG_HALF, 1, 2, 2), indices(2)).ints(0, 2, 2)
                .expect(indices(1, 0, 0, 0).shape(1, 2, 2), values(Math.log(0.75), 2 * LOG_HALF).shape(1, 2),
                        indices(1, 0).shape(1, 2));
        // With fewer sequences than were asked for, the CPU backend returns none at all.
        op("ctc_beam").in(filled(LOG_HALF, 1, 1, 2), indices(0)).ints(0, 2, 2)
                .expect(indices(0, 0).shape(1, 2, 1), values(0, -INF).shape(1, 2), indices(0, 0).shape(1, 2));

        op("ctc_loss").in(LABELS, SCORES, LABEL_COUNTS, indices(6, 6, 6)).ints(4).fails("blank index 4");
        op("ctc_loss").in(LABELS, normal(3, 6, 3), LABEL_COUNTS, indices(6, 6, 6)).ints(0).fails("label 3");
        op("ctc_loss_grad").in(LABELS, SCORES, indices(1), indices(6, 6, 6)).ints(0).fails("must have shape [3]");
        op("ctc_beam").in(SCORES, indices(6, 6, 6)).ints(0, 2, 3).fails("the width 2, but is 3");
    }

    /** The op's result is the gradient of the logits from before their log-softmax. */
    private static INDArray gradientError(INDArray[] in) {
        double step = 1e-5;
        double[] logits = in[1].ravel().toDoubleVector();
        double[] slopes = new double[logits.length];
        for (int i = 0; i < logits.length; i++) {
            for (int sign : new int[] {1, -1}) {
                double[] moved = logits.clone();
                moved[i] += sign * step;
                slopes[i] += sign * run("ctc_loss", in, moved).sumNumber().doubleValue() / (2 * step);
            }
        }
        return run("ctc_loss_grad", in, logits).sub(Nd4j.createFromArray(slopes).reshape(in[1].shape()));
    }

    private static INDArray run(String name, INDArray[] in, double[] logits) {
        INDArray scores = Nd4j.createFromArray(logits).reshape(in[1].shape());
        INDArray normalised = scores.sub(Nd4j.math.log(Nd4j.math.exp(scores.dup()).sum(true, 2)));
        DynamicCustomOp op = new DynamicCustomOp(name, new INDArray[] {in[0], normalised, in[2], in[3]}, null);
        op.addIArgument(0);
        return Nd4j.exec(op)[0];
    }
}
