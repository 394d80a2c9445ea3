package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.support.Jvm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** {@code ND4J_RS_PROFILE} writes a trace and prints a table. */
final class ProfileTest {
    /** More than the profiler keeps events for. */
    private static final int CALLS = 8500;
    private static final String FUSED = "multiply + Sum";

    @Test
    void everyOpAndWaitIsAccountedFor(@TempDir Path folder) throws IOException {
        Path trace = folder.resolve("trace.json");
        String output = new Jvm().env("ND4J_RS_PROFILE", trace.toString()).run(Work.class).assertSuccess().output();
        assertEquals(List.of(CALLS, 0, 0), counts(output, "multiply"));
        assertEquals(List.of(CALLS, 0, CALLS), counts(output, "Sum"));
        assertEquals(List.of(0, CALLS, 0), counts(output, FUSED));

        Map<String, Integer> events = new HashMap<>();
        for (JsonNode event : new ObjectMapper().readTree(trace.toFile())) {
            assertTrue(event.path("dur").asDouble() >= 0);
            events.merge(event.get("pid").asInt() + " " + event.get("name").asText(), 1, Integer::sum);
        }
        assertEquals(List.of(CALLS, CALLS), List.of(events.get("1 multiply"), events.get("2 " + FUSED)));
    }

    @Test
    void aFileThatCannotBeWrittenIsNamed(@TempDir Path folder) throws IOException {
        Path trace = folder.resolve("absent").resolve("trace.json");
        new Jvm().env("ND4J_RS_PROFILE", trace.toString()).run(Work.class).assertPrinted("cannot write " + trace);
    }

    /** The calls, launches and waits in a row of the table. */
    private static List<Integer> counts(String output, String name) {
        String[] row = output.lines().filter(line -> line.endsWith("  " + name)).findFirst().orElseThrow().trim()
                .split(" +");
        return Stream.of(row[0], row[1], row[4]).map(Integer::valueOf).collect(Collectors.toList());
    }

    static final class Work {
        public static void main(String[] args) {
            INDArray ones = Nd4j.ones(FLOAT, 100);
            assertEquals(1, ones.getFloat(0));
            IntStream.range(0, CALLS).forEach(i -> assertEquals(100, ones.muli(ones).sumNumber().intValue()));
        }
    }
}
