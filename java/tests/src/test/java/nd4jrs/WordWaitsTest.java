package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.io.IOException;
import java.util.stream.IntStream;
import nd4jrs.support.Jvm;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.nlp.SkipGramRound;
import org.nd4j.linalg.factory.Nd4j;

/** Word2Vec makes thousands of small calls, so a wait in each would cost more than the training. */
final class WordWaitsTest {
    private static final int WORDS = 100;

    @Test
    void trainingNeverWaits() throws IOException {
        // In a child, because this JVM runs without the allocator's cache, where every free waits.
        new Jvm().run(Rounds.class).assertSuccess().assertPrinted("waits 0, downloads 0");
    }

    @Test
    void codesArriveInsideAndOutsideAWorkspace() {
        byte[] codes = {1, 0, -1, 127, -128};
        int[] expected = {1, 0, -1, 127, -128};
        assertArrayEquals(expected, Nd4j.createFromArray(codes).castTo(INT32).toIntVector());
        try (MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace("codes")) {
            INDArray attached = Nd4j.createFromArray(codes);
            assertSame(workspace, attached.data().getParentWorkspace());
            assertArrayEquals(expected, attached.toIntVector());
        }
    }

    /** Sends batches and single pairs, each in new arrays as DL4J does. */
    static final class Rounds {
        public static void main(String[] args) {
            INDArray table = Nd4j.rand(FLOAT, WORDS, 8);
            INDArray weights = Nd4j.zeros(FLOAT, WORDS, 8);
            INDArray sigmoids = Nd4j.rand(FLOAT, 1000);
            INDArray none = Nd4j.empty(FLOAT);
            Runnable round = () -> {
                INDArray words = Nd4j.createFromArray(IntStream.range(0, WORDS).toArray());
                Nd4j.exec(new SkipGramRound(words, words, table, weights, none, sigmoids, none, 0,
                        Nd4j.createFromArray(new int[WORDS][3]), Nd4j.createFromArray(new byte[WORDS][3]),
                        Nd4j.createFromArray(new double[WORDS]), Nd4j.createFromArray(new long[WORDS]), none, false,
                        1));
                Nd4j.exec(new SkipGramRound(1, table, weights, sigmoids, new int[3], new byte[3], 0.025, 1, none));
            };
            round.run();
            long waits = Native.counter("waits");
            long downloads = Native.counter("downloads");
            IntStream.range(0, 3).forEach(i -> round.run());
            System.out.printf("waits %d, downloads %d%n", Native.counter("waits") - waits,
                    Native.counter("downloads") - downloads);
        }
    }
}
