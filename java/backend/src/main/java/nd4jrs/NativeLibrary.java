package nd4jrs;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.util.Collections;
import java.util.zip.CRC32;
import nd4jrs.compat.Feature;
import org.bytedeco.javacpp.Loader;

/** Has JavaCPP load our library, and turns each way in which that can fail into a cause and a cure. */
final class NativeLibrary {
    private static final String VARIANT = "platform.extension";

    private static boolean loaded;

    private NativeLibrary() {}

    /**
     * Initialises ND4J's bindings, which loads the library. It does not touch the driver.
     *
     * @throws IllegalStateException if this machine or classpath has no library that loads
     * @throws LinkageError if the classpath has parts that do not belong together
     */
    static synchronized void load(String bindingsClass, ClassLoader loader) {
        if (loaded) {
            return;
        }
        URL resource = loader.getResource(Release.libraryResource());
        File file = resource == null ? null : extract(resource);
        // Without our jar of natives, the library may be the stock one, which does need its preloads.
        if (resource != null) {
            Preloads.skip();
        }
        // The folder of our library is that of the variant "-". JavaCPP searches it unasked if there are any variants.
        boolean namesVariant = resource != null && !Feature.NATIVE_VARIANTS.isPresent()
                && Loader.loadProperties().putIfAbsent(VARIANT, "-") == null;
        try {
            Class.forName(bindingsClass, true, loader);
            Class.forName(bindingsClass + "$Environment", true, loader);
        } catch (ClassNotFoundException | LinkageError e) {
            throw new IllegalStateException(resource == null ? Release.missingLibrary() : notLoaded(file, e), e);
        } finally {
            if (namesVariant) {
                Loader.loadProperties().remove(VARIANT);
            }
        }
        Release.checkLoadedLibrary();
        checkJavaCppNatives();
        revealRedistJars(loader);
        loaded = true;
    }

    /**
     * JavaCPP trusts an extracted file whose size and time are right. Reproducible jars all have one time, so an older
     * build could pass for this one, and so could a damaged file.
     */
    private static File extract(URL resource) {
        if (!resource.getProtocol().equals("jar")) {
            return new File(resource.getPath());
        }
        try {
            long expected = ((JarURLConnection) resource.openConnection()).getJarEntry().getCrc();
            File file = Loader.cacheResource(resource);
            if (expected != -1 && checksum(file) != expected) {
                Files.deleteIfExists(file.toPath());
                file = Loader.cacheResource(resource);
            }
            return file;
        } catch (IOException e) {
            throw new IllegalStateException(Release.LIBRARY + " cannot be extracted to JavaCPP's cache (" + e
                    + "). Set -Dorg.bytedeco.javacpp.cachedir to a writable folder with free space.", e);
        }
    }

    private static long checksum(File file) throws IOException {
        CRC32 checksum = new CRC32();
        byte[] block = new byte[1 << 18];
        try (InputStream in = Files.newInputStream(file.toPath())) {
            for (int length = in.read(block); length >= 0; length = in.read(block)) {
                checksum.update(block, 0, length);
            }
        }
        return checksum.getValue();
    }

    /** JavaCPP's own message is about its last resort, {@code java.library.path}. The real reason is the root cause. */
    private static String notLoaded(File file, Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        // Java 8 lacks the class.
        if (root.getClass().getName().equals("java.lang.IllegalCallerException")) {
            return "This JVM denies native access (" + root + "). Start it with --enable-native-access=ALL-UNNAMED.";
        }
        return file + " does not load (" + root + "). If its folder does not let programs run (noexec), set"
                + " -Dorg.bytedeco.javacpp.cachedir to one that does. On Linux it needs glibc 2.17 or later.";
    }

    private static void checkJavaCppNatives() {
        try {
            Loader.totalProcessors();
        } catch (UnsatisfiedLinkError e) {
            throw new LinkageError("JavaCPP's own natives did not load. Depend on nd4jrs:nd4j-cuda-rs-platform, or on"
                    + " org.bytedeco:javacpp with the classifier " + Release.platform() + ".", e);
        }
    }

    /** The library reads {@code java.class.path}, which lacks the jars of other class loaders and of manifests. */
    private static void revealRedistJars(ClassLoader loader) {
        try {
            for (URL folder : Collections.list(loader.getResources("org/bytedeco/cuda/"))) {
                if (folder.toString().startsWith("jar:file:") && folder.toString().contains("redist")) {
                    URL jar = ((JarURLConnection) folder.openConnection()).getJarFileURL();
                    Native.searchIn(new File(jar.toURI()).getPath());
                }
            }
        } catch (IOException | URISyntaxException | IllegalArgumentException e) {
            Log.warn("Cannot look for NVIDIA's libraries in the jars of " + loader + ": " + e);
        }
    }
}
