package nd4jrs.harness;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.replay.Replays;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Every op's kernels follow their operands into a recording's memory, or the op is refused for a good reason. */
final class ReplayedOpsTest {
    private static final int MAX_ELEMENTS = 4096;
    private static final Pattern GOOD_REASON = Pattern.compile("on the host|random numbers|strings|NVIDIA's libraries");
    /** They give or print something other than a function of their inputs. */
    private static final Pattern UNREPEATABLE = Pattern.compile("^(get|set)_seed$|^print_");

    private int replayed;

    @Test
    void aReplayGivesTheBitsOfAPlainRun() {
        Set<String> seen = new HashSet<>();
        Stream<Case<?>> cases = Catalogue.families().stream().flatMap(family -> family.cases().stream());
        assertAll(cases.filter(c -> !seen.containsAll(c.covered()) && isPlain(c) && seen.addAll(c.covered()))
                .map(c -> () -> check(c)));
        assertTrue(replayed > seen.size() * 3 / 4, "only " + replayed + " of " + seen.size() + " ops were replayed");
    }

    private static boolean isPlain(Case<?> c) {
        return c.acceptsOutputs() && c.failure == null && c.outputs.isEmpty() && !UNREPEATABLE.matcher(c.name).find()
                && Case.make(c.inputs, c.types.get(0)).stream().allMatch(in -> in.elements.length <= MAX_ELEMENTS);
    }

    /** Floats are the function's inputs. Other operands are mostly axes and shapes, and so stay outside. */
    @SuppressWarnings("try") // Closing it early drops the recording, so that the body runs as usual.
    private void check(Case<?> c) {
        List<Values> values = Case.make(c.inputs, c.types.get(0));
        INDArray[] operands = values.stream().map(in -> Operand.holding(in, Layout.C, false).array)
                .map(array -> array.isEmpty() ? array : array.dup()).toArray(INDArray[]::new);
        INDArray[] inputs =
                Stream.of(operands).map(in -> in.isR() && !in.isEmpty() ? in : null).toArray(INDArray[]::new);
        INDArray[] others = Stream.of(inputs).map(in -> in == null ? null : in.mul(0.5)).toArray(INDArray[]::new);
        try (Replays replays = new Replays(c.toString(), in -> c.run(IntStream.range(0, in.length)
                .mapToObj(i -> in[i] == null ? operands[i] : in[i]).toArray(INDArray[]::new), null))) {
            replays.call(inputs);
            replays.call(inputs);
            if (replays.refusal() != null) {
                assertTrue(GOOD_REASON.matcher(replays.refusal()).find(), replays.refusal());
                return;
            }
            long before = Native.counter("replays");
            List<Values> actual = Values.of(replays.call(others));
            assertEquals(before + 1, Native.counter("replays"), c::toString);
            replays.close();
            List<Values> expected = Values.of(replays.call(others));
            for (int i = 0; i < expected.size(); i++) {
                assertArrayEquals(expected.get(i).elements, actual.get(i).elements, c::toString);
            }
            replayed++;
        } catch (RuntimeException e) {
            throw new AssertionError(c + ": " + Judge.rootMessage(e), e);
        }
    }
}
