package nd4jrs.compat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;

/**
 * The versions of ND4J that are served, oldest first. It names no class of ND4J, so it loads beside any version.
 *
 * <p>Other code does not compare versions. It asks for a {@link Feature}.
 */
public enum Nd4jVersion {
    BETA7("beta7", "org/nd4j/common/io/Resource"),
    M1("M1", "org/nd4j/imports/VariableUtils"),
    /** It has the very classes of M1, so without Maven's records it is taken for M1. */
    M1_1("M1.1", null),
    M2("M2", "org/nd4j/autodiff/samediff/InferenceFactory"),
    M2_1("M2.1", "org/nd4j/autodiff/samediff/config/SDValue");

    private final String label;
    /** A class that no earlier version has. */
    private final String marker;

    Nd4jVersion(String label, String marker) {
        this.label = label;
        this.marker = marker;
    }

    /** The served version that Maven calls so, if any. */
    public static Optional<Nd4jVersion> named(String name) {
        return Arrays.stream(values()).filter(version -> version.toString().equals(name)).findAny();
    }

    /** The version of {@code nd4j-api} on the classpath, or nothing if it is not served. */
    public static Optional<Nd4jVersion> current() {
        Optional<String> recorded = recorded("org.nd4j", "nd4j-api");
        if (recorded.isPresent()) {
            return named(recorded.get());
        }
        return Arrays.stream(values()).filter(Nd4jVersion::hasMarker).reduce((older, newer) -> newer);
    }

    /** The version of an artifact on the classpath, from the record that Maven leaves in a jar. Shading may drop it. */
    public static Optional<String> recorded(String group, String artifact) {
        String path = "/META-INF/maven/" + group + "/" + artifact + "/pom.properties";
        try (InputStream in = Nd4jVersion.class.getResourceAsStream(path)) {
            Properties record = new Properties();
            if (in != null) {
                record.load(in);
            }
            return Optional.ofNullable(record.getProperty("version"));
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + path, e);
        }
    }

    /** The one dependency that a program on this version needs. */
    public String platformArtifact() {
        return "nd4jrs:nd4j-cuda-rs-platform" + (this == M2_1 ? "" : "-" + label.toLowerCase(Locale.ROOT));
    }

    /** Whether this version's API runs on the CUDA classes of another. M2.1's only add a method to those of M2. */
    public boolean runsOnCudaClassesOf(String name) {
        return toString().equals(name) || this == M2 && M2_1.toString().equals(name);
    }

    @Override
    public String toString() {
        return "1.0.0-" + label;
    }

    /** Whether the classpath has what this version added, as it has from this version on. */
    public boolean hasMarker() {
        return marker != null && Nd4jVersion.class.getResource("/" + marker + ".class") != null;
    }
}
