package nd4jrs.bench;

import java.util.Random;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import nd4jrs.examples.SequenceModels;
import nd4jrs.examples.Transformer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A training step of a sequence model: the batch comes from host memory, and the loss is read back. */
public final class SequenceStep implements Runnable {
    /** The features of a step, and the classes to choose among. */
    public static final int SYMBOLS = 77;

    private final ToDoubleFunction<Supplier<DataSet>> fit;
    private final long[] shape;
    private final float[] features;
    private final float[] labels;

    /** The symbols are axis 1 of {@code [outer, SYMBOLS, inner]}, which is stored as {@code shape}. */
    private SequenceStep(ToDoubleFunction<Supplier<DataSet>> fit, int outer, int inner, long... shape) {
        this.fit = fit;
        this.shape = shape;
        features = new float[outer * SYMBOLS * inner];
        labels = new float[features.length];
        Random random = new Random(1);
        for (int i = 0; i < features.length; i++) {
            features[i] = random.nextFloat();
        }
        for (int step = 0; step < outer * inner; step++) {
            labels[(step / inner * SYMBOLS + random.nextInt(SYMBOLS)) * inner + step % inner] = 1;
        }
    }

    /** Two LSTM layers. */
    public static SequenceStep lstm(int units, int batch, int time) {
        MultiLayerNetwork network = SequenceModels.lstm(DataType.FLOAT, SYMBOLS, units);
        return new SequenceStep(batches -> {
            DataSet data = batches.get();
            network.fit(data);
            data.getFeatures().close();
            data.getLabels().close();
            return network.score();
        }, batch, time, batch, SYMBOLS, time);
    }

    /**
     * A transformer encoder in SameDiff, for several steps at a time. SameDiff reuses its intermediate arrays within
     * one call to {@code fit}, and leaves them to the garbage collector after it.
     */
    public static SequenceStep transformer(int layers, int width, int heads, int batch, int tokens, int steps) {
        SameDiff graph = new Transformer(DataType.FLOAT, width, heads, tokens).build(layers, SYMBOLS);
        return new SequenceStep(batches -> Transformer.fit(graph, Stream.generate(batches).limit(steps)),
                batch * tokens, 1, batch * tokens, SYMBOLS);
    }

    @Override
    public void run() {
        double loss = fit.applyAsDouble(() -> new DataSet(upload(features), upload(labels)));
        if (!Double.isFinite(loss) || loss <= 0) {
            throw new IllegalStateException("the loss is " + loss);
        }
    }

    private INDArray upload(float[] values) {
        return Nd4j.create(values, shape, DataType.FLOAT);
    }
}
