package nd4jrs.models;

import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * Runs real models on whichever backend is on the classpath, and prints a line for each. The arguments are the folder
 * of model files and recorded answers, then the models' names. With no name, it lists them.
 */
public final class ModelChecks {
    private static final PrintStream REPORT = System.out;

    private ModelChecks() { }

    /** Exits with 1 if a model fails, and with 2 if a name is unknown. */
    public static void main(String[] args) {
        Map<String, Check> checks = Zoo.checks();
        checks.putAll(new Imports(Path.of(args[0])).checks());
        List<String> names = List.of(args).subList(1, args.length);
        if (names.isEmpty()) {
            checks.keySet().forEach(REPORT::println);
        } else if (!checks.keySet().containsAll(names)) {
            System.err.println("Choose from " + checks.keySet() + ", not " + names);
            System.exit(2);
        }

        // The ONNX importer prints the whole graph.
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        boolean passed = true;
        for (String name : names) {
            passed &= passes(name, checks.get(name));
        }
        System.exit(passed ? 0 : 1);
    }

    private static boolean passes(String name, Check check) {
        long start = System.nanoTime();
        boolean passed = false;
        String seen;
        try {
            seen = check.run();
            passed = true;
        } catch (Exception | AssertionError e) {
            e.printStackTrace();
            seen = ExceptionUtils.getRootCauseMessage(e).lines().findFirst().orElse("");
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        REPORT.printf("%-4s %-20s %5.1f s  %s%n", passed ? "ok" : "FAIL", name, seconds, seen);
        return passed;
    }
}
