package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.examples.Device;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Attention and its gradients on every route, against plain Java in double. Errors are relative, in the 2-norm. */
final class AttentionTest {
    private static final List<String> RESULTS = List.of("output", "queries' gradient", "keys' gradient",
            "values' gradient");

    private final Random random = new Random(1);

    @ParameterizedTest
    @CsvSource({"FLOAT, FLOAT32, 1e-6", "FLOAT, TF32, 1e-3", "FLOAT, BF16, 8e-3", "HALF, FLOAT32, 1e-3",
        "BFLOAT16, FLOAT32, 8e-3", "DOUBLE, BF16, 1e-14"})
    void eachTypeAndPrecisionIsAsAccurateAsItsFactors(DataType type, Precision precision, double limit) {
        // Each token sees no later one, and the last queries do not see the first tile of keys either.
        INDArray window = Nd4j.createFromArray(IntStream.range(0, 67 * 70).mapToDouble(i -> {
            int query = i / 70;
            int key = i % 70;
            return key > query || query > 64 && key < 64 ? Double.NEGATIVE_INFINITY : key % 3;
        }).toArray()).reshape(67, 70).castTo(type);
        PrecisionTest.in(precision, () -> {
            check(operands(type, 2, 67, 70, 24, 9), window, limit);
            check(operands(type, 1, 20, 35, 70, 128), null, limit);
            return null;
        });
    }

    /** Tensor cores truncate their sums, which would add up over terms of one sign if they were given long ones. */
    @Test
    void longSumsStayAccurate() {
        INDArray[] in = operands(FLOAT, 1, 16, Device.isEmulator() ? 2048 : 32_768, 8, 8);
        check(in, null, 5e-6);
        in[2].addi(2);
        INDArray output = own("rs_attention", 0.25, null, in[0], in[1], in[2])[0];
        double error = error(reference(of(in, 0), null, 0.25)[0], output.slice(0).toDoubleMatrix());
        assertTrue(error < 2e-6, "the output is off by " + error);
    }

    @Test
    void aMaskOfPaddingServesEveryQuery() {
        INDArray padding = Nd4j.createFromArray(IntStream.range(0, 70).mapToDouble(key -> key % 5 == 3 ? -1e4 : key % 2)
                .toArray());
        check(operands(FLOAT, 1, 18, 70, 4, 3), padding.reshape(1, 70).castTo(FLOAT), 2e-6);
    }

    /** The mask hides all of the first block's keys from every other query. */
    @Test
    void aLongAxisIsSplitOverBlocks() {
        INDArray mask = Nd4j.createFromArray(IntStream.range(0, 16 * 600)
                .mapToDouble(i -> i / 600 % 2 == 0 && i % 600 < 520 ? Double.NEGATIVE_INFINITY : i % 3).toArray());
        check(operands(FLOAT, 2, 16, 600, 4, 3), mask.reshape(16, 600).castTo(FLOAT), 2e-6);
        check(operands(DataType.FLOAT16, 2, 520, 16, 4, 3), null, 1e-3);
    }

    @Test
    void headsThatAreTooWideForTheKernelsTakeProducts() {
        check(operands(FLOAT, 2, 17, 18, 4, 130), null, 2e-6);
    }

    @Test
    void theQueriesOfOneHeadCanGoInSeveralPieces() {
        assumeFalse(Device.isEmulator(), "a piece has 16 million scores");
        check(operands(DOUBLE, 1, 4200, 4100, 2, 2), Nd4j.rand(DOUBLE, 1, 4100), 1e-12);
    }

    /** The scores would take 96 GiB. Equal keys make the output the mean of the values. */
    @Test
    void manyTokensFitAndRepeatBitForBit() {
        assumeFalse(Device.isEmulator(), "it takes 10^12 multiplications");
        long[] shape = {1, 24, 16, 32_768};
        INDArray values = Nd4j.rand(FLOAT, shape);
        INDArray output = run("dot_product_attention", Nd4j.rand(FLOAT, shape), Nd4j.ones(FLOAT, shape), values)[0];
        assertTrue(output.sub(values.mean(true, 3)).amaxNumber().doubleValue() < 1e-5);

        INDArray[] inputs = {Nd4j.randn(FLOAT, shape), Nd4j.randn(FLOAT, shape), values, Nd4j.ones(FLOAT, shape)};
        INDArray[] first = run("dot_product_attention_bp", inputs);
        INDArray[] second = run("dot_product_attention_bp", inputs);
        for (int i = 0; i < first.length; i++) {
            assertArrayEquals(first[i].data().asFloat(), second[i].data().asFloat());
        }
        // Each query's weights sum to 1, and so do the values' gradients on average.
        assertTrue(first[2].mean(3).sub(1).amaxNumber().doubleValue() < 1e-5);
    }

