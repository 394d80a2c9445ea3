package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jrs.support.Jvm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** {@code ND4J_RS_PROFILE} writes a trace and prints a table. */
final class ProfileTest {
    private static final int CALLS = 5000;

    @Test
    void everyOpAndWaitIsAccountedFor(@TempDir Path folder) throws IOException {
        Path trace = folder.resolve("trace.json");
        String output = new Jvm().env("ND4J_RS_PROFILE", trace.toString()).run(Work.class).assertSuccess().output();
        String[] row = output.lines().filter(line -> line.startsWith("multiply ")).findFirst().orElseThrow()
                .split(" +");
        assertEquals(List.of(CALLS, CALLS, 1), List.of(row[1], row[2], row[5]).stream().map(Integer::valueOf)
                .collect(Collectors.toList()), "calls, launches and waits");

        int[] eventsByProcess = new int[3];
        for (JsonNode event : new ObjectMapper().readTree(trace.toFile())) {
            if ("multiply".equals(event.get("name").asText())) {
                assertTrue(event.get("dur").asDouble() >= 0);
                eventsByProcess[event.get("pid").asInt()]++;
            }
        }
        assertArrayEquals(new int[] {0, CALLS, CALLS}, eventsByProcess);
    }

    @Test
    void aFileThatCannotBeWrittenIsNamed(@TempDir Path folder) throws IOException {
        Path trace = folder.resolve("absent").resolve("trace.json");
        new Jvm().env("ND4J_RS_PROFILE", trace.toString()).run(Work.class).assertPrinted("cannot write " + trace);
    }

    static final class Work {
        public static void main(String[] args) {
            INDArray ones = Nd4j.ones(FLOAT, 100);
            IntStream.range(0, CALLS).forEach(i -> ones.muli(ones));
            assertEquals(1, ones.getFloat(0));
        }
    }
}
