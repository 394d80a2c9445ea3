package nd4jrs.bench;

import nd4jrs.Compiled;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.NeuralNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;

/** Steps as a program takes them: the batch comes from host memory, nothing is closed, and a result is read back. */
final class Steps {
    private Steps() {}

    static <N extends Model & NeuralNetwork> Runnable training(N network, HostArray features, HostArray labels) {
        return () -> {
            network.fit(new DataSet(features.upload(), labels.upload()));
            check(network.score());
        };
    }

    /** The predictions for random features of this shape. A network that is not replayed fails the row. */
    static Runnable compiled(Compiled network, long... shape) {
        HostArray features = HostArray.uniform(shape);
        Runnable step = () -> read(network.output(features.upload()));
        step.run();
        step.run();
        if (network.refusal() != null) {
            throw new IllegalStateException(network.refusal());
        }
        return step;
    }

    /** SameDiff reports 0 for a loss that it never computed. */
    static void checkLoss(double loss) {
        if (!Double.isFinite(loss) || loss <= 0) {
            throw new IllegalStateException("the loss is " + loss);
        }
    }

    static void check(double result) {
        if (!Double.isFinite(result)) {
            throw new IllegalStateException("the result is " + result);
        }
    }

    /** Reads all of a network's output. */
    static void read(INDArray output) {
        check(output.reshape(-1).toFloatVector()[0]);
    }
}
