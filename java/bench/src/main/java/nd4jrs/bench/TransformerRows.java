package nd4jrs.bench;

import static java.util.Map.entry;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import nd4jrs.examples.Transformer;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** Transformer encoders in SameDiff. {@code bench/torch_transformers.py} has the twins. */
final class TransformerRows {
    private static final int LAYERS = Size.of(4, 1);
    private static final int WIDTH = Size.of(512, 16);
    private static final int HEADS = 8;
    private static final int FEATURES = 128;
    private static final int CLASSES = 10;
    private static final String INPUT = "input";
    private static final String LABELS = "labels";
    private static final String LOSS = "loss";

    static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            entry("transformer_ops", TransformerRows::fromPrimitives),
            entry("transformer_attention", TransformerRows::withAttentionOp),
            // The same programs. Their JVMs are started with ND4J_RS_COMPILE=1.
            entry("transformer_ops_compiled", TransformerRows::fromPrimitives),
            entry("transformer_attention_compiled", TransformerRows::withAttentionOp),
            entry("bert", TransformerRows::bert),
            entry("transformer",
                    () -> SequenceStep.transformer(LAYERS, WIDTH, HEADS, Size.of(32, 2), Size.of(128, 4), 10)));

    private final SameDiff graph = SameDiff.create();
    private final int width;
    private final int heads;
    private final int tokens;

    /** Between layers, a row is one token of one sequence. */
    private TransformerRows(int width, int heads, int tokens) {
        this.width = width;
        this.heads = heads;
        this.tokens = tokens;
    }

    private static Runnable fromPrimitives() {
        return classifier(Size.of(32, 2), Size.of(128, 4), false);
    }

    private static Runnable withAttentionOp() {
        return classifier(Size.of(4, 2), Size.of(1024, 4), true);
    }

    private static Runnable classifier(int batch, int tokens, boolean hasAttentionOp) {
        SameDiff graph = new TransformerRows(WIDTH, HEADS, tokens).buildClassifier(hasAttentionOp);
        HostArray features = HostArray.uniform(batch, tokens, FEATURES);
        HostArray labels = HostArray.oneHot(batch, CLASSES);
        return () -> Steps.checkLoss(
                Transformer.fit(graph, Stream.of(new DataSet(features.upload(), labels.upload()))));
    }

    private SameDiff buildClassifier(boolean hasAttentionOp) {
        UnaryOperator<SDVariable> attention = hasAttentionOp ? this::attentionOp : this::attention;
        SDVariable x = graph.placeHolder(INPUT, FLOAT, -1, tokens, FEATURES).reshape(-1, FEATURES);
        x = dense(x, FEATURES, width);
        for (int layer = 0; layer < LAYERS; layer++) {
            x = encoderLayer(x, attention, hidden -> graph.nn.relu(hidden, 0), this::layerNormOp);
        }
        SDVariable logits = dense(x.reshape(-1, tokens, width).mean(1), width, CLASSES);
        graph.loss.softmaxCrossEntropy(LOSS, graph.placeHolder(LABELS, FLOAT, -1, CLASSES), logits, null);
        // No gradient needs the loss itself, so training skips it and reports 0 unless it is named for evaluation.
        graph.setTrainingConfig(TrainingConfig.builder().updater(new Adam(1e-4)).trainEvaluation(LOSS, 0)
                .dataSetFeatureMapping(INPUT).dataSetLabelMapping(LABELS).build());
        return graph;
    }

    /** As an imported graph has it: every layer norm and GELU is several ops. */
    private static Runnable bert() {
        int words = Size.of(30_522, 50);
        TransformerRows model = new TransformerRows(Size.of(768, 24), 12, Size.of(128, 4));
        String output = model.buildBert(words).name();
        HostArray text = HostArray.indices(words, model.tokens);
        return () -> Steps.read(model.graph.outputSingle(Map.of(INPUT, text.upload().castTo(INT32)), output));
    }

    private SDVariable buildBert(int words) {
        SDVariable x = graph.gather(weights(words, width), graph.placeHolder(INPUT, INT32, tokens), 0);
        x = layerNorm(x.add(weights(tokens, width)));
        for (int layer = 0; layer < Size.of(12, 1); layer++) {
            x = encoderLayer(x, this::attention, this::gelu, this::layerNorm);
        }
        return x;
    }

    private SDVariable encoderLayer(SDVariable x, UnaryOperator<SDVariable> attention,
            UnaryOperator<SDVariable> activation, UnaryOperator<SDVariable> normalise) {
        SDVariable attended = normalise.apply(x.add(attention.apply(x)));
        SDVariable hidden = activation.apply(dense(attended, width, 4 * width));
        return normalise.apply(attended.add(dense(hidden, 4 * width, width)));
    }

    private SDVariable attention(SDVariable x) {
        SDVariable scores = graph.mmul(byHead(x), byHead(x), false, true, false).mul(1 / Math.sqrt(width / heads));
        SDVariable attended = graph.mmul(graph.nn.softmax(scores, 3), byHead(x));
        return dense(attended.permute(0, 2, 1, 3).reshape(-1, width), width, width);
    }

    /** Queries, keys or values, as {@code [batch, heads, tokens, size]}. */
    private SDVariable byHead(SDVariable x) {
        return dense(x, width, width).reshape(-1, tokens, heads, width / heads).permute(0, 2, 1, 3);
    }

    private SDVariable attentionOp(SDVariable x) {
        SDVariable sequences = x.reshape(-1, tokens, width).permute(0, 2, 1);
        Supplier<SDVariable> projection = () -> weights(heads, width / heads, width);
        SDVariable attended = graph.nn.multiHeadDotProductAttention(sequences, sequences, sequences,
                projection.get(), projection.get(), projection.get(), weights(width, width), null, true);
        return attended.permute(0, 2, 1).reshape(-1, width);
    }

    private SDVariable layerNormOp(SDVariable x) {
        return graph.nn.layerNorm(x, filled(1, width), filled(0, width), false, 1);
    }

    private SDVariable layerNorm(SDVariable x) {
        SDVariable centred = x.sub(x.mean(true, 1));
        SDVariable variance = centred.mul(centred).mean(true, 1);
        return centred.div(graph.math.sqrt(variance.add(1e-12))).mul(filled(1, width)).add(filled(0, width));
    }

    private SDVariable gelu(SDVariable x) {
        return x.mul(0.5).mul(graph.math.erf(x.div(Math.sqrt(2))).add(1));
    }

    private SDVariable dense(SDVariable x, int from, int to) {
        return x.mmul(weights(from, to)).add(filled(0, to));
    }

    private SDVariable weights(long... shape) {
        return graph.var(Nd4j.randn(FLOAT, shape).muli(0.02));
    }

    private SDVariable filled(double value, long length) {
        return graph.var(Nd4j.valueArrayOf(new long[] {length}, value, FLOAT));
    }
}
