package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Non-maximum suppression against plain Java, on more boxes than one round has. */
final class SuppressionTest {
    private static final int COUNT = 3500;
    private static final int SIDE = 4;
    private static final double MAX_OVERLAP = 0.3;
    private static final double MIN_SCORE = 9.5;

    private final double[][] boxes = new double[COUNT][];
    private final double[] scores = new double[COUNT];

    @Test
    void takesWhatAGreedySearchTakes() {
        Random random = new Random(1);
        for (int i = 0; i < COUNT; i++) {
            int top = random.nextInt(170);
            int left = random.nextInt(170);
            boxes[i] = new double[] {top, left, top + SIDE, left + SIDE};
            // Many scores are equal, and the first of those boxes wins.
            scores[i] = i % 100 == 0 ? Double.NaN : random.nextInt(100);
        }
        int[] all = greedy();
        assertTrue(all.length > 1100 && all.length < 0.7 * COUNT, all.length + " boxes");
        assertArrayEquals(all, suppress(COUNT));
        for (int limit : new int[] {40, 1020}) {
            assertArrayEquals(IntStream.of(all).limit(limit).toArray(), suppress(limit));
        }
    }

    private int[] suppress(int maxBoxes) {
        return Nd4j.exec(DynamicCustomOp.builder("non_max_suppression_v3")
                .addInputs(Nd4j.createFromArray(boxes), Nd4j.createFromArray(scores))
                .addIntegerArguments(maxBoxes)
                .addFloatingPointArguments(MAX_OVERLAP, MIN_SCORE)
                .build())[0].toIntVector();
    }

    private int[] greedy() {
        List<Integer> taken = new ArrayList<>();
        IntStream.range(0, COUNT).filter(i -> scores[i] > MIN_SCORE).boxed()
                .sorted(Comparator.comparingDouble(i -> -scores[i]))
                .forEachOrdered(candidate -> {
                    if (taken.stream().allMatch(earlier -> overlap(boxes[candidate], boxes[earlier]) < MAX_OVERLAP)) {
                        taken.add(candidate);
                    }
                });
        return taken.stream().mapToInt(Integer::intValue).toArray();
    }

    private static double overlap(double[] one, double[] other) {
        double height = Math.max(SIDE - Math.abs(one[0] - other[0]), 0);
        double shared = height * Math.max(SIDE - Math.abs(one[1] - other[1]), 0);
        return shared / (2 * SIDE * SIDE - shared);
    }
}
