package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.impl.nlp.CbowRound;
import org.nd4j.linalg.api.ops.impl.nlp.SkipGramRound;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Word2Vec's two ops, in the forms that deeplearning4j-nlp sends. No example draws a sample twice, and the examples of
 * a long batch share no rows, since the order of such updates is not defined.
 */
final class WordCases extends Cases {
    private static final int WORDS = 40;
    private static final double RATE = 0.25;
    private static final int[] NODES = {0, 3, 7};
    private static final byte[] CODES = {1, 0, 1};
    private static final int[][] PATHS = {{0, 3, 7}, {0, 2, -1}, {0, 3, -1}};
    private static final byte[][] TURNS = {{1, 0, 1}, {0, 1, -1}, {1, 1, -1}};
    private static final int[][] CONTEXTS = {{4, 5, 6}, {5, 9, -1}, {4, 4, 8}};
    private static final int[][] LOCKS = {{0, 1, 0}, {0, 0, -1}, {0, 0, 0}};

    @Override
    protected boolean needsJar() {
        return true;
    }

    @Override
    protected void define() {
        step("skipgram, tree", m -> new SkipGramRound(5, m.vectors, m.nodes, m.sigmoids, NODES, CODES, RATE, 1, m.none))
                .covers("skipgram");
        step("skipgram, samples", m -> sampled(m, m.none));
        step("skipgram, samples, inferring", m -> sampled(m, m.inferred));
        step("skipgram, saturated", m -> skipGrams(m, 3, PATHS, TURNS, 3), normal(WORDS, 70));
        step("skipgram, batch", m -> skipGrams(m, 3, PATHS, TURNS, 3));
        step("skipgram, long vectors", m -> skipGrams(m, 3, PATHS, TURNS, 0), uniform(-0.2, 0.2, 9, 300)).types(DOUBLE);
        step("skipgram, several blocks", m -> skipGrams(m, 19,
                IntStream.range(0, 19).mapToObj(i -> new int[] {i, i + 20}).toArray(int[][]::new), new byte[19][2], 0));
        step("skipgram, bad word", m -> new SkipGramRound(WORDS, m.vectors, m.nodes, m.sigmoids, NODES, CODES, RATE, 1,
                m.none)).fails("40 is out of range");
        step("skipgram, few codes", m -> new SkipGramRound(5, m.vectors, m.nodes, m.sigmoids, NODES, new byte[2], RATE,
                1, m.none)).fails("3 tree nodes for 2 codes");

        step("cbow, tree", m -> new CbowRound(2, CONTEXTS[0], LOCKS[0], m.vectors, m.nodes, m.sigmoids, NODES, CODES,
                RATE, 1, m.none, 0)).covers("cbow");
        step("cbow, tree, inferring", m -> new CbowRound(2, CONTEXTS[0], LOCKS[0], m.vectors, m.nodes, m.sigmoids,
                NODES, CODES, RATE, 1, m.inferred, 0));
        step("cbow, samples", m -> new CbowRound(2, CONTEXTS[2], LOCKS[2], 2, m.vectors, m.samples, m.sigmoids, m.noise,
                3, RATE, 77, m.none, 0));
        step("cbow, batch", m -> bags(m, CONTEXTS, LOCKS, PATHS, TURNS, 3, true));
        step("cbow, labels alone", m -> bags(m, new int[][] {{4, 5}, {6, 7}, {5, 7}}, new int[3][2], PATHS, TURNS, 0,
                false));
        step("cbow, bad word", m -> bags(m, new int[][] {{4, 99}}, new int[1][2], null, null, 1, true))
                .fails("99 is out of range");

        // The CPU backend refuses a batch without a tree, and takes the padding for the label. Here the hidden vector
        // is 1, and the score of word 1 is so low that its error is 1.
        Input weights = values(0, -8, 0).shape(3, 1);
        calls("cbow, padded label, samples alone", in -> train(in, m -> {
            m.noise.assign(1);
            return bags(m, new int[][] {{0, 2, -1}}, new int[1][3], null, null, 2, false);
        })).in(filled(1, 3, 1), weights, weights, filled(0, 1, 1)).types(FLOATS).plain()
                .expect(values(1, 1, -1).shape(3, 1), weights, values(0, -7.75, 0).shape(3, 1), filled(0, 1, 1));
    }

    private CallCase step(String name, Function<Model, CustomOp> op) {
        return step(name, op, uniform(-0.5, 0.5, WORDS, 5));
    }

    private CallCase step(String name, Function<Model, CustomOp> op, Input table) {
        return calls(name, in -> train(in, op)).in(table, table, table, table).types(FLOAT, DOUBLE).plain();
    }

    private static INDArray[] train(INDArray[] in, Function<Model, CustomOp> op) {
        Model model = new Model(in);
        Nd4j.exec(op.apply(model));
        return new INDArray[] {model.vectors, model.nodes, model.samples, model.inferred};
    }

    private static CustomOp sampled(Model m, INDArray inferred) {
        return new SkipGramRound(5, 2, m.vectors, m.samples, m.sigmoids, m.noise, 4, RATE, 987_654_321_987L, inferred);
    }

    private static CustomOp skipGrams(Model m, int count, int[][] paths, byte[][] turns, int samples) {
        return new SkipGramRound(ascending(2, count), ascending(1, count), m.vectors, m.nodes, m.samples, m.sigmoids,
                m.noise, samples, Nd4j.createFromArray(paths), Nd4j.createFromArray(turns), rates(count), seeds(count),
                m.none, false, 1);
    }

    /** Each context ends with one label. */
    private static CustomOp bags(
            Model m, int[][] contexts, int[][] locks, int[][] paths, byte[][] turns, int samples, boolean trainsWords) {
        int count = contexts.length;
        return new CbowRound(ascending(1, count), Nd4j.createFromArray(contexts), Nd4j.createFromArray(locks),
                ascending(1, count), m.vectors, m.nodes, m.samples, m.sigmoids, m.noise,
                paths == null ? Nd4j.empty(INT32) : Nd4j.createFromArray(paths),
                turns == null ? Nd4j.empty(INT8) : Nd4j.createFromArray(turns), samples, rates(count), seeds(count),
                m.none, Nd4j.ones(INT32, count), trainsWords, 1);
    }

    private static INDArray ascending(int first, int count) {
        return Nd4j.createFromArray(IntStream.range(first, first + count).toArray());
    }

    private static INDArray rates(int count) {
        return Nd4j.createFromArray(IntStream.rangeClosed(1, count).mapToDouble(i -> RATE / i).toArray());
    }

    private static INDArray seeds(int count) {
        return Nd4j.createFromArray(LongStream.rangeClosed(1, count).map(i -> i * 123_456_789_123L).toArray());
    }

    /** Copies of the inputs, which the ops may change, and the constant tables. */
    private static final class Model {
        final INDArray vectors;
        final INDArray nodes;
        final INDArray samples;
        final INDArray inferred;
        final INDArray sigmoids;
        final INDArray noise;
        final INDArray none;

        Model(INDArray[] in) {
            vectors = in[0].dup();
            nodes = in[1].dup();
            samples = in[2].dup();
            inferred = in[3].getRow(0, true).dup();
            double[] curve = new double[96];
            Arrays.setAll(curve, i -> 1 / (1 + Math.exp(6 - i / 8.0)));
            sigmoids = Nd4j.createFromArray(curve).castTo(vectors.dataType());
            noise = ascending(0, vectors.rows()).castTo(vectors.dataType());
            none = Nd4j.empty(vectors.dataType());
        }
    }
}
