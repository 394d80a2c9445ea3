package nd4jrs;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;

/** The version of ND4J on the classpath, from the records that Maven leaves in jars. */
final class Nd4jVersion {
    private static final List<String> TESTED = Arrays.asList("1.0.0-M2.1", "1.0.0-M1.1");
    private static final String UNTESTED = "1.0.0-M2";

    private final ClassLoader loader;
    private final String version;

    Nd4jVersion(ClassLoader loader) {
        this.loader = loader;
        version = versionOf("nd4j-api").orElse(null);
    }

    /** Throws an error unless the library can serve it. A jar that was stripped of its records is taken on trust. */
    void check() {
        if (version == null) {
            return;
        }
        if (!TESTED.contains(version) && !isUntested()) {
            throw new LinkageError("nd4j-cuda-rs cannot serve ND4J " + version + ". Use "
                    + String.join(" or ", TESTED) + ".");
        }
        Stream.of("10.2", "11.0", "11.2", "11.4", "11.6").map(cuda -> "nd4j-cuda-" + cuda).forEach(artifact ->
                versionOf(artifact).filter(other -> !other.equals(version)).ifPresent(other -> {
                    throw new LinkageError("The classpath mixes nd4j-api " + version + " with " + artifact + " " + other
                            + ". Use one version of every ND4J and DL4J artifact.");
                }));
    }

    boolean isUntested() {
        return UNTESTED.equals(version);
    }

    @Override
    public String toString() {
        return "ND4J " + (version == null ? "of an unknown version" : version) + (isUntested() ? " (untested)" : "");
    }

    private Optional<String> versionOf(String artifact) {
        try (InputStream in = loader.getResourceAsStream("META-INF/maven/org.nd4j/" + artifact + "/pom.properties")) {
            Properties record = new Properties();
            if (in != null) {
                record.load(in);
            }
            return Optional.ofNullable(record.getProperty("version"));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