    private static INDArray[] run(String name, INDArray... inputs) {
        return Nd4j.exec(DynamicCustomOp.builder(name).addInputs(inputs).addIntegerArguments(1, 0).build());
    }

    /** Queries, keys, values and the output's gradient. The heads of a token are neighbours in memory. */
    private INDArray[] operands(DataType type, int heads, int queries, int keys, int depth, int width) {
        int[][] sizes = {{queries, depth}, {keys, depth}, {keys, width}, {queries, width}};
        return Stream.of(sizes).map(size -> {
            double[] elements = DoubleStream.generate(random::nextGaussian).limit(heads * size[0] * size[1]).toArray();
            return Nd4j.createFromArray(elements).reshape(size[0], heads, size[1]).castTo(type).permute(1, 0, 2);
        }).toArray(INDArray[]::new);
    }

    private static void check(INDArray[] in, INDArray mask, double limit) {
        double scale = 1 / Math.sqrt(in[0].size(2));
        INDArray[] forward = own("rs_attention", scale, mask, in[0], in[1], in[2]);
        INDArray[] backward = own("rs_attention_bp", scale, mask, in[0], in[1], in[2], forward[0], forward[1], in[3]);
        INDArray[] results = {forward[0], backward[0], backward[1], backward[2]};
        for (int head = 0; head < in[0].size(0); head++) {
            double[][][] expected = reference(of(in, head), mask == null ? null : mask.toDoubleMatrix(), scale);
            double[][][] actual = of(results, head);
            for (int i = 0; i < results.length; i++) {
                double error = error(expected[i], actual[i]);
                assertTrue(error < limit, "the " + RESULTS.get(i) + " is off by " + error);
            }
        }
    }

    private static INDArray[] own(String name, double scale, INDArray mask, INDArray... inputs) {
        DynamicCustomOp op = DynamicCustomOp.builder(name).addInputs(inputs).addFloatingPointArguments(scale).build();
        if (mask != null) {
            op.addInputArgument(mask);
        }
        return Nd4j.exec(op);
    }

    private static double[][][] of(INDArray[] arrays, int head) {
        return Stream.of(arrays).map(array -> array.slice(head).castTo(DOUBLE).toDoubleMatrix())
                .toArray(double[][][]::new);
    }

    private static double[][][] reference(double[][][] in, double[][] mask, double scale) {
        double[][] queries = in[0];
        double[][] keys = in[1];
        double[][] values = in[2];
        double[][][] results = Stream.of(in[3], queries, keys, values)
                .map(like -> new double[like.length][like[0].length]).toArray(double[][][]::new);
        for (int query = 0; query < queries.length; query++) {
            double[] weights = new double[keys.length];
            for (int key = 0; key < keys.length; key++) {
                double penalty = mask == null ? 0 : mask[query % mask.length][key];
                weights[key] = Math.exp(scale * dot(queries[query], keys[key]) + penalty);
            }
            double sum = Arrays.stream(weights).sum();
            for (int key = 0; key < keys.length; key++) {
                add(results[0][query], weights[key] / sum, values[key]);
            }
            double[] gradient = in[3][query];
            double mean = dot(gradient, results[0][query]);
            for (int key = 0; key < keys.length; key++) {
                double ofScore = scale * weights[key] / sum * (dot(gradient, values[key]) - mean);
                add(results[1][query], ofScore, keys[key]);
                add(results[2][key], ofScore, queries[query]);
                add(results[3][key], weights[key] / sum, gradient);
            }
        }
        return results;
    }

    private static double dot(double[] x, double[] y) {
        double sum = 0;
        for (int i = 0; i < x.length; i++) {
            sum += x[i] * y[i];
        }
        return sum;
    }

    private static void add(double[] total, double factor, double[] x) {
        for (int i = 0; i < x.length; i++) {
            total[i] += factor * x[i];
        }
    }

    private static double error(double[][] expected, double[][] actual) {
        double difference = 0;
        double size = 0;
        for (int row = 0; row < expected.length; row++) {
            add(actual[row], -1, expected[row]);
            difference += dot(actual[row], actual[row]);
            size += dot(expected[row], expected[row]);
        }
        return Math.sqrt(difference / size);
    }
}
