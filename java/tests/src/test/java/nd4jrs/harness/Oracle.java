package nd4jrs.harness;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;

/** Keeps the records of the CPU backend's answers up to date, by running it in a second JVM when one is stale. */
public final class Oracle {
    private static final Pattern STARTED_CASE = Pattern.compile(Recorder.STARTING + "(\\w+#\\d+)");

    private Oracle() {}

    /** Records every family, for the bundle. */
    public static void main(String[] args) throws IOException {
        update(Catalogue.families());
    }

    static void update(Collection<Cases> families) throws IOException {
        if (stale(families).isEmpty()) {
            return;
        }
        // Several JVMs run the cases at once. One records, and the others wait for it.
        Path lock = Files.createDirectories(TestSetup.records()).resolve(".lock");
        try (FileChannel channel = FileChannel.open(lock, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            channel.lock();
            record(families);
        }
    }

    private static void record(Collection<Cases> families) throws IOException {
        List<String> crashing = new ArrayList<>();
        for (List<Cases> stale = stale(families); !stale.isEmpty(); stale = stale(families)) {
            System.err.println("Recording the CPU backend's answers to "
                    + stale.stream().map(Cases::name).collect(Collectors.joining(", ")));
            String[] args = Stream.concat(stale.stream().map(family -> family.getClass().getName()), crashing.stream())
                    .toArray(String[]::new);
            Jvm.Result result = Jvm.onCpuBackend().run(Recorder.class, args);
            if (result.status() == 0) {
                return;
            }
            String culprit = STARTED_CASE.matcher(result.output()).results()
                    .map(match -> match.group(1)).reduce((earlier, later) -> later).orElse(null);
            if (culprit == null || crashing.contains(culprit)) {
                throw new IllegalStateException("the CPU backend's JVM failed:\n" + result.output());
            }
            crashing.add(culprit);
        }
    }

    private static List<Cases> stale(Collection<Cases> families) {
        return families.stream().filter(family -> !Files.exists(Recording.file(family))).collect(Collectors.toList());
    }
}
