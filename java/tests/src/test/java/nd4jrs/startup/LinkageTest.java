package nd4jrs.startup;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import nd4jrs.compat.Nd4jVersion;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Every line of the jar can run on every version of ND4J, also those lines that no test reaches there. */
@Tag(TestSetup.VERSIONS)
final class LinkageTest {
    @Test
    void theJarLinksOnEveryVersion() throws IOException {
        Set<String> faults = new TreeSet<>();
        try (Linker newest = linker(Nd4jVersion.M2_1)) {
            Set<String> overrides = newest.overrides();
            for (Nd4jVersion version : Nd4jVersion.values()) {
                try (Linker linker = linker(version)) {
                    linker.check(overrides).forEach(fault -> faults.add("On " + version + ", " + fault));
                }
            }
        }
        assertTrue(faults.isEmpty(), () -> String.join("\n", faults) + "\nSee nd4jrs.compat.Feature.");
    }

    /** Any other class of that name would be hidden by the stock one. */
    @Test
    void everyClassThatDeeplearning4jCudaAlsoHasIsCopied() throws IOException {
        Set<String> ours = Jars.classes().keySet();
        for (String version : List.of("beta7", "m1", "m1.1")) {
            Set<String> shared = Jars.read(Jars.named(TestSetup.version(version), "deeplearning4j-cuda.*")).keySet()
                    .stream().filter(name -> name.endsWith(".class") && ours.contains(name))
                    .map(name -> "META-INF/nd4jrs/" + name).collect(Collectors.toSet());
            assertEquals(ours.stream().filter(name -> name.matches("META-INF/nd4jrs/.*class"))
                    .collect(Collectors.toSet()), shared, version);
        }
    }

    private static Linker linker(Nd4jVersion version) throws IOException {
        String module = version.toString().replace("1.0.0-", "").toLowerCase(Locale.ROOT);
        return new Linker(version, TestSetup.version(module));
    }
}
