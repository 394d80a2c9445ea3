package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The same cases pass however the library is reached and whichever route a product takes. */
final class RoutesTest {
    private static final String NO_VENDOR_LIBRARIES = "cublas,cudnn,cusolver";

    @Test
    void productsAndTrainingNeedOnlyTheDriver() throws IOException {
        new Jvm().env("ND4J_RS_DISABLE", NO_VENDOR_LIBRARIES).env("ND4J_RS_CACHE", "0")
                .run(TestMain.class, "^(Matmul|Lapack|Factorisation)Cases").assertSuccess();
        new Jvm().env("ND4J_RS_DISABLE", NO_VENDOR_LIBRARIES).run(TestMain.class, "^TrainingCases").assertSuccess();
    }

    @Test
    void largeConvolutionsNeedOnlyTheDriver() throws IOException {
        new Jvm().env("ND4J_RS_DISABLE", NO_VENDOR_LIBRARIES).env("ND4J_RS_CACHE", "0")
                .run(TestMain.class, "^LargeConvolutionCases").assertSuccess();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", NO_VENDOR_LIBRARIES})
    void convolutionsHoldInTf32(String disabled) throws IOException {
        assumeTrue(!disabled.isEmpty() || hasCudnn(), "cuDNN was not found");
        new Jvm().env("ND4J_RS_DISABLE", disabled).env("ND4J_RS_TF32", "1").env("ND4J_RS_CACHE", "0")
                .run(TestMain.class, "^LargeConvolutionCases.* conv2d|^ImageNetworkCases\\S* wide").assertSuccess();
    }

    @Test
    void trainingNeedsOnlyTheLibrary(@TempDir Path folder) throws IOException {
        for (String name : List.of("nd4jcuda", "cudart", "cublas", "cusparse", "cusolver")) {
            Files.createSymbolicLink(folder.resolve("libjni" + name + ".so"), TestSetup.library());
        }
        new Jvm().without(TestSetup.product()).property("java.library.path", folder.toString())
                .run(TestMain.class, "^TrainingCases").assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void onlyLargeProductsGoToCublas() throws IOException {
        Jvm.onEmulator().run(Products.class).assertSuccess().assertPrinted("small: false, large: true");
    }

    @Test
    void disablingCublasKeepsProductsFromIt() throws IOException {
        new Jvm().env("ND4J_RS_DISABLE", "cublas").run(Products.class).assertSuccess()
                .assertPrinted("small: false, large: false");
    }

    @Test
    void onlyLargeConvolutionsGoToCudnn() {
        assumeTrue(hasCudnn(), "cuDNN was not found");
        assertEquals(0, cudnnCalls(4));
        assertEquals(3, cudnnCalls(64), "cuDNN declined a pass: ND4J_RS_LOG=info says why");
    }

    private static boolean hasCudnn() {
        Nd4j.getEnvironment();
        return Native.start().contains("cuDNN");
    }

    /** In the three passes of a 3 x 3 convolution. */
    private static long cudnnCalls(int channels) {
        INDArray image = Nd4j.ones(FLOAT16, 4, channels, 32, 32);
        INDArray weights = Nd4j.ones(FLOAT16, 3, 3, channels, channels);
        int[] same = {3, 3, 1, 1, 0, 0, 1, 1, 1};
        long before = Native.counter("cudnn");
        Nd4j.exec(DynamicCustomOp.builder("conv2d").addInputs(image, weights).addIntegerArguments(same).build());
        Nd4j.exec(DynamicCustomOp.builder("conv2d_bp").addInputs(image, weights, image).addIntegerArguments(same)
                .build());
        return Native.counter("cudnn") - before;
    }

    /** Prints whether a small and a large product reach cuBLAS. */
    static final class Products {
        public static void main(String[] args) {
            System.out.println("small: " + usesCublas(16) + ", large: " + usesCublas(256));
        }

        private static boolean usesCublas(int size) {
            INDArray ones = Nd4j.ones(FLOAT, size, size);
            long before = Native.counter("cublas");
            assertEquals(size, ones.mmul(ones).getDouble(0));
            return Native.counter("cublas") > before;
        }
    }
}
