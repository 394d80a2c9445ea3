package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.io.IOException;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import nd4jrs.support.TestSetup;
import nd4jrs.support.VendorLibraries;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The same cases pass on our kernels and on NVIDIA's libraries, and work takes the route that it should. */
@InChildJvms
final class RoutesTest {
    private static final String NO_VENDOR_LIBRARIES = "cublas,cudnn,cusolver";

    /** {@code ConfigurationsTest} does too, but with the cache on, and on the emulator without tensor cores. */
    @Test
    void largeWorkNeedsOnlyTheDriver() throws IOException {
        // Without cuDNN and cuSOLVER, the main run has taken our own route for all but the largest products.
        String cases = VendorLibraries.has("cudnn") || VendorLibraries.has("cusolver")
                ? "^(Matmul|Lapack|Factorisation|LargeConvolution)Cases"
                : "^MatmulCases";
        new Jvm().disabling(NO_VENDOR_LIBRARIES).env("ND4J_RS_CACHE", "0").run(TestMain.class, cases)
                .assertSuccess();
    }

    @ParameterizedTest
    @CsvSource({"cublas, ^VendorCases", "cudnn, ^(Vendor|Convolution)Cases", "cusolver, ^(Vendor|Lapack)Cases"})
    void aForcedLibraryTakesSmallWork(String library, String cases) throws IOException {
        assumeTrue(VendorLibraries.has(library), library + " was not found");
        new Jvm().env("ND4J_RS_FORCE", library).env("ND4J_RS_CACHE", "0").run(TestMain.class, cases).assertSuccess();
    }

    @ParameterizedTest
    @CsvSource({"split, ^ConvolutionCases\\S* (de)?conv|^MatmulCases", "winograd, ^ConvolutionCases\\S* conv2d"})
    void aForcedMethodTakesSmallWork(String method, String cases) throws IOException {
        new Jvm().env("ND4J_RS_FORCE", method).env("ND4J_RS_CACHE", "0").run(TestMain.class, cases).assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void thePartsOfAWinogradBatchShareTheirScratch() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_FORCE", "winograd").env("ND4J_RS_EMULATOR_MEMORY", String.valueOf(64 << 20))
                .run(BatchInParts.class).assertSuccess();
    }

    /** A GeForce card has less shared memory, and no {@code wgmma}. */
    @Test
    @Tag(TestSetup.EMULATOR)
    void sixteenBitConvolutionsHoldOnGeForce() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_CAPABILITY", "8.6").env("ND4J_RS_LOG", "trace")
                .run(TestMain.class, "^SixteenBitConvolutionCases").assertSuccess().assertPrinted("half_128x128")
                .assertPrinted("bfloat16_256x64");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", NO_VENDOR_LIBRARIES})
    void convolutionsHoldInTf32(String disabled) throws IOException {
        assumeTrue(!disabled.isEmpty() || VendorLibraries.has("cudnn"), "cuDNN was not found");
        new Jvm().disabling(disabled).env("ND4J_RS_TF32", "1").env("ND4J_RS_CACHE", "0")
                .run(TestMain.class, "^LargeConvolutionCases.* conv2d|^ImageNetworkCases\\S* wide").assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void onlyLargeProductsGoToCublas() throws IOException {
        Jvm.onEmulator().run(Products.class).assertSuccess().assertPrinted("small: false, large: true");
    }

    @Test
    void disablingCublasKeepsProductsFromIt() throws IOException {
        assumeTrue(VendorLibraries.has("cublas"), "cuBLAS was not found");
        Jvm forced = new Jvm().env("ND4J_RS_FORCE", "cublas");
        forced.run(Products.class).assertSuccess().assertPrinted("small: true, large: true");
        forced.disabling("cublas").run(Products.class).assertSuccess()
                .assertPrinted("small: false, large: false");
    }

    @Test
    void onlyLargeConvolutionsGoToCudnn() throws IOException {
        assumeTrue(VendorLibraries.has("cudnn"), "cuDNN was not found");
        new Jvm().env("ND4J_RS_LOG", "info").run(Convolutions.class).assertSuccess()
                .assertPrinted("small: 0, large: 3");
    }

    /** Prints how many of the three passes of a small and of a large convolution reach cuDNN. */
    static final class Convolutions {
        public static void main(String[] args) {
            System.out.println("small: " + cudnnCalls(4) + ", large: " + cudnnCalls(64));
        }

        private static long cudnnCalls(int channels) {
            INDArray image = Nd4j.ones(FLOAT16, 4, channels, 32, 32);
            INDArray weights = Nd4j.ones(FLOAT16, 3, 3, channels, channels);
            int[] same = {3, 3, 1, 1, 0, 0, 1, 1, 1};
            long before = Native.counter("cudnn");
            Nd4j.exec(DynamicCustomOp.builder("conv2d").addInputs(image, weights).addIntegerArguments(same)
                    .build());
            Nd4j.exec(DynamicCustomOp.builder("conv2d_bp").addInputs(image, weights, image).addIntegerArguments(same)
                    .build());
            return Native.counter("cudnn") - before;
        }
    }

    /** Its planes take 16 MiB, and the card allows 2 MiB at a time. In a workspace, the product waits in the queue. */
    static final class BatchInParts {
        public static void main(String[] args) {
            INDArray image = Nd4j.rand(FLOAT, 125, 16, 16, 16);
            INDArray weights = Nd4j.rand(FLOAT, 3, 3, 16, 16);
            INDArray expected = convolve(image.castTo(DOUBLE), weights.castTo(DOUBLE));
            WorkspaceConfiguration room = WorkspaceConfiguration.builder().initialSize(4 << 20).build();
            try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(room, "step")) {
                Native.emptyCache();
                long allocations = Native.counter("allocations");
                INDArray output = convolve(image, weights);
                assertTrue(output.isAttached() && scope.isScopeActive());
                // One block for the planes, and one for small arrays.
                assertTrue(Native.counter("allocations") - allocations <= 2);
                assertArrayEquals(expected.data().asDouble(), output.data().asDouble(), 1e-4);
            }
        }

        private static INDArray convolve(INDArray image, INDArray weights) {
            return Nd4j.exec(DynamicCustomOp.builder("conv2d").addInputs(image, weights)
                    .addOutputs(Nd4j.createUninitialized(image.dataType(), image.shape()))
                    .addIntegerArguments(3, 3, 1, 1, 0, 0, 1, 1, 1).build())[0];
        }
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
