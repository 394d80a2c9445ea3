package nd4jrs.fuzz;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever an op is given, it gives a result or an exception, and does no harm. docs/testing.md has the settings. */
@InChildJvms
final class BadInputTest {
    private static final String OPS = System.getenv().getOrDefault("FUZZ_OPS", "");
    private static final int FIRST_ROUND = Integer.parseInt(System.getenv().getOrDefault("FUZZ_FROM", "0"));
    private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("FUZZ_ROUNDS", "12"));
    /** Few enough to end before a child's deadline. */
    private static final int ROUNDS_PER_JVM = 200;

    private final List<String> faults = new ArrayList<>();

    @Test
    void noOpCanBeMadeToMisbehave(@TempDir Path folder) throws IOException {
        int end = FIRST_ROUND + ROUNDS;
        for (int round = FIRST_ROUND; round < end; round += ROUNDS_PER_JVM) {
            runRounds(folder.resolve("journal"), round, Math.min(round + ROUNDS_PER_JVM, end));
        }
        assertTrue(faults.isEmpty(), () -> faults.size() + " faults, the first of which is: " + faults.get(0));
    }

    /** When a call ends the child, another carries on from the next op. */
    private void runRounds(Path journal, int first, int end) throws IOException {
        // With so little memory, a large request fails at once instead of being computed.
        Jvm jvm = new Jvm().env("ND4J_RS_CACHE", "0").env("ND4J_RS_MEMORY_LIMIT", "64M")
                .env("RUST_BACKTRACE", null);
        int position = 0;
        while (true) {
            Files.writeString(journal, "");
            Jvm.Result child = jvm.run(Fuzzer.class, journal.toString(), OPS, "" + position, "" + first, "" + end);
            List<String> lines = child.output().lines().collect(Collectors.toList());
            noteFaults(lines);
            String[] last = Journal.read(journal);
            assertTrue(last.length > 0, () -> "no call was made:\n" + child.output());
            if (child.status() == 0) {
                lines.stream().filter(line -> line.contains(Fuzzer.SUMMARY)).forEach(System.out::println);
                return;
            }
            String ending = String.join("\n    ", lines.subList(Math.max(0, lines.size() - 16), lines.size()));
            note("the JVM ended with status " + child.status() + " in " + last[1] + "\n    " + ending);
            position = Integer.parseInt(last[0]) + 1;
        }
    }

    /** Rust prints where a panic was before Java hears of it. */
    private void noteFaults(List<String> lines) {
        String place = "";
        for (String line : lines) {
            if (line.contains("panicked at ")) {
                place = line.substring(line.indexOf("panicked at ")) + " ";
            } else if (line.startsWith(Fuzzer.FAULT)) {
                note(place + line.substring(Fuzzer.FAULT.length()));
                place = "";
            }
        }
    }

    private void note(String fault) {
        System.out.println(fault);
        faults.add(fault);
    }
}
