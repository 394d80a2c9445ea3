package nd4jrs.cases;

import static nd4jrs.harness.Input.uniform;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Random;
import java.util.function.BiFunction;
import nd4jrs.examples.Models;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Scores, step by step, from the same weights and batches. Training amplifies rounding, hence the tolerances. */
final class TrainingCases extends Cases {
    private static final int BATCH = 16;

    @Override
    protected void define() {
        training("LeNet", Models::lenet, 3).types(FLOAT).tolerance(FLOAT, 1e-5);
        training("LeNet", Models::lenet, 20).tolerance(FLOAT, 1e-2).tolerance(DOUBLE, 1e-9);
        training("MLP", Models::mlp, 3).types(FLOAT).tolerance(FLOAT, 1e-5);
        training("MLP", Models::mlp, 20).tolerance(FLOAT, 1e-2).tolerance(DOUBLE, 1e-9);
    }

    private CallCase training(String name, BiFunction<DataType, Double, MultiLayerNetwork> model, int steps) {
        return call(name + ", " + steps + " steps", in -> scores(model.apply(in[0].dataType(), 1e-3), in[0]))
                .in(uniform(0, 1, steps, BATCH, Models.PIXELS)).plain().reaches("cublas");
    }

    private static INDArray scores(MultiLayerNetwork network, INDArray batches) {
        DataType type = batches.dataType();
        Random random = new Random(1);
        double[] weights = random.doubles(network.numParams(), -0.05, 0.05).toArray();
        network.setParams(Nd4j.createFromArray(weights).castTo(type).reshape(network.params().shape()));

        double[] scores = new double[(int) batches.size(0)];
        for (int step = 0; step < scores.length; step++) {
            double[][] labels = new double[BATCH][Models.CLASSES];
            for (double[] label : labels) {
                label[random.nextInt(Models.CLASSES)] = 1;
            }
            network.fit(new DataSet(batches.slice(step).dup(), Nd4j.createFromArray(labels).castTo(type)));
            scores[step] = network.score();
        }
        return Nd4j.createFromArray(scores).castTo(type);
    }
}
