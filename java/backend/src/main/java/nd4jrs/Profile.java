package nd4jrs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/** What a {@link Profiler} has measured. */
public final class Profile {
    static final Profile EMPTY = new Profile("No GPU is in use.\n\0\0[]\n".getBytes(UTF_8));

    private final String table;
    private final List<Row> rows;
    private final byte[] trace;

    /** From the table, its rows with a tab between their cells, and the trace. A NUL ends each of the first two. */
    Profile(byte[] results) {
        int tableEnd = endOfPart(results, 0);
        int rowsEnd = endOfPart(results, tableEnd + 1);
        table = new String(results, 0, tableEnd, UTF_8);
        String[] lines = new String(results, tableEnd + 1, rowsEnd - tableEnd - 1, UTF_8).split("\n");
        rows = Arrays.stream(lines).filter(line -> !line.isEmpty()).map(Row::new).collect(Collectors.toList());
        trace = Arrays.copyOfRange(results, rowsEnd + 1, results.length);
    }

    private static int endOfPart(byte[] results, int start) {
        int end = start;
        while (results[end] != 0) {
            end++;
        }
        return end;
    }

    /** The rows as text, and a last line that says for how much of the time a GPU was busy. */
    public String table() {
        return table;
    }

    /** One for each op, and one for each set of ops that shared a launch. The longest on the GPU come first. */
    public List<Row> rows() {
        return Collections.unmodifiableList(rows);
    }

    /** Every op, wait, launch and range, in the JSON format of Chrome's traces. It ends after about a million. */
    public String trace() {
        return new String(trace, UTF_8);
    }

    /** Writes the {@link #trace} to a file, which Perfetto can open. */
    public void writeTrace(Path file) throws IOException {
        Files.write(file, trace);
    }

    /** The {@link #table}. */
    @Override
    public String toString() {
        return table;
    }

    /** The totals of an op, or of the launches that several ops shared. */
    public static final class Row {
        private final String name;
        private final long calls;
        private final long launches;
        private final long waits;
        private final Duration gpuTime;
        private final Duration hostTime;
        private final Duration waitTime;

        private Row(String line) {
            String[] cells = line.split("\t");
            name = cells[0];
            calls = Long.parseLong(cells[1]);
            launches = Long.parseLong(cells[2]);
            waits = Long.parseLong(cells[3]);
            gpuTime = Duration.ofNanos(Long.parseLong(cells[4]));
            hostTime = Duration.ofNanos(Long.parseLong(cells[5]));
            waitTime = Duration.ofNanos(Long.parseLong(cells[6]));
        }

        /** An op's name, or several, as in {@code multiply + Sum}. */
        public String name() {
            return name;
        }

        /** The times that the op was called. */
        public long calls() {
            return calls;
        }

        /** Kernels, fills, copies and calls of NVIDIA's libraries. Work that was dropped has none. */
        public long launches() {
            return launches;
        }

        /** Waits for the GPU in the op, or in reading a result just after it. */
        public long waits() {
            return waits;
        }

        /** From an event before each launch to one after it. On an idle GPU, that includes the time to launch. */
        public Duration gpuTime() {
            return gpuTime;
        }

        /** The time that the calls spent in the library. */
        public Duration hostTime() {
            return hostTime;
        }

        /** The time that the waits took. */
        public Duration waitTime() {
            return waitTime;
        }
    }
}
