package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.DoubleSupplier;
import java.util.function.IntBinaryOperator;
import java.util.function.IntFunction;
import nd4jrs.examples.Device;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Each FLOAT route's error against float64 is at most twice that of a plain float32 sum of the same terms. */
@InChildJvms
final class FloatAccuracyTest {
    private static final int[] INNER_SIZES = {8, 30, 100, 512, 4096, 65_536};
    /** The emulator takes a second or more for a product beyond this, so it does only one of each route. */
    private static final int CHEAP_INNER_SIZE = 4096;
    /** A valid 3 x 3 convolution of 6 x 6 images, with weights that are outputs by inputs by kernel sizes. */
    private static final int[] CONVOLUTION = {3, 3, 1, 1, 0, 0, 1, 1, 0, 0, 1};

    @ParameterizedTest
    @CsvSource({
        "plain, 'cublas,split,winograd', , implicit_gemm_",
        "split, , split, split_128x128",
        "winograd, split, winograd, weights_from_planes"
    })
    void isAsAccurateAsFloat32(String route, String disabled, String forced, String kernel) throws IOException {
        Jvm.Result result = new Jvm().disabling(disabled).env("ND4J_RS_FORCE", forced).env("ND4J_RS_LOG", "trace")
                .run(Route.class, route).assertSuccess();
        assumeTrue(!route.equals("split") || result.output().contains("can split: true"), "this card does not split");
        result.assertPrinted(kernel);
        if (route.equals("split")) {
            result.assertPrinted("gemm_split_");
        }
    }

    /** Result {@code r} is the sum over {@code k} of {@code a[inA(r, k)] * b[inB(r, k)]}. */
    private static final class Sums {
        private final String name;
        private final int terms;
        private final long[][] shapes;
        private final IntBinaryOperator inA;
        private final IntBinaryOperator inB;
        private final BiFunction<INDArray, INDArray, INDArray> op;

        Sums(String name, int terms, long[][] shapes, IntBinaryOperator inA, IntBinaryOperator inB,
                BiFunction<INDArray, INDArray, INDArray> op) {
            this.name = name + " of " + terms + " terms";
            this.terms = terms;
            this.shapes = shapes;
            this.inA = inA;
            this.inB = inB;
            this.op = op;
        }

        static Sums product(int depth) {
            return new Sums("product", depth, new long[][] {{24, depth}, {depth, 20}},
                    (r, k) -> r / 20 * depth + k, (r, k) -> k * 20 + r % 20, INDArray::mmul);
        }

        static Sums forward(int depth) {
            int channels = (depth + 8) / 9;
            return new Sums("convolution", 9 * channels, new long[][] {{1, channels, 6, 6}, {24, channels, 3, 3}},
                    (r, k) -> k / 9 * 36 + pixel(r % 16, k % 9), (r, k) -> r / 16 * 9 * channels + k,
                    (image, weights) -> exec("conv2d", image, weights)[0]);
        }

        static Sums wgrad(int depth) {
            int batch = (depth + 15) / 16;
            return new Sums("weights' gradient", 16 * batch, new long[][] {{batch, 6, 6, 6}, {batch, 7, 4, 4}},
                    (r, k) -> (k / 16 * 6 + r / 9 % 6) * 36 + pixel(k % 16, r % 9),
                    (r, k) -> (k / 16 * 7 + r / 54) * 16 + k % 16,
                    (image, gradient) -> exec("conv2d_bp", image, Nd4j.ones(7, 6, 3, 3), gradient)[1]);
        }

        private static int pixel(int position, int tap) {
            return (position / 4 + tap / 3) * 6 + position % 4 + tap % 3;
        }

        private static INDArray[] exec(String name, INDArray... inputs) {
            return Nd4j.exec(DynamicCustomOp.builder(name).addInputs(inputs).addIntegerArguments(CONVOLUTION).build());
        }

