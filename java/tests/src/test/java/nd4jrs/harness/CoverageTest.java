package nd4jrs.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Native;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ops.CustomOpDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** No op is built without a case that checks its results. A failure counts only if it is the op's refusal to run. */
final class CoverageTest {
    /** It needs the state of its forward pass, so SequenceModelsTest puts it through DL4J's gradient check. */
    private static final String CHECKED_BY_DL4J = "rs_lstm_bp";

    private final Map<String, CustomOpDescriptor> customOps = Nd4j.getExecutioner().getCustomOperations();
    private final Set<String> covered = Catalogue.families().stream()
            .flatMap(family -> family.cases().stream())
            .filter(c -> c.failure == null || Cases.REFUSAL.equals(c.failure))
            .flatMap(c -> c.covered().stream())
            .collect(Collectors.toSet());

    @Test
    void everyCustomOpHasACase() {
        // Synonyms share a hash, so one case serves them all.
        Set<Long> hashes = covered.stream().map(customOps::get).filter(Objects::nonNull)
                .map(CustomOpDescriptor::getHash).collect(Collectors.toSet());
        assertFalse(customOps.isEmpty());
        assertEquals(List.of(), customOps.keySet().stream()
                .filter(name -> !hashes.contains(customOps.get(name).getHash()))
                .sorted().collect(Collectors.toList()), "custom ops without a case");
    }

    @Test
    void everyBackwardOpIsCheckedByFiniteDifferences() {
        Set<Long> checked = Stream.concat(Stream.of(CHECKED_BY_DL4J), Catalogue.families().stream()
                        .flatMap(family -> family.cases().stream()).filter(Case::checksGradient)
                        .flatMap(c -> c.covered().stream()))
                .map(name -> customOps.get(name).getHash()).collect(Collectors.toSet());
        assertEquals(List.of(), customOps.keySet().stream()
                .filter(name -> name.matches(".*(_bp|Bp|_grad)") && !checked.contains(customOps.get(name).getHash()))
                .sorted().collect(Collectors.toList()), "backward ops without finite differences");
    }

    @Test
    void everyLegacyOpHasACase() {
        String built = Native.legacyOps();
        assertFalse(built.isBlank());
        assertEquals(List.of(), built.lines()
                .filter(line -> !covered.contains(line.substring(0, line.lastIndexOf(' '))))
                .collect(Collectors.toList()), "legacy ops without a case");
    }
}
