package nd4jrs.bench;

import java.util.Random;
import nd4jrs.examples.ResNet;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Images come from host memory, and results are read back. {@code bench/torch_resnet.py} has the twins. */
public final class ResNetSteps {
    private static final int SIDE = 224;
    private static final int CLASSES = 1000;

    private ResNetSteps() {}

    /** A step of ResNet50 on a batch of 32. */
    static Runnable training() {
        return training(resNet50(), 32, SIDE, CLASSES);
    }

    /** A step on one batch of random pixels and labels. */
    public static Runnable training(ComputationGraph network, int batch, int side, int classes) {
        float[] pixels = pixels(batch, side);
        float[] labels = new float[batch * classes];
        Random random = new Random(1);
        for (int row = 0; row < batch; row++) {
            labels[row * classes + random.nextInt(classes)] = 1;
        }
        return () -> {
            // Closed, as PyTorch frees its batch. The garbage collector would let gigabytes of them pile up.
            try (INDArray images = upload(pixels, batch, ResNet.CHANNELS, side, side)) {
                network.fit(new DataSet(images, upload(labels, batch, classes)));
            }
            checkFinite(network.score());
        };
    }

    /** ResNet50's predictions for one image. */
    static Runnable inference() {
        return inference(resNet50(), SIDE);
    }

    /** The predictions for one image of random pixels. */
    public static Runnable inference(ComputationGraph network, int side) {
        float[] pixels = pixels(1, side);
        return () -> checkFinite(network.outputSingle(upload(pixels, 1, ResNet.CHANNELS, side, side)).getFloat(0));
    }

    private static ComputationGraph resNet50() {
        return new ResNet(new int[] {3, 4, 6, 3}, 64, SIDE, CLASSES).build();
    }

    private static float[] pixels(int batch, int side) {
        float[] pixels = new float[batch * ResNet.CHANNELS * side * side];
        Random random = new Random(2);
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = random.nextFloat();
        }
        return pixels;
    }

    private static INDArray upload(float[] values, long... shape) {
        return Nd4j.create(values, shape, DataType.FLOAT);
    }

    private static void checkFinite(double result) {
        if (!Double.isFinite(result)) {
            throw new IllegalStateException("the network gave " + result);
        }
    }
}
