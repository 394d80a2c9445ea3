package nd4jrs.harness;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.values;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The harness must notice each kind of fault that it claims to. */
final class JudgeTest {
    @Test
    void acceptsTheRightAnswerInEveryDtypeAndLayout() {
        Input data = values(0, 1, 1, 0, 0, 1, 1, 1, 0, 1, 0, 0).shape(2, 3, 2);
        assertDoesNotThrow(() -> check(identity().in(data).expect(data).types(Cases.ALL)));
    }

    @Test
    void noticesAWrongValue() {
        assertNotices("[1] is 2.0", identity().in(values(1, 2)).expect(values(1, 2.001)));
        assertNotices("[0] is NaN", identity().in(values(Double.NaN)).expect(values(1)));
        assertNotices("differs", identity().in(longs(1L << 60)).expect(longs((1L << 60) + 1)).types(INT64));
    }

    @Test
    void judgesASmallOutputByItsOwnSize() {
        assertNotices("differs", identity().in(values(1e-9)).expect(values(1.001e-9)));
        assertNotices("differs", identity().in(filled(1e-9, 20)).expect(filled(1.001e-9, 20)));
        assertNotices("differs", identity().in(values(1e-20)).expect(values(0)));
    }

    @Test
    void judgesACancellationByItsTerms() {
        assertDoesNotThrow(() -> check(identity().in(values(1e-6)).expect(values(0)).types(FLOAT).cancels(1)));
        assertNotices("differs", identity().in(values(1e-4)).expect(values(0)).types(FLOAT).cancels(1));
    }

    @Test
    void noticesAWrongShapeOrDtype() {
        assertNotices("expected FLOAT[2, 1]", identity().in(values(1, 2)).expect(values(1, 2).shape(2, 1)));
        assertNotices("expected DOUBLE[1]", identity().in(values(1)).expect(values(1).as(DOUBLE)));
    }

    @Test
    void noticesAChangedInput() {
        CallCase overwrite = new CallCase("overwrite", in -> new INDArray[] {in[0].putScalar(1, 5)});
        assertNotices("input 0 was changed", overwrite.in(values(1, 2)).expect(values(1, 5)));
    }

    @Test
    void noticesAWriteBetweenTheElementsOfAView() {
        try (Operand output = Operand.blank(values(1, 2).make(FLOAT, 0), Layout.GAPPED)) {
            output.array.data().put(1, 7f);
            assertThrows(AssertionError.class, () -> output.checkIntact("output", true));
        }
    }

    @Test
    void noticesAnUnwrittenElementOutsideTheSample() {
        Values right = filled(1, 100_000).make(FLOAT, 0);
        Values wrong = right.with(50_000, Double.NaN);
        assertThrows(AssertionError.class, () -> Answer.sampled(right).check("output", wrong, type -> 1e-5, 0));
    }

    @Test
    void noticesAMissingFailure() {
        assertNotices("should fail", identity().in(values(1)).fails("anything"));
    }

    @Test
    void noticesAWrongGradient() {
        assertNotices("differs", new CustomCase("relu_bp").in(values(-1, 2), values(3, 4)).gradientOf(in -> in, 1));
    }

    private static CallCase identity() {
        return new CallCase("identity", in -> in);
    }

    private static void check(Case<?> c) {
        Judge.check(c, type -> List.of());
    }

    private static void assertNotices(String messagePart, Case<?> c) {
        String message = assertThrows(AssertionError.class, () -> check(c)).getMessage();
        assertTrue(message.contains(messagePart), message);
    }
}
