package nd4jrs.operating;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import nd4jrs.Profile;
import nd4jrs.Profiler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Profiles that a program starts and stops. */
final class ProfilerTest {
    private final INDArray values = Nd4j.rand(FLOAT, 100);

    @Test
    void aProfileHasWhatWasCalledInItAndNothingElse() {
        values.addi(values);
        Profile profile = Profiler.run(() -> {
            values.muli(values).sumNumber();
            values.subi(values);
        });
        values.divi(values);
        List<String> rows = profile.rows().stream().filter(row -> row.calls() + row.launches() > 0)
                .map(row -> row.name() + ": " + List.of(row.calls(), row.launches(), row.waits())).sorted()
                .collect(Collectors.toList());
        assertEquals(List.of("Sum: [1, 0, 1]", "multiply + Sum: [0, 1, 0]", "multiply: [1, 0, 0]",
                "subtract: [1, 1, 0]"), rows);
        assertTrue(profile.rows().get(0).gpuTime().toNanos() > 0);
        assertTrue(profile.table().contains("  multiply + Sum\n"), profile.table());
    }

    @Test
    void profilesMayOverlap() {
        Profiler first = Profiler.start();
        values.muli(values);
        Profiler second = Profiler.start();
        values.muli(values);
        Profile early = first.stop();
        values.muli(values).muli(values);
        assertEquals(List.of(2L, 3L), List.of(multiplications(early), multiplications(second.stop())));
        assertSame(early, first.stop());
    }

    @Test
    void aNameStaysText(@TempDir Path folder) throws IOException {
        String name = "\"}],\\n\n\t<b>\0 größe 日本 \uD83D\uDE00 %s";
        Profiler profiler = Profiler.start();
        Profiler.Range unfinished = Profiler.range("");
        Profiler.Range range = Profiler.range(name);
        values.muli(values);
        range.close();
        range.close();
        Profile profile = profiler.stop();
        unfinished.close();

        Path file = folder.resolve("trace.json");
        profile.writeTrace(file);
        assertEquals(profile.trace(), Files.readString(file));
        List<JsonNode> ranges = events(file, "range");
        assertEquals(List.of(name, ""), ranges.stream().map(r -> r.get("name").asText()).collect(Collectors.toList()));
        double opStart = events(file, "op").get(0).get("ts").asDouble() - ranges.get(0).get("ts").asDouble();
        assertTrue(0 <= opStart && opStart <= ranges.get(0).get("dur").asDouble());
    }

    @Test
    void anExceptionPassesThrough() {
        assertThrows(ArithmeticException.class, () -> Profiler.run(() -> Math.toIntExact(Long.MAX_VALUE)));
        assertEquals(List.of(), Profiler.run(() -> { }).rows());
    }

    private static long multiplications(Profile profile) {
        return profile.rows().stream().filter(row -> row.name().equals("multiply")).mapToLong(Profile.Row::calls).sum();
    }

    private static List<JsonNode> events(Path trace, String category) throws IOException {
        return StreamSupport.stream(new ObjectMapper().readTree(trace.toFile()).spliterator(), false)
                .filter(event -> event.path("cat").asText().equals(category)).collect(Collectors.toList());
    }
}
