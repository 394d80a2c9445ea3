package nd4jrs;

import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.io.IOUtils;

/**
 * The switch for DL4J's layer helpers. It names no class of DL4J, which need not be there, and is public only because
 * the helpers must be in DL4J's packages.
 *
 * <p>DL4J constructs a helper by reflection, with the layer's data type, which none of ours needs. How it passes that
 * differs, so each helper has three constructors: {@code (DataType)} for beta7, {@code (Class, Object[])} for M1, and
 * {@code (Object[])} from M1.1 on.
 */
public final class LayerHelpers {
    /** From M1.1 on, DL4J reads this whenever it builds a layer. It defaults to true. */
    private static final String DISABLE = "org.eclipse.deeplearning4j.helpers.disable";
    private static final String PACKAGE = "org/deeplearning4j/cuda/";
    /** Only deeplearning4j-cuda has this class. Its helpers have the same names as ours. */
    private static final String STOCK_HELPERS = PACKAGE + "BaseCudnnHelper.class";
    /** Where the build puts a second copy of each of ours. */
    private static final String COPIES = "META-INF/nd4jrs/" + PACKAGE;
    private static final String[] HELPERS = {
        "convolution/CudnnConvolutionHelper", "convolution/subsampling/CudnnSubsamplingHelper",
        "dropout/CudnnDropoutHelper", "normalization/CudnnBatchNormalizationHelper",
        "normalization/CudnnLocalResponseNormalizationHelper", "recurrent/CudnnLSTMHelper",
    };

    private static volatile boolean enabled;

    private LayerHelpers() {}

    /** A helper declines its layer unless this holds. Before M1.1, nothing else keeps DL4J from using one. */
    public static boolean areEnabled() {
        return enabled;
    }

    /** The exception with which a helper declines one call from a class of DL4J's, which then logs nothing. */
    public static RuntimeException decline(Class<?> caller, String reason) {
        return new Declined(caller, reason);
    }

    /** Call this only once the GPU works: on the CPU backend, the same property turns on oneDNN's helpers. */
    static void enableIfWanted() {
        boolean wanted = Settings.isOn("helpers");
        // Also if they are not wanted, or else older versions of DL4J would use the stock ones.
        boolean areOurs = displaceStockHelpers();
        enabled = wanted && areOurs;
        if (enabled) {
            System.getProperties().putIfAbsent(DISABLE, "false");
        } else {
            System.setProperty(DISABLE, "true");
        }
    }

    /** A class loader keeps the first class of a name that it is given, wherever its jars have others. */
    private static boolean displaceStockHelpers() {
        ClassLoader loader = LayerHelpers.class.getClassLoader();
        if (loader.getResource(STOCK_HELPERS) == null) {
            return true;
        }
        for (String helper : HELPERS) {
            try (InputStream in = loader.getResourceAsStream(COPIES + helper + ".class")) {
                Native.defineClass(loader, IOUtils.toByteArray(in));
            } catch (IOException | RuntimeException | LinkageError e) {
                Log.warn("DL4J's layer helpers are off, which makes training slower, because ours cannot take the "
                        + "place of those in deeplearning4j-cuda (" + e + "). Remove that dependency.");
                return false;
            }
        }
        return true;
    }
}