        float[] draw(int factor, DoubleSupplier distribution) {
            float[] values = new float[(int) Arrays.stream(shapes[factor]).reduce(1, Math::multiplyExact)];
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) distribution.getAsDouble();
            }
            return values;
        }

        float[] compute(float[] a, float[] b) {
            return op.apply(Nd4j.create(a, shapes[0], 'c'), Nd4j.create(b, shapes[1], 'c')).dup('c').data().asFloat();
        }

        void check(String data, float[] a, float[] b) {
            float[] ours = compute(a, b);
            double ourSquares = 0;
            double plainSquares = 0;
            for (int r = 0; r < ours.length; r++) {
                double exact = 0;
                double size = 0;
                float plain = 0;
                for (int k = 0; k < terms; k++) {
                    float x = a[inA.applyAsInt(r, k)];
                    float y = b[inB.applyAsInt(r, k)];
                    exact += (double) x * y;
                    size += Math.abs((double) x * y);
                    plain += x * y;
                }
                if (Float.isFinite(plain)) {
                    ourSquares += Math.pow((ours[r] - exact) / size, 2);
                    plainSquares += Math.pow((plain - exact) / size, 2);
                } else {
                    assertEquals(plain, ours[r], name + ", " + data + ", result " + r);
                }
            }
            String report = String.format("%s, %s: %.2f of the plain sum's error", name, data,
                    Math.sqrt(ourSquares / plainSquares));
            System.out.println(report);
            assertTrue(ourSquares <= 4 * plainSquares, report);
        }
    }

    static final class Route {
        private static final Random RANDOM = new Random(1);

        public static void main(String[] args) {
            List<IntFunction<Sums>> kinds = args[0].equals("winograd")
                    ? List.of(Sums::forward, Sums::wgrad)
                    : List.of(Sums::product, Sums::forward, Sums::wgrad);
            for (IntFunction<Sums> kind : kinds) {
                for (int size : INNER_SIZES) {
                    boolean isCheap = size <= CHEAP_INNER_SIZE || !Device.isEmulator();
                    // Terms of one sign show a bias in rounding, and terms that cancel show noise.
                    if (isCheap || kind == kinds.get(0)) {
                        check(kind.apply(size), "positive", () -> 0.5 + RANDOM.nextDouble());
                    }
                    if (isCheap) {
                        check(kind.apply(size), "normal", RANDOM::nextGaussian);
                    }
                }
                checkExtremes(kind.apply(300));
                checkTinyValuesKeepTheMethod(kind.apply(300));
            }
            System.out.println("can split: " + List.of(80, 90, 100, 103).contains(capability()));
        }

        private static int capability() {
            NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
            return 10 * natives.getDeviceMajor(0) + natives.getDeviceMinor(0);
        }

        private static void check(Sums sums, String data, DoubleSupplier distribution) {
            sums.check(data, sums.draw(0, distribution), sums.draw(1, distribution));
        }

        private static void checkExtremes(Sums sums) {
            for (float odd : new float[] {Float.NaN, Float.NEGATIVE_INFINITY, Float.MAX_VALUE, Float.MIN_VALUE}) {
                float[] a = sums.draw(0, around(1));
                a[50] = odd;
                sums.check("one " + odd, a, sums.draw(1, around(0.25)));
            }
            double[][] scales = {{1e-38, 1e30}, {1e35, 1e-36}, {1e-42, 1e20}, {1e-17, 1e-17},
                {1e-21, 1e-21}, {1e11, 1.5e11}, {1e12, 1e12}, {1e30, 1e30}};
            for (double[] scale : scales) {
                sums.check(Arrays.toString(scale), sums.draw(0, around(scale[0])), sums.draw(1, around(scale[1])));
            }
        }

        /** Falling back to a slower method would round the other terms differently. */
        private static void checkTinyValuesKeepTheMethod(Sums sums) {
            float[] a = sums.draw(0, around(1));
            float[] b = sums.draw(1, around(1));
            a[50] = 0;
            b[50] = 0;
            float[] withZeros = sums.compute(a, b);
            a[50] = 1.2345678e-36f;
            b[50] = 3 * Float.MIN_VALUE;
            assertArrayEquals(withZeros, sums.compute(a, b));
        }

        private static DoubleSupplier around(double scale) {
            return () -> scale * (0.5 + RANDOM.nextDouble());
        }
    }
}
