package nd4jrs;

import java.util.Locale;
import java.util.ResourceBundle;

/** The names of this release's artifacts. It needs only the JDK, since the doctor runs without ND4J. */
final class Release {
    static final String VERSION = ResourceBundle.getBundle("nd4jrs.release", Locale.ROOT).getString("version");
    static final String LIBRARY = System.mapLibraryName("jnind4jcuda");

    private Release() {}

    /** JavaCPP's name for this platform, which is also the classifier of the jar with its natives. */
    static String platform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace("mac os x", "macosx");
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64").replace("aarch64", "arm64");
        return system.split(" ")[0] + "-" + processor;
    }

    /** JavaCPP tries this folder, with its trailing dash, before those of the stock jars. */
    static String libraryResource() {
        return "org/bytedeco/cuda/" + platform() + "-/" + LIBRARY;
    }

    static String classifierJar() {
        return "nd4j-cuda-rs-" + VERSION + "-" + platform() + ".jar";
    }

    /** The cause and the cure when the library is nowhere to be found. */
    static String missingLibrary() {
        return classifierJar() + " is not on the classpath. Depend on nd4jrs:nd4j-cuda-rs-platform, which has natives"
                + " for linux-x86_64, linux-arm64 and windows-x86_64, and check the value of -Djavacpp.platform.";
    }

    /** Call this once a library has loaded. It throws an error, since no other backend should hide the fault. */
    static void checkLoadedLibrary() {
        String version;
        try {
            version = Native.version();
        } catch (UnsatisfiedLinkError e) {
            throw new LinkageError("The " + LIBRARY + " that was loaded is not the one of nd4j-cuda-rs. Put "
                    + classifierJar() + " on the classpath, and do not set org.bytedeco.javacpp.platform.extension"
                    + " or org.bytedeco.javacpp.pathsFirst.", e);
        }
        if (!version.equals(VERSION)) {
            throw new LinkageError("The classes of nd4j-cuda-rs are of version " + VERSION + ", but its natives are of "
                    + version + ". Use one version for both.");
        }
    }
}
