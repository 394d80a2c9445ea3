package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.function.Function;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Small seeded networks train as on the CPU backend. {@code LayerHelpersTest} repeats these without the helpers. */
final class ImageNetworkCases extends Cases {
    private static final int STEPS = 3;

    @Override
    protected void define() {
        training("residual", ImageNetworks::residual, normal(4, 3, 9, 8), normal(4, 3));
        training("U-Net, channels last", ImageNetworks::unet, normal(2, 8, 6, 2), normal(2, 8, 6, 2));
        training("other layers", ImageNetworks::others, normal(3, 2, 9, 9), normal(3, 2));
        training("dropout", ImageNetworks::dropout, normal(4, 2, 5, 5), normal(4, 2)).covers("rs_dropout");
        // Judged by the CPU backend's scores in FLOAT. Every layer's result is rounded to 11 bits.
        call("residual, scores", in -> train(ImageNetworks.residual(in[0].dataType()), in)[0])
                .in(normal(4, 3, 9, 8), normal(4, 3)).types(FLOAT16).tolerance(FLOAT16, 1e-2).plain().needsJar();
        // RoutesTest repeats this in TF32, which has the 11 bits of HALF.
        calls("wide", ImageNetworkCases::scoreAndGradients).in(normal(16, 64, 16, 16), normal(16, 3)).types(FLOAT)
                .tolerance(FLOAT, "1".equals(System.getenv("ND4J_RS_TF32")) ? 1e-2 : 1e-4).plain();
    }

    private CallCase training(String name, Function<DataType, GraphBuilder> network, Input features, Input labels) {
        call(name + ", scores", in -> train(network.apply(in[0].dataType()), in)[0]).in(features, labels)
                .types(FLOAT).plain();
        // Unlike a score, a single gradient or prediction may be a small difference of large terms.
        return calls(name, in -> train(network.apply(in[0].dataType()), in)).in(features, labels)
                .tolerance(DOUBLE, 1e-9).tolerance(FLOAT, 1e-4).plain();
    }

    private static ComputationGraph differentiated(GraphBuilder layers, INDArray[] batch) {
        ComputationGraph network = new ComputationGraph(layers.build());
        network.init();
        network.setInputs(batch[0].dup());
        network.setLabels(batch[1].dup());
        network.computeGradientAndScore();
        return network;
    }

    private static INDArray[] scoreAndGradients(INDArray[] batch) {
        ComputationGraph network = differentiated(ImageNetworks.wide(FLOAT), batch);
        return new INDArray[] {Nd4j.scalar(FLOAT, network.score()), network.getFlattenedGradients()};
    }

    /** The scores, the first step's gradients, and the predictions at the end, which use the running statistics. */
    private static INDArray[] train(GraphBuilder layers, INDArray[] batch) {
        ComputationGraph network = differentiated(layers, batch);
        INDArray gradients = network.getFlattenedGradients().dup();
        double[] scores = new double[STEPS];
        for (int step = 0; step < STEPS; step++) {
            network.fit(new INDArray[] {batch[0].dup()}, new INDArray[] {batch[1].dup()});
            scores[step] = network.score();
        }
        INDArray predictions = network.outputSingle(batch[0].dup());
        return new INDArray[] {Nd4j.createFromArray(scores).castTo(batch[0].dataType()), gradients, predictions};
    }
}
