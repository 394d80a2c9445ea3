package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import nd4jrs.examples.Device;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.VendorLibraries;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Products large enough for cuBLAS and our large tiles on a GPU. Small whole numbers keep them exact in any type. */
@InChildJvms
final class ProductsTest {
    private static final int SAMPLES = 200;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void largeProductsAreExactOnEachRoute(boolean forced) throws IOException {
        assumeTrue(!forced || VendorLibraries.has("cublas"), "cuBLAS was not found");
        String route = "cuBLAS ran: " + forced;
        Jvm jvm = forced ? new Jvm().env("ND4J_RS_FORCE", "cublas") : new Jvm().disabling("cublas");
        jvm.env("ND4J_RS_TF32", "1").run(Products.class, "FLOAT").assertSuccess().assertPrinted(route);
        jvm.env("ND4J_RS_TF32", null).run(Products.class, "FLOAT", "DOUBLE", "HALF", "BFLOAT16").assertSuccess()
                .assertPrinted(route);
    }

    static final class Products {
        public static void main(String[] types) {
            int scale = Device.isEmulator() ? 1 : 16;
            for (String type : types) {
                for (String orders : Device.isEmulator() ? List.of("cf") : List.of("cc", "cf", "fc", "ff")) {
                    check(DataType.valueOf(type), orders, 130 * scale, 97 * scale + 8, 40 * scale + 3);
                }
                // Enough for the wide tiles of tensor cores.
                if (DataType.valueOf(type).width() == 2) {
                    check(DataType.valueOf(type), "cc", Device.isEmulator() ? 1030 : 4200, 130 * scale, 1027);
                }
            }
            System.out.println("cuBLAS ran: " + (Native.counter("cublas") > 0));
        }

        private static void check(DataType type, String orders, int m, int n, int k) {
            Random random = new Random(1);
            int[] a = random.ints((long) m * k, -1, 2).toArray();
            int[] b = random.ints((long) k * n, -1, 2).toArray();
            INDArray left = Nd4j.createFromArray(a).reshape(m, k).castTo(type).dup(orders.charAt(0));
            INDArray right = Nd4j.createFromArray(b).reshape(k, n).castTo(type).dup(orders.charAt(1));
            INDArray product = left.mmul(right);
            for (int sample = 0; sample < SAMPLES; sample++) {
                int row = sample == 0 ? m - 1 : random.nextInt(m);
                int column = sample == 0 ? n - 1 : random.nextInt(n);
                int expected = IntStream.range(0, k).map(i -> a[row * k + i] * b[i * n + column]).sum();
                assertEquals(expected, product.getDouble(row, column), 0, type + " " + orders);
            }
        }
    }
}
