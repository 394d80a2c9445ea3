package nd4jrs.support;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import nd4jrs.harness.DifferentialTest;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/** Prints each failure as it happens, and a count at the end. */
final class Report implements TestExecutionListener {
    private int passed;
    private int failed;
    private int skipped;
    private final Set<String> running = ConcurrentHashMap.newKeySet();

    Report() {
        // Tells which tests were under way when the run is interrupted, as after a hang.
        Runtime.getRuntime().addShutdownHook(
                new Thread(() -> running.forEach(name -> System.out.println("STOPPED during " + name))));
    }

    static String name(MethodSource method) {
        return method.getJavaClass().getSimpleName() + "." + method.getMethodName();
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.isTest()) {
            running.add(name(test));
            // A crash in native code runs no hook, but the JVM's crash report gives the name of the thread.
            Thread.currentThread().setName(name(test));
        }
    }

    @Override
    public synchronized void executionSkipped(TestIdentifier test, String reason) {
        skipped++;
    }

    @Override
    public synchronized void executionFinished(TestIdentifier test, TestExecutionResult result) {
        running.remove(name(test));
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            failed++;
            System.out.println("FAILED " + name(test));
            result.getThrowable().ifPresent(Report::explain);
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            skipped++;
        } else if (test.isTest()) {
            passed++;
        }
    }

    /** Prints the count. A run that tested nothing has not succeeded. */
    synchronized boolean finish() {
        System.out.println(passed + failed + skipped == 0
                ? "no test or case matches"
                : passed + " passed, " + failed + " failed, " + skipped + " skipped");
        return failed == 0 && passed > 0;
    }

    private static String name(TestIdentifier test) {
        return test.getSource().filter(MethodSource.class::isInstance).map(MethodSource.class::cast)
                .filter(method -> method.getJavaClass() != DifferentialTest.class)
                .map(Report::name).orElse(test.getDisplayName());
    }

    private static void explain(Throwable thrown) {
        if (thrown instanceof AssertionError) {
            System.out.println("    " + String.valueOf(thrown.getMessage()).replace("\n", "\n    "));
            return;
        }
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            System.out.println("    " + cause);
            Stream.of(cause.getStackTrace()).limit(3).forEach(frame -> System.out.println("        at " + frame));
        }
    }
}
