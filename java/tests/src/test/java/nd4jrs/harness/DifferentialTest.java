package nd4jrs.harness;

import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.support.TestMain;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Turns every selected case into a test. */
public final class DifferentialTest {
    /** Selects every case, and no other test. */
    public static final String ALL_CASES = "^\\w+Cases\\.java:";

    @TestFactory
    Stream<DynamicTest> cases() throws IOException {
        List<Cases> families = Catalogue.families().stream()
                .filter(family -> selected(family).findAny().isPresent())
                .collect(Collectors.toList());
        Oracle.update(families);
        return families.stream().flatMap(DifferentialTest::tests);
    }

    private static Stream<DynamicTest> tests(Cases family) {
        Recording recording = Recording.read(family);
        return selected(family).mapToObj(index -> {
            Case<?> c = family.cases().get(index);
            return DynamicTest.dynamicTest(title(c), () -> Judge.check(c, type -> recording.get(index, type)));
        });
    }

    private static IntStream selected(Cases family) {
        return IntStream.range(0, family.cases().size()).filter(i -> TestMain.selects(title(family.cases().get(i))));
    }

    private static String title(Case<?> c) {
        return c.source + " " + c;
    }
}
