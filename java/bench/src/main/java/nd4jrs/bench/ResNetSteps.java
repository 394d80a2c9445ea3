package nd4jrs.bench;

import nd4jrs.examples.ResNet;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;

/** Steps of a {@link ResNet}. Images come from host memory, and results are read back. */
public final class ResNetSteps {
    private ResNetSteps() {}

    /** A step on one batch of random pixels and labels, in a program that closes its batches. */
    public static Runnable training(ComputationGraph network, int batch, int side, int classes) {
        HostArray pixels = HostArray.uniform(batch, ResNet.CHANNELS, side, side);
        HostArray labels = HostArray.oneHot(batch, classes);
        return () -> {
            try (INDArray images = pixels.upload()) {
                network.fit(new DataSet(images, labels.upload()));
            }
            Steps.check(network.score());
        };
    }

    /** The predictions for one image of random pixels. */
    public static Runnable inference(ComputationGraph network, int side) {
        HostArray pixels = HostArray.uniform(1, ResNet.CHANNELS, side, side);
        return () -> Steps.read(network.outputSingle(pixels.upload()));
    }
}
