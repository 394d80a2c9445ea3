package nd4jrs.examples;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.Stream;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Loss;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/**
 * A transformer encoder in SameDiff, which predicts a symbol for every token and trains with Adam. Features and labels
 * have a row for each token of each sequence.
 */
public final class Transformer {
    public static final String INPUT = "input";
    public static final String LOGITS = "logits";
    private static final String LOSS = "loss";
    private static final String LABELS = "labels";
    private static final int EXPANSION = 4;

    private final SameDiff graph = SameDiff.create();
    private final Random random = new Random(1);
    private final DataType type;
    private final int width;
    private final int heads;
    private final int tokens;

    /** Starts a graph for sequences of {@code tokens} tokens. */
    public Transformer(DataType type, int width, int heads, int tokens) {
        this.type = type;
        this.width = width;
        this.heads = heads;
        this.tokens = tokens;
    }

    /** Draws other weights than the usual ones. */
    Transformer seeded(long seed) {
        random.setSeed(seed);
        return this;
    }

    /** Adds the layers and the loss. Call it once. */
    public SameDiff build(int layers, int symbols) {
        SDVariable x = dense(graph.placeHolder(INPUT, type, -1, symbols), symbols, width);
        for (int layer = 0; layer < layers; layer++) {
            x = normalised(x.add(attention(x)));
            SDVariable hidden = graph.nn.relu(dense(x, width, EXPANSION * width), 0);
            x = normalised(x.add(dense(hidden, EXPANSION * width, width)));
        }
        SDVariable logits = dense(x, width, symbols).rename(LOGITS);
        graph.loss.softmaxCrossEntropy(LOSS, graph.placeHolder(LABELS, type, -1, symbols), logits, null);
        // No gradient needs the loss itself, so training skips it and reports 0 unless it is named for evaluation.
        graph.setTrainingConfig(TrainingConfig.builder().updater(new Adam(1e-3)).trainEvaluation(LOSS, 0)
                .dataSetFeatureMapping(INPUT).dataSetLabelMapping(LABELS).build());
        return graph;
    }

    /** Takes a training step on each batch, and returns the loss of the last. */
    public static double fit(SameDiff graph, Stream<DataSet> batches) {
        LastLoss last = new LastLoss();
        graph.fit(new ExistingDataSetIterator(batches.iterator()), 1, last);
        return last.value;
    }

    private SDVariable attention(SDVariable x) {
        SDVariable sequences = x.reshape(-1, tokens, width).permute(0, 2, 1);
        SDVariable attended = graph.nn.multiHeadDotProductAttention(sequences, sequences, sequences,
                projection(), projection(), projection(), weights(width, width, width), null, true);
        return attended.permute(0, 2, 1).reshape(-1, width);
    }

    private SDVariable projection() {
        return weights(width, heads, width / heads, width);
    }

    private SDVariable normalised(SDVariable x) {
        return graph.nn.layerNorm(x, graph.var(Nd4j.ones(type, width)), graph.var(Nd4j.zeros(type, width)), false, 1);
    }

    private SDVariable dense(SDVariable x, int from, int to) {
        return x.mmul(weights(from, from, to)).add(graph.var(Nd4j.zeros(type, to)));
    }

    private SDVariable weights(int fanIn, long... shape) {
        double bound = 1 / Math.sqrt(fanIn);
        double[] values = random.doubles(Arrays.stream(shape).reduce(1, Math::multiplyExact), -bound, bound).toArray();
        return graph.var(Nd4j.createFromArray(values).castTo(type).reshape(shape));
    }

    /** The history that {@code fit} returns has only means, rounded to floats. */
    private static final class LastLoss extends BaseListener {
        private double value = Double.NaN;

        @Override
        public boolean isActive(Operation operation) {
            return operation == Operation.TRAINING;
        }

        @Override
        public void iterationDone(SameDiff graph, At at, MultiDataSet batch, Loss loss) {
            value = loss.totalLoss();
        }
    }
}
