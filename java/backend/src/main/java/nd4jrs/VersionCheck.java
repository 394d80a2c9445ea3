package nd4jrs;

import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Collectors;
import nd4jrs.compat.Nd4jVersion;

/** Refuses a version of ND4J that is not served, or a mix of versions, and names the dependency that would work. */
final class VersionCheck {
    private static final String[] CUDA_VERSIONS = {"9.2", "10.0", "10.1", "10.2", "11.0", "11.2", "11.4", "11.6"};

    private VersionCheck() {}

    /** Throws an error, since no other backend should hide the fault. */
    static void check() {
        Nd4jVersion version = Nd4jVersion.current().orElseThrow(VersionCheck::refusal);
        Optional<Nd4jVersion> dl4j =
                Nd4jVersion.recorded("org.deeplearning4j", "deeplearning4j-nn").flatMap(Nd4jVersion::named);
        Nd4jVersion wanted = dl4j.orElse(version);
        String cure = " For " + wanted + ", depend on " + wanted.platformArtifact()
                + ", and use that version of every ND4J and DL4J artifact.";
        if (!apiVersion().isPresent()) {
            // A jar that was stripped of its records is taken on trust.
            return;
        }
        for (String cuda : CUDA_VERSIONS) {
            String artifact = "nd4j-cuda-" + cuda;
            Optional<String> other = Nd4jVersion.recorded("org.nd4j", artifact);
            if (other.isPresent() && !version.runsOnCudaClassesOf(other.get())) {
                throw new LinkageError("The classpath mixes nd4j-api " + version + " with " + artifact + " "
                        + other.get() + "." + cure);
            }
        }
        if (wanted != version) {
            Log.warn("The classpath mixes nd4j-api " + version + " with deeplearning4j-nn " + wanted + "." + cure);
        }
    }

    /** Whether ND4J is older than every version that is served. */
    static boolean isTooOld() {
        return !Nd4jVersion.BETA7.hasMarker();
    }

    static LinkageError refusal() {
        String all = Arrays.stream(Nd4jVersion.values()).map(String::valueOf).collect(Collectors.joining(", "));
        Nd4jVersion nearest = isTooOld() ? Nd4jVersion.BETA7 : Nd4jVersion.M2_1;
        return new LinkageError("nd4j-cuda-rs cannot serve " + describe() + ". It serves " + all + ". The nearest is "
                + nearest + ", with " + nearest.platformArtifact() + ".");
    }

    static String describe() {
        return "ND4J " + apiVersion().orElse("of an unknown version");
    }

    private static Optional<String> apiVersion() {
        return Nd4jVersion.recorded("org.nd4j", "nd4j-api");
    }
}
