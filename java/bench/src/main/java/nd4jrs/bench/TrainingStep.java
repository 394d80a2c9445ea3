package nd4jrs.bench;

import java.util.Random;
import nd4jrs.examples.Models;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A training step as a program takes it: the batch comes from host memory, and the loss is read back. */
public final class TrainingStep implements Runnable {
    private final MultiLayerNetwork network;
    private final int batch;
    private final float[] features;
    private final float[] labels;

    /** Makes one batch of random pixels and labels. */
    public TrainingStep(MultiLayerNetwork network, int batch) {
        this.network = network;
        this.batch = batch;
        features = new float[batch * Models.PIXELS];
        labels = new float[batch * Models.CLASSES];
        Random random = new Random(1);
        for (int i = 0; i < features.length; i++) {
            features[i] = random.nextFloat();
        }
        for (int row = 0; row < batch; row++) {
            labels[row * Models.CLASSES + random.nextInt(Models.CLASSES)] = 1;
        }
    }

    @Override
    public void run() {
        network.fit(new DataSet(upload(features, Models.PIXELS), upload(labels, Models.CLASSES)));
        if (!Double.isFinite(network.score())) {
            throw new IllegalStateException("the loss is " + network.score());
        }
    }

    private INDArray upload(float[] values, int columns) {
        return Nd4j.create(values, new long[] {batch, columns}, DataType.FLOAT);
    }
}
