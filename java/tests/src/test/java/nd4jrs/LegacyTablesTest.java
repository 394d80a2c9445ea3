package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.factory.Nd4j;

/** The tables hold every legacy op that ND4J numbers. {@code CoverageTest} then asks for a case of each. */
final class LegacyTablesTest {
    /** Of ND4J's 319, the 21 of the three integer families have no entry point. */
    private static final int REACHABLE = 319 - 21;

    private static final List<String> NUMBERS = List.of(
            "transform_strict 2-34 36-58",
            "transform_same 0-7 11-13 15 17-19 21",
            "transform_any 0",
            "transform_float 1 3",
            "transform_bool 1-8",
            "pairwise 0-40",
            "pairwise_bool 0-11",
            "scalar 0-8 13-49",
            "scalar_bool 0-11",
            "broadcast 0-7 13-23 26-34",
            "broadcast_bool 0-11",
            "reduce_same 0-7",
            "reduce_float 0-10 12",
            "reduce_bool 0-7",
            "reduce_long 0-2",
            "reduce3 0-7",
            "index_reduce 0-5",
            "summary_stats 0-1",
            "random 0-16");

    @Test
    void everyReachableOpIsBuilt() {
        Set<String> expected = new TreeSet<>();
        for (String line : NUMBERS) {
            List<String> words = List.of(line.split(" "));
            for (String range : words.subList(1, words.size())) {
                String[] ends = range.split("-");
                IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                        .forEach(number -> expected.add(words.get(0) + " " + number));
            }
        }
        assertEquals(REACHABLE, expected.size());

        Nd4j.getExecutioner();
        assertEquals(List.copyOf(expected), Native.legacyOps().lines()
                .map(line -> line.substring(0, line.lastIndexOf(' '))).sorted().collect(Collectors.toList()));
    }
}
