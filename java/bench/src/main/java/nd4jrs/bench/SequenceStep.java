package nd4jrs.bench;

import java.util.stream.Stream;
import nd4jrs.examples.SequenceModels;
import nd4jrs.examples.Transformer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;

/** A training step of a sequence model: the batch comes from host memory, and the loss is read back. */
public final class SequenceStep implements Runnable {
    /** The features of a step, and the classes to choose among. */
    public static final int SYMBOLS = 77;

    private final Runnable step;

    private SequenceStep(Runnable step) {
        this.step = step;
    }

    /** Two LSTM layers. */
    public static SequenceStep lstm(int units, int batch, int time) {
        return recurrent(SequenceModels.lstm(DataType.FLOAT, SYMBOLS, units), batch, time);
    }

    static SequenceStep recurrent(MultiLayerNetwork network, int batch, int time) {
        HostArray features = HostArray.uniform(batch, SYMBOLS, time);
        return new SequenceStep(Steps.training(network, features, HostArray.oneHot(batch, SYMBOLS, time)));
    }

    /**
     * A transformer encoder in SameDiff, for several steps at a time. SameDiff reuses its intermediate arrays within
     * one call to {@code fit}, and leaves them to the garbage collector after it.
     */
    public static SequenceStep transformer(int layers, int width, int heads, int batch, int tokens, int steps) {
        SameDiff graph = new Transformer(DataType.FLOAT, width, heads, tokens).build(layers, SYMBOLS);
        HostArray features = HostArray.uniform(batch * tokens, SYMBOLS);
        HostArray labels = HostArray.oneHot(batch * tokens, SYMBOLS);
        return new SequenceStep(() -> Steps.checkLoss(Transformer.fit(
                graph, Stream.generate(() -> new DataSet(features.upload(), labels.upload())).limit(steps))));
    }

    @Override
    public void run() {
        step.run();
    }
}
