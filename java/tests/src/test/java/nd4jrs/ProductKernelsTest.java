package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import nd4jrs.examples.Device;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Dense layers of random shapes, orders and alignments reach each of our kernels. Small whole numbers stay exact. */
@InChildJvms
final class ProductKernelsTest {
    private static final int LAYERS = 100;
    private static final int MAX_CHECKED = 4096;

    @ParameterizedTest
    @CsvSource({
        "FLOAT, 'cublas,split', , f32_128x128 f32_64x64 f32_64x32 f32_32x64 sliced_f32 finish",
        "FLOAT, cublas, split, split_128 split_64 split_32",
        "DOUBLE, cublas, , f64 sliced_f64 direct_f64",
        "BFLOAT16, cublas, , bfloat16_128 bfloat16_64 bfloat16_32"
    })
    void layersAreExact(String type, String disabled, String forced, String kernels) throws IOException {
        Jvm.Result result = new Jvm().disabling(disabled).env("ND4J_RS_FORCE", forced).env("ND4J_RS_LOG", "trace")
                .run(Layers.class, type).assertSuccess();
        // Which kernel a shape gets depends on the card.
        if (Device.isEmulator()) {
            Arrays.stream(kernels.split(" ")).forEach(kernel -> result.assertPrinted("gemm_" + kernel));
        }
    }

    /** Without wgmma, the same tiles are composed of smaller products. */
    @Test
    @Tag(TestSetup.EMULATOR)
    void sixteenBitLayersAreExactOnGeForce() throws IOException {
        Jvm.onEmulator().disabling("cublas").env("ND4J_RS_EMULATOR_CAPABILITY", "8.6").env("ND4J_RS_LOG", "trace")
                .run(Layers.class, "HALF").assertSuccess().assertPrinted("gemm_half_128").assertPrinted("gemm_half_64")
                .assertPrinted("gemm_half_32");
    }

    static final class Layers {
        private static final Random RANDOM = new Random(1);

        public static void main(String[] args) {
            DataType type = DataType.valueOf(args[0]);
            int scale = Device.isEmulator() ? 1 : 6;
            for (int layer = 0; layer < LAYERS; layer++) {
                int m = side(260 * scale);
                int n = side(260 * scale);
                check(type, m, n, side(Math.min(2000, 3_000_000 * scale * scale * scale / (m * n))));
            }
            check(type, 250 * scale, 252 * scale, 150);
        }

        /** Short ones are the likeliest, and half are whole vectors. */
        private static int side(int max) {
            int side = 1 + (int) (max * Math.pow(RANDOM.nextDouble(), 2));
            return RANDOM.nextBoolean() ? side : (side + 7) / 8 * 8;
        }

        private static int[] draw(int count) {
            return RANDOM.ints(count, -1, 2).toArray();
        }

        /** In either order, and sometimes inside a larger matrix of NaN. */
        private static INDArray matrix(DataType type, int[] values, int rows, int columns) {
            int margin = RANDOM.nextInt(4) == 0 ? 1 + RANDOM.nextInt(8) : 0;
            long[] shape = {rows + margin, columns + margin};
            INDArray whole = Nd4j.create(type, shape, RANDOM.nextBoolean() ? 'c' : 'f').assign(Float.NaN);
            return whole.get(interval(margin / 2, margin / 2 + rows), interval(margin / 2, margin / 2 + columns))
                    .assign(Nd4j.createFromArray(values).reshape(rows, columns).castTo(type));
        }

        private static void check(DataType type, int m, int n, int k) {
            int[] a = draw(m * k);
            int[] b = draw(k * n);
            int[] bias = draw(n);
            int[] residual = draw(m * n);
            INDArray result = matrix(type == DOUBLE ? DOUBLE : FLOAT, new int[m * n], m, n);
            Nd4j.exec(DynamicCustomOp.builder("rs_linear").addIntegerArguments(1, 1).addOutputs(result)
                    .addInputs(matrix(type, a, m, k), matrix(type, b, k, n), Nd4j.createFromArray(bias).castTo(FLOAT),
                            matrix(type, residual, m, n))
                    .build());
            float[] values = result.dup('c').data().asFloat();
            for (int i = m * n - 1; i >= 0; i -= 1 + RANDOM.nextInt(1 + m * n / MAX_CHECKED)) {
                int sum = bias[i % n];
                for (int depth = 0; depth < k; depth++) {
                    sum += a[i / n * k + depth] * b[depth * n + i % n];
                }
                assertEquals(Math.max(sum, 0) + residual[i], values[i], () -> m + " x " + n + " x " + k);
            }
        }
    }
}
