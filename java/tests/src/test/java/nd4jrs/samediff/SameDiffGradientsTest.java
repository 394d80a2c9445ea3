package nd4jrs.samediff;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.shade.guava.reflect.ClassPath;

/** Every op that SameDiff differentiates either matches finite differences, or throws. */
class SameDiffGradientsTest {
    private static final String OPS = "org.nd4j.linalg.api.ops";
    private static final PrintStream OUT = System.out;
    private static final PrintStream ERR = System.err;

    /** SameDiff prints a line for each op that it differentiates, and warns of each property that it loses. */
    @BeforeAll
    static void silence() {
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(System.out);
    }

    @AfterAll
    static void restoreOutput() {
        System.setOut(OUT);
        System.setErr(ERR);
    }

    @TestFactory
    Stream<DynamicTest> gradientsMatchFiniteDifferences() {
        return checks().map(check -> DynamicTest.dynamicTest(check.place, check::run));
    }

    @Test
    void everyDifferentiableOpHasACheck() throws IOException {
        Set<String> missing = ClassPath.from(DifferentialFunction.class.getClassLoader())
                .getTopLevelClassesRecursive(OPS).stream()
                .map(ClassPath.ClassInfo::load)
                .filter(SameDiffGradientsTest::isDifferentiable)
                .map(SameDiffGradientsTest::name)
                .collect(Collectors.toCollection(TreeSet::new));
        assertTrue(missing.size() > 250, "found only " + missing);
        checks().flatMap(check -> check.opClasses().stream()).map(SameDiffGradientsTest::name).forEach(missing::remove);
        assertEquals(new TreeSet<>(Unchecked.OPS), missing);
    }

    private static Stream<GradientCheck> checks() {
        return Stream.of(new ElementwiseGradients(), new ReductionGradients(), new ShapeGradients(),
                new IndexingGradients(), new MatrixGradients(), new LayerGradients(), new LossGradients(),
                new FlatGradients(), new ImportedGradients()).flatMap(family -> family.checks().stream());
    }

    /** An op with a gradient looks at its graph at once, so on a blank instance it fails for want of one. */
    private static boolean isDifferentiable(Class<?> type) {
        if (!DifferentialFunction.class.isAssignableFrom(type) || Modifier.isAbstract(type.getModifiers())) {
            return false;
        }
        try {
            List<?> gradients = ((DifferentialFunction) type.getConstructor().newInstance())
                    .doDiff(Collections.singletonList(null));
            return gradients != null && !gradients.isEmpty();
        } catch (UnsupportedOperationException | ReflectiveOperationException e) {
            return false;
        } catch (RuntimeException e) {
            return true;
        }
    }

    private static String name(Class<?> op) {
        return op.getName().replace(OPS + ".", "");
    }
}
