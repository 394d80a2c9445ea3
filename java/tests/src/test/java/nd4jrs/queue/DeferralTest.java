package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Native;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** A large result takes no memory until it is needed, and then has the values that its inputs had. */
final class DeferralTest {
    private static final int LARGE = 1 << 20;
    private static final long BYTES = 4L * LARGE;

    /** The results stay reachable, as dropped ones do until a collection. */
    @Test
    void anExpressionAndItsSumAreOnePassAndKeepNoLargeArray() {
        INDArray[] in = IntStream.rangeClosed(1, 4).mapToObj(DeferralTest::full).toArray(INDArray[]::new);
        List<INDArray> results = new ArrayList<>();
        Native.synchronize();
        long held = heldBytes();
        for (int step = 0; step < 3; step++) {
            in[0].get(interval(0, 1)).addi(1e-3);
            Native.synchronize();
            long launches = Native.counter("launches");
            results.add(in[0].mul(in[1]));
            results.add(last(results).add(in[2]));
            results.add(last(results).div(in[3]));
            results.add(Transforms.tanh(last(results)));
            assertEquals(Math.tanh(1.25), last(results).sumNumber().doubleValue() / LARGE, 1e-5);
            // The second launch adds up the blocks' partial sums.
            assertEquals(2, Native.counter("launches") - launches);
        }
        assertTrue(heldBytes() - held < BYTES, heldBytes() - held + " bytes more");
        assertEquals(2 * 1.001, results.get(0).getDouble(0L), 1e-6);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 12, 13})
    void theColumnSumsOfAProductKeepNoLargeArray(int columns) {
        int rows = LARGE / 8;
        INDArray x = Nd4j.arange(columns).castTo(FLOAT).reshape(1, columns).repeat(0, rows);
        assertEquals(3, x.getDouble(5, 3));
        long held = heldBytes();
        INDArray squares = x.mul(x);
        assertEquals(9 * rows, squares.sum(0).getDouble(3L));
        assertTrue(heldBytes() - held < BYTES, heldBytes() - held + " bytes more");
        assertEquals(9, squares.getDouble(5, 3));
    }

    static Stream<Named<Consumer<INDArray>>> changes() {
        return Stream.of(
                Named.of("an op on all of it", x -> x.muli(0)),
                Named.of("an op on a few elements", x -> x.get(interval(2, 5)).assign(-1)),
                Named.of("more small writes than are logged",
                        x -> IntStream.range(0, 300).forEach(i -> x.get(interval(i % 7, i % 7 + 2)).addi(1))),
                Named.of("a write on the host", x -> x.putScalar(3, -1).sum()),
                Named.of("a write through NIO", x -> {
                    x.data().asNioFloat().put(3, -1);
                    x.sum();
                }),
                Named.of("a fill through its address", x -> Nd4j.getMemoryManager().memset(x)),
                Named.of("closing it", x -> {
                    x.close();
                    full(-1).sum();
                }));
    }

    @ParameterizedTest
    @MethodSource("changes")
    void aResultOutlivesAChangeOfItsInput(Consumer<INDArray> change) {
        INDArray x = Nd4j.arange(LARGE + 1).castTo(FLOAT);
        INDArray doubled = x.mul(2);
        INDArray shifted = x.get(interval(1, LARGE + 1)).add(10);
        x.get(interval(0, 4)).addi(100);
        INDArray later = x.neg();
        change.accept(x);
        for (long i : new long[] {0, 1, 2, 3, 4, 6, LARGE - 1}) {
            assertEquals(2 * i, doubled.getDouble(i));
            assertEquals(i + 11, shifted.getDouble(i));
            assertEquals(i < 4 ? -i - 100 : -i, later.getDouble(i));
        }
    }

    @Test
    void aResultThatLivesOnLetsGoOfItsClosedInputs() {
        Native.emptyCache();
        long held = heldBytes();
        INDArray[] in = {full(1), full(2), full(3)};
        INDArray sum = in[0].add(in[1]).add(in[2]);
        Stream.of(in).forEach(INDArray::close);
        Native.emptyCache();
        full(0).close();
        Native.emptyCache();
        assertTrue(heldBytes() - held < 2 * BYTES, heldBytes() - held + " bytes more");
        assertEquals(6, sum.getDouble(5L));
    }

    private static INDArray full(int value) {
        return Nd4j.valueArrayOf(new long[] {LARGE}, value, FLOAT);
    }

    private static INDArray last(List<INDArray> arrays) {
        return arrays.get(arrays.size() - 1);
    }

    private static long heldBytes() {
        return Nd4j.getEnvironment().getDeviceCouner(0);
    }
}
