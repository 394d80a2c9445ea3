package nd4jrs.support;

import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import nd4jrs.harness.DifferentialTest;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests whose names match a pattern, with no build tool, and prints little besides the failures. */
public final class TestMain {
    private static Pattern selection =
            Pattern.compile(System.getProperty(TestSetup.PREFIX + "only", ""), Pattern.CASE_INSENSITIVE);

    private TestMain() {}

    /** Takes a regular expression, to be found in "Class.method" or in the title of a case. Empty selects all. */
    public static void main(String[] args) {
        try {
            selection = Pattern.compile(args[0], Pattern.CASE_INSENSITIVE);
        } catch (PatternSyntaxException e) {
            System.err.println("not a regular expression: " + e.getMessage());
            System.exit(2);
        }
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectPackage("nd4jrs"))
                .filters(ClassNameFilter.includeClassNamePatterns(".*Test"))
                .filters((PostDiscoveryFilter) test -> FilterResult.includedIf(selects(test)));
        Stream.of(TestSetup.EMULATOR, TestSetup.CPU_BACKEND, TestSetup.VERSIONS, TestSetup.WINDOWS)
                .filter(need -> !TestSetup.has(need))
                .forEach(missing -> request.filters(TagFilter.excludeTags(missing)));
        Report report = new Report();
        LauncherFactory.create().execute(request.build(), report);
        System.exit(report.finish() ? 0 : 1);
    }

    /** Whether a test or case of this name is to run. */
    public static boolean selects(String name) {
        return selection.matcher(name).find();
    }

    private static boolean selects(TestDescriptor test) {
        // Cases come into being after discovery, so their factory does its own selecting.
        return test.getSource().filter(MethodSource.class::isInstance).map(MethodSource.class::cast)
                .map(method -> method.getJavaClass() == DifferentialTest.class || selects(Report.name(method)))
                .orElse(true);
    }
}
