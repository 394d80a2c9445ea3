package nd4jrs.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import nd4jrs.Native;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/** Runs a case in each of its dtypes and arrangements, and throws at the first that goes wrong. */
final class Judge {
    private static final boolean HAS_JAR = Judge.class.getResource("/nd4jrs/Native.class") != null;
    private static final List<String> FORCED = List.of(System.getenv().getOrDefault("ND4J_RS_FORCE", "").split(","));

    private Judge() {}

    /** {@code oracle} gives the CPU backend's answers in a dtype. It is asked only if the case has no others. */
    static void check(Case<?> c, Function<DataType, List<Answer>> oracle) {
        if (c.types.isEmpty() || (!c.acceptsOutputs() && (c.inPlace || !c.outputs.isEmpty()))) {
            throw new AssertionError("a case needs a dtype, and a call can take neither out() nor inPlace()");
        }
        assumeTrue(HAS_JAR || !c.needsJar, "the case needs the jar");
        for (DataType type : c.types) {
            List<Values> inputs = Case.make(c.inputs, type);
            List<Values> presets = Case.make(c.outputs, type);
            if (c.failure != null) {
                checkFailure(c, type, inputs, presets);
            } else {
                checkResults(c, type, inputs, presets, oracle);
            }
        }
    }

    private static void checkResults(Case<?> c, DataType type, List<Values> inputs, List<Values> presets,
            Function<DataType, List<Answer>> oracle) {
        List<Values> plainResults = List.of();
        List<Answer> answers = List.of();
        for (Arrangement arrangement : Arrangement.of(c)) {
            try {
                List<Values> results = arrangement == Arrangement.PLAIN
                        ? runOnItsRoute(c, inputs, presets)
                        : Trial.run(c, inputs, presets, arrangement, plainResults);
                if (arrangement == Arrangement.PLAIN) {
                    plainResults = results;
                    answers = c.needsOracle() ? oracle.apply(type) : ownAnswers(c, type, results.size());
                }
                compare(c, answers, results);
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError(type + ", " + arrangement + ": " + rootMessage(e), e);
            }
        }
    }

    private static List<Values> runOnItsRoute(Case<?> c, List<Values> inputs, List<Values> presets) {
        if (c.vendorLibrary == null || !FORCED.contains(c.vendorLibrary)) {
            return Trial.plain(c, inputs, presets);
        }
        // Loads the native library, if this is the first case.
        Nd4j.getEnvironment();
        long before = Native.counter(c.vendorLibrary);
        List<Values> results = Trial.plain(c, inputs, presets);
        if (Native.counter(c.vendorLibrary) == before) {
            throw new AssertionError(c.vendorLibrary + " was not called: ND4J_RS_LOG=info may say why");
        }
        return results;
    }

    private static List<Answer> ownAnswers(Case<?> c, DataType type, int outputs) {
        if (c.gradient != null) {
            return c.gradient.answers(c, type, outputs);
        }
        return Case.make(c.expected, type).stream().map(Answer::whole).collect(Collectors.toList());
    }

    private static void compare(Case<?> c, List<Answer> answers, List<Values> results) {
        if (results.isEmpty() || results.size() != answers.size()) {
            throw new AssertionError(results.size() + " outputs, expected " + answers.size() + " and at least one");
        }
        for (int i = 0; i < results.size(); i++) {
            if (answers.get(i) != null) {
                answers.get(i).check("output " + i, results.get(i), c::toleranceOf, c.termSize);
            }
        }
    }

    private static void checkFailure(Case<?> c, DataType type, List<Values> inputs, List<Values> presets) {
        try {
            Trial.plain(c, inputs, presets);
        } catch (RuntimeException e) {
            // ND4J's wrappers name the op whatever went wrong, so only the root cause counts.
            if (!rootMessage(e).contains(c.failure)) {
                throw new AssertionError(type + ": failed without \"" + c.failure + "\": " + rootMessage(e), e);
            }
            return;
        }
        throw new AssertionError(type + ": succeeded, but should fail with \"" + c.failure + "\"");
    }

    static String rootMessage(Throwable thrown) {
        Throwable root = thrown;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return root.getMessage() == null ? root + " at " + root.getStackTrace()[0] : root.getMessage();
    }
}
